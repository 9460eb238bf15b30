package transport

import (
	"crypto/tls"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/internal/testrig/certs"
)

// replace renames, so that the change shows however coarse file times are.
func replace(t *testing.T, path string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(path+".new", data, 0o600))
	must(t, os.Rename(path+".new", path))
}

func (r *reloader) serving() string {
	return r.current.Load().config.Certificates[0].Leaf.Subject.CommonName
}

func TestReloadDropsNobody(t *testing.T) {
	s := serve(t, Config{Type: "tls"})
	client := s.connect("")
	conn := s.handled().Conn
	renewed, files := s.ca.Leaf("renewed"), s.config.Certificates[0]

	replace(t, files.CertFile, renewed.PEM())
	if s.Reload() == nil {
		t.Error("a certificate was loaded with another's key")
	}
	s.admits(s.ca.ClientConfig(nil))

	replace(t, files.KeyFile, contents(t, renewed.KeyFile))
	must(t, s.Reload())
	if _, state := s.admits(s.ca.ClientConfig(nil)); !state.PeerCertificates[0].Equal(renewed.X509) {
		t.Errorf("a new client got %s", state.PeerCertificates[0].Subject)
	}
	send(t, client, "alive")
	expect(t, conn, "alive")
}

func TestResumedSessionsAreCheckedAgain(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		t.Run(tls.VersionName(version), func(t *testing.T) {
			root := certs.NewCA(t, "root")
			s := serve(t, Config{Type: "tls", ClientCAFile: newFile(t, root.PEM()), CRLFile: root.CRLFile()})
			resuming := func(device *certs.Cert) *tls.Config {
				config := s.ca.ClientConfig(device)
				config.MaxVersion, config.ClientSessionCache = version, tls.NewLRUClientSessionCache(1)
				s.admits(config)
				must(t, s.Reload())
				if peer, state := s.admits(config); !state.DidResume || !peer.Chain[0].Equal(device.X509) {
					t.Fatal("the session was not resumed with its certificate")
				}
				return config
			}
			issuing := root.Intermediate("issuing")
			revoked, distrusted := resuming(issuing.Leaf("a")), resuming(root.Leaf("b"))

			replace(t, s.config.CRLFile, root.CRL(issuing))
			must(t, s.Reload())
			s.refusesAsRevoked(revoked, issuing)

			replace(t, s.config.ClientCAFile, certs.NewCA(t, "successor").PEM())
			must(t, s.Reload())
			_ = s.refuses(distrusted)
		})
	}
}

func TestWatchFollowsASwappedSymlink(t *testing.T) {
	ca := certs.NewCA(t, "root")
	before, after := ca.Leaf("before"), ca.Leaf("after")
	mount := filepath.Join(t.TempDir(), "..data")
	if err := os.Symlink(filepath.Dir(before.CertFile), mount); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	files := KeyPair{filepath.Join(mount, filepath.Base(before.CertFile)), filepath.Join(mount, filepath.Base(before.KeyFile))}
	bubble.Test(t, func(t *testing.T) {
		r, err := newReloader(Config{Certificates: []KeyPair{files}}, slog.New(slog.DiscardHandler))
		must(t, err)
		go r.watch(t.Context())
		must(t, os.Symlink(filepath.Dir(after.CertFile), mount+"_tmp"))
		must(t, os.Rename(mount+"_tmp", mount))
		<-time.After(2 * pollInterval) // on the fake clock
		synctest.Wait()
		if r.serving() != "after" {
			t.Fatalf("serving %q", r.serving())
		}
	})
}

func TestBadFileKeepsTheOldOneAndLogsOnce(t *testing.T) {
	s := listen(t, Config{Type: "tls"})
	renewed, files := s.ca.Intermediate("issuing").Leaf("renewed"), s.config.Certificates[0]
	check := func(serving string, failures, reloads int) {
		t.Helper()
		for range 4 {
			s.tls.poll()
		}
		if s.tls.serving() != serving || s.logged("cannot reload") != failures || s.logged("reloaded") != reloads {
			t.Fatalf("serving %q, after this log:\n%s", s.tls.serving(), &s.lines)
		}
	}
	check("server", 0, 0)

	replace(t, files.KeyFile, contents(t, renewed.KeyFile))
	replace(t, files.CertFile, renewed.PEM()[:len(renewed.PEM())-100])
	check("server", 1, 0)

	must(t, os.Remove(files.CertFile))
	check("server", 2, 0)

	replace(t, files.CertFile, renewed.PEM())
	s.tls.poll()
	if s.tls.serving() != "server" {
		t.Fatal("a file was loaded before it had settled")
	}
	check("renewed", 2, 1)
}

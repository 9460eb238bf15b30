package transport

import (
	"bytes"
	"encoding/pem"
	"errors"
	"io/fs"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/certs"
)

func TestMistakesNameTheirField(t *testing.T) {
	ca := certs.NewCA(t, "root")
	leaf := ca.Leaf("server")
	good := pairs(leaf)
	missing := filepath.Join(t.TempDir(), "missing")
	encrypted := newFile(t, pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: []byte{1}}))
	crl, _ := pem.Decode(ca.CRL())
	withKeyPair := func(cert, key string) Config { return Config{Type: "tls", Certificates: []KeyPair{{cert, key}}} }
	withCA := func(caFile, crlFile string) Config {
		return Config{Type: "tls", Certificates: good, ClientCAFile: caFile, CRLFile: crlFile}
	}
	for _, c := range []struct {
		field, hint string
		config      Config
	}{
		{"type", "use tcp", Config{Type: "udp"}},
		{"address", "host:port", Config{Type: "tcp", Address: "1883"}},
		{"address", "host:port", Config{Type: "tcp", Address: "127.0.0.1:"}},
		{"address", "99999", Config{Type: "tcp", Address: "127.0.0.1:99999"}},
		{"path", "ws", Config{Type: "tcp", Path: "/mqtt"}},
		{"path", "start with", Config{Type: "ws", Path: "mqtt"}},
		{"allowed_origins", "ws", Config{Type: "tcp", AllowedOrigins: []string{"*"}}},
		{"allowed_origins", "not an origin", Config{Type: "ws", AllowedOrigins: []string{"https://example.com/app"}}},
		{"trusted_proxies", "proxy_protocol", Config{Type: "tcp", TrustedProxies: []netip.Prefix{netip.MustParsePrefix("::1/128")}}},
		{"trusted_proxies", "range", Config{Type: "tcp", ProxyProtocol: true, TrustedProxies: []netip.Prefix{{}}}},
		{"cert_file", "tls", Config{Type: "ws", Certificates: good}},
		{"cert_file", "required", Config{Type: "wss"}},
		{"cert_file", "missing", withKeyPair(missing, leaf.KeyFile)},
		{"cert_file", "no certificate", withKeyPair(leaf.KeyFile, leaf.CertFile)},
		{"cert_file", "no PEM", withKeyPair(newFile(t, leaf.X509.Raw), leaf.KeyFile)},
		{"key_file", "required", withKeyPair(leaf.CertFile, "")},
		{"key_file", "no private key", withKeyPair(leaf.CertFile, leaf.CertFile)},
		{"key_file", "not the key", withKeyPair(leaf.CertFile, ca.KeyFile)},
		{"key_file", "passphrase", withKeyPair(leaf.CertFile, encrypted)},
		{"client_ca_file", "tls", Config{Type: "tcp", ClientCAFile: ca.CertFile}},
		{"client_ca_file", "no PEM", withCA(newFile(t), "")},
		{"client_ca_file", "cut off", withCA(newFile(t, ca.PEM(), ca.PEM()[:100]), "")},
		{"client_ca_file", "cut off", withCA(newFile(t, ca.PEM(), ca.PEM()[:7]), "")},
		{"client_cert_optional", "client_ca_file", Config{Type: "tls", Certificates: good, ClientCertOptional: true}},
		{"crl_file", "client_ca_file", withCA("", ca.CRLFile())},
		{"crl_file", "not a version 2 CRL", withCA(ca.CertFile, newFile(t))},
		{"crl_file", "no revocation list", withCA(ca.CertFile, ca.CertFile)},
		{"crl_file", "more bytes", withCA(ca.CertFile, newFile(t, crl.Bytes, crl.Bytes))},
		{"crl_file", "did not sign", withCA(ca.CertFile, certs.NewCA(t, "root").CRLFile())},
	} {
		if c.config.Address == "" {
			c.config.Address = "127.0.0.1:0"
		}
		_, listenErr := Listen(c.config, patience, nil)
		for _, err := range []error{c.config.Check(), listenErr} {
			if mistake, ok := errors.AsType[*FieldError](err); !ok || mistake.Field != c.field || !strings.Contains(err.Error(), c.hint) {
				t.Errorf("got %v, want a mistake in %s that mentions %q", err, c.field, c.hint)
			}
		}
	}
	lost := withKeyPair(missing, missing)
	lost.Address = "127.0.0.1:0"
	if err := lost.Check(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v has lost its cause", err)
	}
}

func TestCheckDoesNotBind(t *testing.T) {
	taken := Config{Type: "tcp", Address: listen(t, Config{Type: "tcp"}).Addr().String()}
	must(t, taken.Check())
	_, err := Listen(taken, patience, nil)
	if mistake, ok := errors.AsType[*FieldError](err); !ok || mistake.Field != "address" {
		t.Fatalf("Listen = %v", err)
	}
}

func TestFilesSavedOnWindowsReadTheSame(t *testing.T) {
	windows := func(path string) []byte {
		return append([]byte("\ufeff"), bytes.ReplaceAll(contents(t, path), []byte("\n"), []byte("\r\n"))...)
	}
	ca, other := certs.NewCA(t, "root"), certs.NewCA(t, "other")
	leaf, revoked := ca.Leaf("server"), ca.Leaf("revoked")
	combined := newFile(t, windows(leaf.KeyFile), windows(leaf.CertFile))
	s := serve(t, Config{
		Type:         "tls",
		Certificates: []KeyPair{{combined, combined}},
		ClientCAFile: newFile(t, windows(other.CertFile), windows(ca.CertFile)),
		CRLFile:      newFile(t, windows(ca.CRLFile(revoked))),
	})
	s.admits(ca.ClientConfig(ca.Leaf("a")))
	s.admits(ca.ClientConfig(other.Leaf("b")))
	s.refusesAsRevoked(ca.ClientConfig(revoked), revoked)
}

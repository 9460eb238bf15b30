package transport

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const pollInterval = time.Second

// reloader serves TLS with the last good reading of a listener's files. A reload
// affects only later handshakes.
type reloader struct {
	config  Config
	log     *slog.Logger
	current atomic.Pointer[credentials]
	// server outlives reloads, and with it the keys of session tickets.
	server *tls.Config

	mu sync.Mutex
	// The files as they were at the last good load, poll and logged failure.
	loaded, polled, reported fileStates
}

func newReloader(c Config, log *slog.Logger) (*reloader, error) {
	r := &reloader{config: c, log: log}
	r.server = &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return r.current.Load().config, nil },
	}
	return r, r.reload()
}

func (r *reloader) handshake(conn net.Conn, peer *Peer) (net.Conn, error) {
	secured := tls.Server(conn, r.server)
	// The socket's deadline and its Close bound the handshake.
	if err := secured.HandshakeContext(context.Background()); err != nil {
		return nil, err
	}
	state := secured.ConnectionState()
	peer.ServerName = state.ServerName
	if len(state.VerifiedChains) > 0 {
		peer.Chain = r.current.Load().complete(state.VerifiedChains[0])
	}
	return secured, nil
}

func (r *reloader) reload() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.load(statFiles(r.config))
}

// load takes the states from before the files are read, so that a write in
// between shows as a change at the next poll.
func (r *reloader) load(states fileStates) error {
	loaded, err := loadCredentials(r.config)
	if err != nil {
		return err
	}
	r.current.Store(loaded)
	r.loaded, r.reported = states, nil
	for _, list := range loaded.revocations {
		if !list.NextUpdate.IsZero() && list.NextUpdate.Before(time.Now()) {
			r.log.Warn("a revocation list is out of date; it still applies", "issuer", list.Issuer.String(), "next_update", list.NextUpdate)
		}
	}
	return nil
}

// watch polls, which also sees swapped symbolic links and network volumes.
func (r *reloader) watch(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			r.poll()
		}
	}
}

// poll loads changed files once they have been still for one interval: a bundle
// that is being written may look whole between two of its blocks.
func (r *reloader) poll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	states := statFiles(r.config)
	settled := states.equal(r.polled)
	r.polled = states
	if !settled || states.equal(r.loaded) {
		return
	}
	// A failure is tried again at each poll; it may have been a lack of descriptors.
	if err := r.load(states); err == nil {
		r.log.Info("reloaded the TLS files")
	} else if !states.equal(r.reported) {
		r.reported = states
		r.log.Error("cannot reload the TLS files; keeping the old ones", "error", err)
	}
}

// fileStates has an entry for each TLS file, nil if it is missing or not set.
type fileStates []os.FileInfo

func statFiles(c Config) fileStates {
	paths := []string{c.ClientCAFile, c.CRLFile}
	for _, pair := range c.Certificates {
		paths = append(paths, pair.CertFile, pair.KeyFile)
	}
	states := make(fileStates, len(paths))
	for i, path := range paths {
		states[i], _ = os.Stat(path)
	}
	return states
}

func (s fileStates) equal(other fileStates) bool {
	return slices.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}

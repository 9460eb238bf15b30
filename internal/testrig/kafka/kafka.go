// Package kafka runs a real Apache Kafka on loopback for tests. With -short they
// are skipped; otherwise they fail if it cannot run.
package kafka

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

// Variable names the brokers, with commas, of a Kafka that tests are to share.
const Variable = "WEIR_TEST_KAFKA"

// Server is a Kafka broker that belongs to one test.
type Server struct {
	// Brokers is where clients connect, with the TLS and SASL of the Options. It
	// stays the same across restarts.
	Brokers []string
	// Plain is a way in that needs neither, for the test's own use.
	Plain []string
	// Process is the current one.
	*daemon.Process

	t      testing.TB
	server daemon.Server
}

// Start returns once Kafka answers. It is killed when the test ends.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	skipIfShort(t)
	addresses, err := daemon.FreeAddresses(Ports)
	if err != nil {
		t.Fatal(err)
	}
	s := newServer(t, addresses, o)
	s.launch()
	return s
}

func newServer(t testing.TB, addresses []string, o Options) *Server {
	s := &Server{Brokers: addresses[:1:1], Plain: addresses[2:], t: t, server: Daemon(t.TempDir(), addresses, o)}
	t.Cleanup(func() {
		if s.Process != nil {
			s.Kill()
		}
		if t.Failed() {
			t.Logf("Kafka's output ends:\n%s", s.server.Tail())
		}
	})
	return s
}

// Restart kills Kafka, unless it has ended, and starts it again on the same
// data. For a graceful stop, Signal it and wait for Exited first.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.launch()
}

func (s *Server) launch() {
	s.t.Helper()
	process, err := s.server.Launch(context.Background(), daemon.StartTied)
	if err != nil {
		s.t.Fatal(err)
	}
	s.Process = process
}

// Shared returns the brokers of a Kafka that other tests use too, so topics need
// names of their own. It is the one that Variable names, or else one that lasts
// as long as this process.
func Shared(t testing.TB) []string {
	t.Helper()
	skipIfShort(t)
	if brokers := os.Getenv(Variable); brokers != "" {
		return strings.Split(brokers, ",")
	}
	own, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return []string{own.address}
}

type running struct {
	address string
	process *daemon.Process // it would end if this were collected
}

var shared = sync.OnceValues(func() (running, error) {
	address, process, err := Disposable(context.Background())
	return running{address, process}, err
})

// Disposable starts a Kafka on free ports that leaves nothing behind.
func Disposable(ctx context.Context) (address string, p *daemon.Process, err error) {
	addresses, err := daemon.FreeAddresses(Ports)
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "weir-kafka-")
	if err != nil {
		return "", nil, err
	}
	// It is never restarted, and a busy machine must not cost the broker its session.
	p, err = Daemon(dir, addresses, Options{Properties: []string{"broker.session.timeout.ms=60000"}}).Disposable(ctx)
	return addresses[0], p, err
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Kafka")
	}
}

// Package redis runs real Redis servers on loopback for tests: alone, behind
// Sentinel or as a Cluster. With -short a test that asks for one is skipped;
// otherwise it fails if Redis is not installed. $WEIR_TEST_REDIS_SERVER names
// another program to run, such as valkey-server.
package redis

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/weirmq/weir/internal/testrig/mosquitto"
	"github.com/weirmq/weir/internal/testrig/weir"
)

const ready = "Ready to accept connections"

// Server is one Redis process.
type Server struct {
	// Addr is its host:port. It stays the same across restarts.
	Addr string
	// Dir holds its data.
	Dir string
	// Process is the current one; its log is on Stdout.
	*weir.Process

	t         testing.TB
	port      string
	arguments []string
	ready     string
}

// Start returns once a Redis that is set up as Weir's guarantees assume takes
// commands. The lines end its configuration, so they may override any setting.
func Start(t testing.TB, lines ...string) *Server {
	t.Helper()
	s := newServer(t)
	s.arguments = []string{configure(t, s.port, append(durable(s.Dir), lines...), t.TempDir())}
	s.launch()
	return s
}

func newServer(t testing.TB) *Server {
	t.Helper()
	skipIfShort(t)
	port := freePort(t)
	return &Server{Addr: "127.0.0.1:" + port, Dir: t.TempDir(), t: t, port: port, ready: ready}
}

// Restart kills the server, unless it has ended, and starts it again with the
// same address, configuration and data.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.launch()
}

func (s *Server) launch() {
	s.t.Helper()
	s.Process = weir.Spawn(s.t, exec.Command(program(s.t), s.arguments...))
	s.Await(s.Stdout, s.ready)
}

// Do runs a command as the default user, and returns its answer as Go values.
func (s *Server) Do(command ...string) any {
	s.t.Helper()
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{s.Addr}, ForceSingleClient: true, DisableCache: true})
	if err != nil {
		s.t.Fatal(err)
	}
	defer client.Close()
	answer, err := client.Do(context.Background(), client.B().Arbitrary(command...).Build()).ToAny()
	if err != nil && !rueidis.IsRedisNil(err) {
		s.t.Fatalf("%q: %v", command, err)
	}
	return answer
}

// AwaitAnswer repeats a command until its answer contains text.
func (s *Server) AwaitAnswer(text string, command ...string) {
	s.t.Helper()
	poll, timeout := time.Tick(20*time.Millisecond), time.After(weir.Patience)
	for {
		answer := fmt.Sprint(s.Do(command...))
		if strings.Contains(answer, text) {
			return
		}
		select {
		case <-poll:
		case <-timeout:
			s.t.Fatalf("the answer to %q never had %q: %s", command, text, answer)
		}
	}
}

func durable(dir string) []string {
	return []string{
		"dir " + strconv.Quote(dir), `save ""`, "appendonly yes", "appendfsync always", "maxmemory-policy noeviction",
		"repl-diskless-sync-delay 0",
	}
}

// configure writes a configuration file into dir and returns its path.
func configure(t testing.TB, port string, lines []string, dir string) string {
	t.Helper()
	path := filepath.Join(dir, "redis.conf")
	text := "bind 127.0.0.1\nport " + port + "\n" + strings.Join(lines, "\n") + "\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func program(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("WEIR_TEST_REDIS_SERVER"), "redis-server"))
	if err != nil {
		t.Fatalf("%v: run `make test`, or skip this test with -short", err)
	}
	return path
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Redis")
	}
}

func freePort(t testing.TB) string { return strconv.Itoa(mosquitto.FreePort(t)) }

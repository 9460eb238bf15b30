package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/weirmq/weir/internal/testrig/certs"
)

// patience only ends a test that has already failed.
const patience = 20 * time.Second

var allTypes = []string{"tcp", "tls", "ws", "wss"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing happened")
		panic("unreachable")
	}
}

// outcome is a call of Handle, or of Abandon if Conn is nil.
type outcome struct {
	Accepted
	err error
}

// server is a listener on loopback that records what it is handed and logs.
type server struct {
	*Listener
	t        *testing.T
	ca       *certs.Cert
	full     atomic.Bool
	admitted chan struct{}
	outcomes chan outcome
	stop     func()

	logMu sync.Mutex
	lines bytes.Buffer
}

// listen gives a TLS listener a certificate from s.ca, unless c has one.
func listen(t *testing.T, c Config) *server {
	t.Helper()
	s := &server{t: t, admitted: make(chan struct{}, 256), outcomes: make(chan outcome, 256)}
	c.Name, c.Address = "test", "127.0.0.1:0"
	if c.secure() && c.Certificates == nil {
		s.ca = certs.NewCA(t, "server root")
		c.Certificates = pairs(s.ca.Leaf("server"))
	}
	var err error
	s.Listener, err = Listen(c, patience, slog.New(slog.NewTextHandler(s, nil)))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (s *server) start() *server {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, s) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		must(s.t, await(s.t, done))
	})
	s.t.Cleanup(s.stop)
	return s
}

func serve(t *testing.T, c Config) *server {
	t.Helper()
	return listen(t, c).start()
}

func (s *server) Admit() bool {
	defer func() { s.admitted <- struct{}{} }()
	return !s.full.Load()
}

func (s *server) Abandon(peer Peer, err error) { s.outcomes <- outcome{Accepted{Peer: peer}, err} }
func (s *server) Handle(a Accepted)            { s.outcomes <- outcome{Accepted: a} }

func (s *server) Write(line []byte) (int, error) {
	s.logMu.Lock()
	defer s.logMu.Unlock()
	return s.lines.Write(line)
}

func (s *server) logged(text string) int {
	s.logMu.Lock()
	defer s.logMu.Unlock()
	return strings.Count(s.lines.String(), text)
}

func (s *server) handled() Accepted {
	s.t.Helper()
	next := await(s.t, s.outcomes)
	if next.Conn == nil {
		s.t.Fatalf("the connection was abandoned: %v", next.err)
	}
	s.t.Cleanup(func() { _ = next.Conn.Close() })
	return next.Accepted
}

func (s *server) abandoned() error {
	s.t.Helper()
	next := await(s.t, s.outcomes)
	if next.Conn != nil {
		_ = next.Conn.Close()
		s.t.Fatal("the connection was handed over")
	}
	return next.err
}

// dial opens a bare socket and sends opening.
func (s *server) dial(opening string) net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.Addr().String())
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	must(s.t, conn.SetDeadline(time.Now().Add(patience)))
	if opening != "" {
		send(s.t, conn, opening)
	}
	return conn
}

// secured adds TLS if the listener has it.
func (s *server) secured(conn net.Conn) net.Conn {
	s.t.Helper()
	if !s.config.secure() {
		return conn
	}
	client := tls.Client(conn, s.ca.ClientConfig(nil))
	must(s.t, client.Handshake())
	return client
}

// upgrade asks for a WebSocket on conn, and returns the HTTP status.
func (s *server) upgrade(conn net.Conn, path string, options websocket.DialOptions) (*websocket.Conn, int) {
	s.t.Helper()
	options.HTTPClient = &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}}
	frames, response, err := websocket.Dial(s.t.Context(), "ws://"+s.Addr().String()+path, &options)
	if response == nil {
		s.t.Fatal(err)
	}
	return frames, response.StatusCode
}

// connect runs the handshakes of the listener's type after a PROXY header.
func (s *server) connect(header string) net.Conn {
	s.t.Helper()
	conn := s.secured(s.dial(header))
	if !s.config.webSocket() {
		return conn
	}
	frames, status := s.upgrade(conn, "/mqtt", websocket.DialOptions{Subprotocols: []string{"mqtt"}})
	if frames == nil {
		s.t.Fatalf("the upgrade got status %d", status)
	}
	return websocket.NetConn(s.t.Context(), frames, websocket.MessageBinary)
}

func send(t *testing.T, to io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(to, text)
	must(t, err)
}

func expect(t *testing.T, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(from, got)
	must(t, err)
	if string(got) != want {
		t.Fatalf("read %.80q, want %.80q", got, want)
	}
}

func (a Accepted) stream() io.Reader { return io.MultiReader(bytes.NewReader(a.Buffered), a.Conn) }

func pairs(leaves ...*certs.Cert) []KeyPair {
	var files []KeyPair
	for _, leaf := range leaves {
		files = append(files, KeyPair{leaf.CertFile, leaf.KeyFile})
	}
	return files
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func newFile(t *testing.T, parts ...[]byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, bytes.Join(parts, nil), 0o600))
	return path
}

func forEach(t *testing.T, types []string, test func(t *testing.T, kind string)) {
	for _, kind := range types {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

package transport

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestBytesFlowBothWaysAtOnce(t *testing.T) {
	forEach(t, allTypes, func(t *testing.T, kind string) {
		s := serve(t, Config{Type: kind})
		client := s.connect("")
		accepted := s.handled()
		if peer := accepted.Peer; peer.Listener != "test" || !peer.Remote.Addr().Is4() || accepted.Deadline.IsZero() {
			t.Errorf("accepted = %+v", accepted)
		}
		if _, bare := accepted.Conn.(*net.TCPConn); bare != (kind == "tcp") {
			t.Errorf("the connection is a %T", accepted.Conn)
		}
		long := strings.Repeat("0123456789", 100_000)
		go func() { _, _ = io.WriteString(client, long) }()
		go func() { _, _ = io.WriteString(accepted.Conn, long) }()
		expect(t, accepted.Conn, long)
		expect(t, client, long)
	})
}

func TestDeadlinesCanBeSetAndCleared(t *testing.T) {
	forEach(t, allTypes, func(t *testing.T, kind string) {
		s := serve(t, Config{Type: kind})
		client := s.connect("")
		conn := s.handled().Conn
		for range 2 {
			must(t, conn.SetDeadline(time.Now().Add(time.Millisecond)))
			if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatalf("Read = %v, want a time-out", err)
			}
			must(t, conn.SetDeadline(time.Time{}))
			send(t, client, "in")
			expect(t, conn, "in")
			send(t, conn, "out")
			expect(t, client, "out")
		}
		must(t, conn.SetWriteDeadline(time.Now().Add(10*time.Millisecond)))
		if err := writeUntilError(conn); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("Write = %v, want a time-out", err)
		}
	})
}

func writeUntilError(conn net.Conn) error {
	chunk := make([]byte, 64<<10)
	for {
		if _, err := conn.Write(chunk); err != nil {
			return err
		}
	}
}

func TestCloseUnblocksReaderAndWriterOfAPeerThatStoppedReading(t *testing.T) {
	forEach(t, allTypes, func(t *testing.T, kind string) {
		s := serve(t, Config{Type: kind})
		client := s.connect("")
		conn := s.handled().Conn
		ended := make(chan error, 2)
		go func() {
			_, err := conn.Read(make([]byte, 1))
			ended <- err
		}()
		go func() {
			_, err := conn.Write(make([]byte, 32<<20))
			ended <- err
		}()
		expect(t, client, "\x00")
		must(t, conn.Close())
		for range 2 {
			if err := await(t, ended); !errors.Is(err, net.ErrClosed) {
				t.Errorf("a call ended with %v", err)
			}
		}
	})
}

func TestLastBytesArriveBeforeACleanEnd(t *testing.T) {
	forEach(t, allTypes, func(t *testing.T, kind string) {
		s := serve(t, Config{Type: kind})
		client := s.connect("")
		conn := s.handled().Conn
		send(t, conn, "bye")
		must(t, conn.Close())
		// Over WebSocket, only a normal close frame reads as a clean end.
		if rest, err := io.ReadAll(client); err != nil || string(rest) != "bye" {
			t.Fatalf("the client read %q, %v", rest, err)
		}
	})
}

func TestSocketThatIsNotAdmittedIsClosed(t *testing.T) {
	s := serve(t, Config{Type: "tcp"})
	s.full.Store(true)
	if _, err := s.dial("").Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("Read = %v", err)
	}
	s.full.Store(false)
	client := s.dial("")
	if got := s.handled().Peer.Remote.String(); got != client.LocalAddr().String() {
		t.Fatalf("the handler got %s, not the admitted client", got)
	}
}

func TestTimeoutCoversEveryHandshake(t *testing.T) {
	for name, stalled := range map[string]struct {
		config  Config
		opening string
	}{
		"silence": {Config{Type: "tls"}, ""},
		"PROXY":   {Config{Type: "tcp", ProxyProtocol: true}, "PROXY TCP4 "},
		"TLS":     {Config{Type: "tls"}, "\x16\x03\x01"},
		"HTTP":    {Config{Type: "ws"}, "GET /mqtt HTTP/1.1\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := listen(t, stalled.config)
			s.timeout = 20 * time.Millisecond
			s.dial(stalled.opening)
			if err := s.start().abandoned(); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatalf("abandoned with %v", err)
			}
		})
	}
}

func TestConnectAndHangUpIsAHealthCheck(t *testing.T) {
	forEach(t, allTypes[1:], func(t *testing.T, kind string) {
		s := serve(t, Config{Type: kind})
		must(t, s.dial("").Close())
		must(t, s.abandoned())
	})
}

func TestStopClosesHandshakesButNotConnections(t *testing.T) {
	s := serve(t, Config{Type: "wss"})
	client := s.connect("")
	conn := s.handled().Conn
	stalled := s.dial("")
	await(t, s.admitted)
	await(t, s.admitted)
	s.stop()
	if err := s.abandoned(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("abandoned with %v", err)
	}
	if _, err := stalled.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the stalled client read %v", err)
	}
	if _, err := s.socket.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the listener is still open: %v", err)
	}
	send(t, client, "alive")
	expect(t, conn, "alive")
}

func TestCloseEndsServe(t *testing.T) {
	s := listen(t, Config{Type: "tls"})
	done := make(chan error, 1)
	go func() { done <- s.Serve(t.Context(), s) }()
	must(t, s.Close())
	must(t, await(t, done))
}

// exhausted fails its first accepts as a process without descriptors does.
type exhausted struct {
	net.Listener
	failures int
}

func (e *exhausted) Accept() (net.Conn, error) {
	if e.failures--; e.failures >= 0 {
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return e.Listener.Accept()
}

func TestAcceptSurvivesRunningOutOfDescriptors(t *testing.T) {
	s := listen(t, Config{Type: "tcp"})
	s.socket = &exhausted{s.socket, 4}
	s.start().dial("hello")
	expect(t, s.handled().Conn, "hello")
	if n := s.logged("cannot accept"); n != 1 {
		t.Fatalf("logged %d times, want once", n)
	}
}

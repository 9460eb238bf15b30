package transport

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weirmq/weir/core/internal/link"
)

// adopter takes the sockets that begin with "mine".
type adopter struct {
	*server
	adopted chan Accepted
}

func (a adopter) Adopt(socket link.Port, accepted Accepted) bool {
	if string(accepted.Buffered) != "mine" {
		return false
	}
	socket.Close()
	a.adopted <- accepted
	return true
}

func serveAdopter(t *testing.T, s *server) adopter {
	a, done := adopter{s, make(chan Accepted, 1)}, make(chan error, 1)
	go func() { done <- s.Serve(t.Context(), a) }()
	t.Cleanup(func() { must(t, await(t, done)) })
	return a
}

func TestASocketIsOfferedWithItsFirstBytesAndItsAddress(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			s := listen(t, Config{Type: "tcp"})
			must(t, s.Close())
			l, err := Listen(Config{Name: "test", Type: "tcp", Address: address}, patience, slog.Default())
			if err != nil {
				t.Skip(err)
			}
			s.Listener = l
			client := s.dial("mine")
			got := await(t, serveAdopter(t, s).adopted)
			if got.Peer.Remote.String() != client.LocalAddr().String() || got.Peer.Listener != "test" || got.Deadline.IsZero() {
				t.Errorf("%v is offered as %+v", client.LocalAddr(), got)
			}
		})
	}
}

func TestASocketThatIsNotAdoptedIsHandled(t *testing.T) {
	for name, opening := range map[string]string{"declined": "first ", "silent": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serveAdopter(t, listen(t, Config{Type: "tcp"}))
			client := s.dial(opening)
			accepted := s.handled()
			send(t, client, "second")
			expect(t, accepted.stream(), opening+"second")

			raw, err := accepted.Conn.(syscall.Conn).SyscallConn()
			must(t, err)
			must(t, raw.Control(func(fd uintptr) {
				noDelay, _ := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NODELAY)
				keepAlive, _ := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_KEEPALIVE)
				if noDelay == 0 || keepAlive == 0 {
					t.Errorf("TCP_NODELAY is %d and SO_KEEPALIVE %d", noDelay, keepAlive)
				}
			}))

			send(t, accepted.Conn, "bye")
			must(t, accepted.Conn.(fileConn).CloseWrite())
			if rest, err := io.ReadAll(client); err != nil || string(rest) != "bye" {
				t.Errorf("the client read %q, %v", rest, err)
			}
		})
	}
}

func TestABareSocketThatIsNotAdmittedIsClosed(t *testing.T) {
	s := serveAdopter(t, listen(t, Config{Type: "tcp"}))
	s.full.Store(true)
	if _, err := s.dial("mine").Read(make([]byte, 1)); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) || len(s.adopted) > 0 {
		t.Fatalf("Read = %v", err)
	}
}

func TestCloseReleasesTheAddressOfABareListener(t *testing.T) {
	s := listen(t, Config{Type: "tcp"})
	s.dial("mine")
	await(t, serveAdopter(t, s).adopted)
	must(t, s.Close())
	if _, err := s.bare.file.Stat(); err == nil {
		t.Error("the second descriptor is open")
	}
	if _, err := s.socket.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the listener is still open: %v", err)
	}
}

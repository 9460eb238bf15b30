package netloop

import (
	"errors"
	"io"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rawSocket is a non-blocking TCP socket in an epoll set.
type rawSocket struct {
	epoll *epoll
	conn  *Conn
	fd    int
	sent  int // how much of conn.Out is written
}

// connect returns a socket whose handshake may still be under way. Writes to it
// block until then, or fail as the handshake did.
func connect(family int, address unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, os.NewSyscallError("socket", err)
	}
	// Linux tries all even local ports before any odd one, so connecting slows
	// to a crawl after some 14,000 sockets. Naming a range, here all that the
	// system allows, turns that off. Old kernels refuse, and are only slower.
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_LOCAL_PORT_RANGE, 1)
	// Closing resets, so that no port is left in TIME_WAIT for the next run.
	_ = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})

	err = os.NewSyscallError("setsockopt", unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1))
	if err == nil {
		err = os.NewSyscallError("connect", unix.Connect(fd, address))
	}
	if err != nil && !errors.Is(err, unix.EINPROGRESS) {
		_ = unix.Close(fd)
		return 0, err
	}
	return fd, nil
}

func (s *rawSocket) handle(events uint32, now time.Duration) {
	if events&^unix.EPOLLOUT != 0 {
		s.read(now)
	}
	if events&unix.EPOLLOUT != 0 && !s.conn.closed && s.watch(unix.EPOLLIN) {
		s.conn.unblock()
	}
}

// read reads once: epoll reports the socket again if more is waiting.
func (s *rawSocket) read(now time.Duration) {
	n, errno := s.transfer(unix.SYS_RECVFROM, s.epoll.buffer)
	switch {
	case errno == unix.EAGAIN:
	case errno != 0:
		s.conn.fail(errno)
	case n == 0:
		s.conn.fail(io.EOF)
	default:
		s.conn.deliver(s.epoll.buffer[:n], now)
	}
}

func (s *rawSocket) write() {
	c := s.conn
	n, errno := s.transfer(unix.SYS_SENDTO, c.Out[s.sent:])
	if errno != 0 && errno != unix.EAGAIN {
		if n, _ := s.transfer(unix.SYS_RECVFROM, s.epoll.buffer); n > 0 {
			c.deliver(s.epoll.buffer[:n], Now()) // the peer may have said why it hung up
		}
		c.fail(errno)
		return
	}
	if s.sent += n; s.sent == len(c.Out) {
		c.Out, s.sent = c.Out[:0], 0
		return
	}
	c.blocked = s.watch(unix.EPOLLIN | unix.EPOLLOUT)
}

// transfer bypasses the scheduler, as the call cannot block. The calls for sockets
// skip the checks that read and write make for files.
func (s *rawSocket) transfer(call uintptr, data []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(s.fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

func (s *rawSocket) watch(events uint32) bool {
	err := s.epoll.watch(unix.EPOLL_CTL_MOD, s.fd, events)
	if err != nil {
		s.conn.fail(err)
	}
	return err == nil
}

func (s *rawSocket) ignore() { s.watch(0) }

func (s *rawSocket) close() {
	s.epoll.sockets[s.fd] = nil
	_ = unix.Close(s.fd)
}

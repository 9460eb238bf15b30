package link

import (
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxVectors is the system's limit for one write.
const maxVectors = 1024

// socket is the Port of a TCP connection that has left Go's own poller. Its
// system calls cannot block, so they go raw, past the scheduler.
type socket struct {
	link *Link
	fd   int32
	// hungUp says that the input will end, with no further event to say so.
	hungUp bool
}

// park returns nil if conn has to stay with Go's poller.
func park(conn net.Conn) Port {
	tcp, ok := conn.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	var fd int
	if raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) }) != nil || err != nil {
		return nil
	}
	_ = conn.Close()
	return NewSocket(fd)
}

// NewSocket takes over a descriptor that does not block, and is in no poller.
func NewSocket(fd int) Port { return &socket{fd: int32(fd)} }

func (s *socket) attach(k *Link) error {
	s.link = k
	return k.loop.poller.add(s)
}

func (s *socket) notify(events uint32) {
	const gone = unix.EPOLLHUP | unix.EPOLLERR
	s.hungUp = s.hungUp || events&(unix.EPOLLRDHUP|gone) != 0
	if events&unix.EPOLLIN != 0 || s.hungUp {
		s.link.onReadable()
	}
	if events&(unix.EPOLLOUT|gone) != 0 {
		s.link.onWritable()
	}
}

// call makes a system call on the socket. It returns -1 if that would block.
func (s *socket) call(trap uintptr, data unsafe.Pointer, size, flags int) (int, error) {
	for {
		n, _, errno := unix.RawSyscall6(trap, uintptr(s.fd), uintptr(data), uintptr(size), uintptr(flags), 0, 0)
		switch errno {
		case 0:
			return int(n), nil
		case unix.EAGAIN:
			return -1, nil
		case unix.EINTR:
		default:
			return 0, errno
		}
	}
}

func (s *socket) read(buffer []byte) (n int, more bool, err error) {
	n, err = s.call(unix.SYS_RECVFROM, unsafe.Pointer(&buffer[0]), len(buffer), 0)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), n == len(buffer) || n > 0 && s.hungUp, err
}

func (s *socket) write(chunks [][]byte, tail []byte) (int, error) {
	if len(chunks) == 0 {
		n, err := s.call(unix.SYS_SENDTO, unsafe.Pointer(&tail[0]), len(tail), unix.MSG_NOSIGNAL)
		return max(n, 0), err
	}
	if len(tail) > 0 {
		chunks = append(chunks, tail)
	}
	p, total := &s.link.loop.poller, 0
	for len(chunks) > 0 {
		count, size := min(len(chunks), maxVectors), 0
		for _, chunk := range chunks[:count] {
			vector := unix.Iovec{Base: &chunk[0]}
			vector.SetLen(len(chunk))
			p.vectors = append(p.vectors, vector)
			size += len(chunk)
		}
		n, err := s.call(unix.SYS_WRITEV, unsafe.Pointer(&p.vectors[0]), count, 0)
		clear(p.vectors)
		p.vectors, chunks = p.vectors[:0], chunks[count:]
		if total += max(n, 0); n < size {
			return total, err
		}
	}
	return total, nil
}

func (s *socket) hasEnded() bool { return s.hungUp }

func (s *socket) finish() { _ = unix.Shutdown(int(s.fd), unix.SHUT_WR) }

func (s *socket) Close() {
	if s.link != nil {
		if sockets := s.link.loop.poller.sockets; int(s.fd) < len(sockets) {
			sockets[s.fd] = nil
		}
	}
	_ = unix.Close(int(s.fd))
}

package transport

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weirmq/weir/core/internal/link"
)

// firstReadSize holds a CONNECT with a long token.
const firstReadSize = 4 << 10

// bareAcceptor accepts plain TCP sockets past Go's poller, which they would only
// have to leave again. A usual connection then costs one accept and one read.
type bareAcceptor struct {
	// file is a second descriptor of the listener: only a file can be waited on.
	file   *os.File
	raw    syscall.RawConn
	buffer [firstReadSize]byte

	// try makes one system call, and leaves its results here.
	try    func(listener uintptr) bool
	fd     int
	errno  syscall.Errno
	remote unix.RawSockaddrAny
}

func newBareAcceptor(socket *net.TCPListener) (*bareAcceptor, error) {
	file, err := socket.File()
	if err != nil {
		return nil, err
	}
	b := &bareAcceptor{file: file}
	b.try = b.tryAccept
	if b.raw, err = file.SyscallConn(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return b, nil
}

// awaitFirstBytes has the system keep a connection until its first bytes are here,
// or for a second. Without that the accept mostly comes just too early for them.
func (b *bareAcceptor) awaitFirstBytes() {
	_ = b.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 1) })
}

func (b *bareAcceptor) close() {
	if b != nil {
		_ = b.file.Close()
	}
}

func (b *bareAcceptor) tryAccept(listener uintptr) bool {
	for {
		size := uint32(unix.SizeofSockaddrAny)
		fd, _, errno := unix.RawSyscall6(unix.SYS_ACCEPT4, listener,
			uintptr(unsafe.Pointer(&b.remote)), uintptr(unsafe.Pointer(&size)), unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0, 0)
		if errno != unix.EINTR && errno != unix.ECONNABORTED {
			b.fd, b.errno = int(fd), errno
			return errno != unix.EAGAIN
		}
	}
}

// acceptBare offers the next socket to h, and failing that goes on as for any other.
func (l *Listener) acceptBare(ctx context.Context, h Adopter, begin func(Accepted, turn)) error {
	b := l.bare
	if b.raw.Read(b.try) != nil {
		return net.ErrClosed
	}
	if b.errno != 0 {
		return os.NewSyscallError("accept4", b.errno)
	}
	accepted, t, ok := l.admit(ctx, rawAddrPort(&b.remote), h)
	if !ok {
		_ = unix.Close(b.fd)
		return nil
	}
	if t == (turn{}) {
		if accepted.Buffered = b.readFirst(); accepted.Buffered != nil && h.Adopt(link.NewSocket(b.fd), accepted) {
			return nil
		}
	}
	accepted.Conn = fileConn{os.NewFile(uintptr(b.fd), "tcp"), l.Addr(), accepted.Peer.Remote}
	begin(accepted, t)
	return nil
}

// readFirst returns nil unless bytes have arrived. The next read finds an end too.
func (b *bareAcceptor) readFirst() []byte {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(b.fd), uintptr(unsafe.Pointer(&b.buffer[0])), firstReadSize, 0, 0, 0)
	if errno != 0 || n == 0 {
		return nil
	}
	return bytes.Clone(b.buffer[:n])
}

func rawAddrPort(raw *unix.RawSockaddrAny) netip.AddrPort {
	v4, v6 := (*unix.RawSockaddrInet4)(unsafe.Pointer(raw)), (*unix.RawSockaddrInet6)(unsafe.Pointer(raw))
	port := (*[2]byte)(unsafe.Pointer(&v4.Port)) // in both, and in network order
	address := netip.AddrFrom4(v4.Addr)
	if raw.Addr.Family == unix.AF_INET6 {
		if address = netip.AddrFrom16(v6.Addr).Unmap(); v6.Scope_id != 0 {
			address = address.WithZone(zoneName(int(v6.Scope_id)))
		}
	}
	return netip.AddrPortFrom(address, uint16(port[0])<<8|uint16(port[1]))
}

func zoneName(index int) string {
	if device, err := net.InterfaceByIndex(index); err == nil {
		return device.Name
	}
	return strconv.Itoa(index)
}

// fileConn is a bare socket that has to wait in Go's poller after all.
type fileConn struct {
	*os.File
	listener net.Addr
	remote   netip.AddrPort
}

func (c fileConn) LocalAddr() net.Addr  { return c.listener }
func (c fileConn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }

func (c fileConn) CloseWrite() error {
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = unix.Shutdown(int(fd), unix.SHUT_WR) })
	return errors.Join(closed, err)
}

package netloop

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// listener adds the connections that it accepts to a Loop.
type listener struct {
	fd     int
	loop   *Loop
	handle func(*Conn) Handler
}

// Listen returns a Loop of the TCP connections that arrive at a port of 127.0.0.1.
func Listen(port int, handle func(*Conn) Handler) (*Loop, error) {
	d, err := newNative(nil)
	if err != nil {
		return nil, err
	}
	e, loop := d.(*epoll), &Loop{driver: d}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		loop.Close()
		return nil, os.NewSyscallError("socket", err)
	}
	e.listener = &listener{fd, loop, handle}
	if err := errors.Join(
		os.NewSyscallError("setsockopt", unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)), // sockets inherit it
		os.NewSyscallError("bind", unix.Bind(fd, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})),
		os.NewSyscallError("listen", unix.Listen(fd, unix.SOMAXCONN)),
		e.watch(unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN),
	); err != nil {
		loop.Close()
		return nil, err
	}
	return loop, nil
}

func (l *listener) acceptAll(e *epoll) error {
	for {
		fd, _, errno := unix.RawSyscall6(unix.SYS_ACCEPT4, uintptr(l.fd), 0, 0, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0, 0)
		if errno == unix.EAGAIN || errno == unix.ECONNABORTED {
			return nil
		} else if errno != 0 {
			return os.NewSyscallError("accept4", errno)
		}
		c := &Conn{loop: l.loop}
		var err error
		if c.socket, err = e.add(c, int(fd)); err != nil {
			return err
		}
		c.handler = l.handle(c)
		l.loop.conns = append(l.loop.conns, c)
	}
}

package link

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// poller is an edge-triggered epoll set, so pausing a socket costs no system
// call. The set is itself watched by Go's poller: an idle loop then parks like
// any goroutine, and does not hold a processor inside epoll_wait.
type poller struct {
	fd      int
	file    *os.File  // nil until the first socket
	sockets []*socket // by descriptor
	events  [256]unix.EpollEvent
	vectors []unix.Iovec
}

func (p *poller) open(wake func()) error {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return fmt.Errorf("create an epoll set: %w", err)
	}
	err = unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "epoll")
	raw, rawErr := file.SyscallConn()
	if err := errors.Join(err, rawErr); err != nil {
		return errors.Join(fmt.Errorf("watch an epoll set: %w", err), file.Close())
	}
	p.fd, p.file = fd, file
	go func() {
		_ = raw.Read(func(uintptr) bool { // until the file is closed
			wake()
			return false
		})
	}()
	return nil
}

func (p *poller) add(s *socket) error {
	if p.file == nil {
		if err := p.open(s.link.loop.signal); err != nil {
			return err
		}
	}
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: s.fd}
	_, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_CTL, uintptr(p.fd), unix.EPOLL_CTL_ADD, uintptr(s.fd), uintptr(unsafe.Pointer(&event)), 0, 0)
	if errno != 0 {
		return fmt.Errorf("add a socket to epoll: %w", errno)
	}
	if missing := int(s.fd) + 1 - len(p.sockets); missing > 0 {
		p.sockets = append(p.sockets, make([]*socket, missing)...)
	}
	p.sockets[s.fd] = s
	return nil
}

func (p *poller) poll() {
	for p.file != nil {
		n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT,
			uintptr(p.fd), uintptr(unsafe.Pointer(&p.events[0])), uintptr(len(p.events)), 0, 0, 0)
		if errno == unix.EINTR {
			continue
		}
		if errno != 0 {
			return
		}
		for _, event := range p.events[:n] {
			if s := p.sockets[event.Fd]; s != nil {
				s.notify(event.Events)
			}
		}
		if int(n) < len(p.events) {
			return
		}
	}
}

func (p *poller) close() {
	if p.file != nil {
		_ = p.file.Close()
	}
}

package link

import (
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
	file    *os.File
	sockets []*socket // by descriptor
	events  [256]unix.EpollEvent
	vectors []unix.Iovec
}

func newPoller(wake func()) (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, fmt.Errorf("create an epoll set: %w", err)
	}
	p := &poller{fd: fd, file: os.NewFile(uintptr(fd), "epoll")}
	raw, err := p.file.SyscallConn()
	if err != nil {
		p.close()
		return nil, fmt.Errorf("watch an epoll set: %w", err)
	}
	go func() {
		_ = raw.Read(func(uintptr) bool { // until the file is closed
			wake()
			return false
		})
	}()
	return p, nil
}

func (p *poller) add(s *socket) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: s.fd}
	if err := unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, int(s.fd), &event); err != nil {
		return fmt.Errorf("add a socket to epoll: %w", err)
	}
	if missing := int(s.fd) + 1 - len(p.sockets); missing > 0 {
		p.sockets = append(p.sockets, make([]*socket, missing)...)
	}
	p.sockets[s.fd] = s
	return nil
}

func (p *poller) poll() {
	for {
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

func (p *poller) close() { _ = p.file.Close() }

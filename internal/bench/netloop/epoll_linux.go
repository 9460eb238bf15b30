package netloop

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// batchSize is small enough that the peer gets answers to work on while the
	// next batch is read.
	batchSize = 128
	readSize  = 256 << 10
)

// epoll is the driver for plain TCP.
type epoll struct {
	fd       int
	targets  []destination
	sockets  []*rawSocket // by descriptor
	events   [batchSize]unix.EpollEvent
	buffer   []byte
	listener *listener // nil unless the Loop listens

	// timer ends a wait. The timeout of epoll_wait counts whole milliseconds,
	// too coarse for pacing, and would be set up again on every call.
	timer int
	armed time.Duration
	// keepProcessor waits without telling the scheduler. With one processor it
	// would hand that over during each wait, which adds microseconds to every
	// round trip; its preemption signal still lets other goroutines run.
	keepProcessor bool
}

// destination is a resolved Target.
type destination struct {
	family  int
	address unix.Sockaddr
}

func newNative(targets []Target) (_ driver, err error) {
	e := &epoll{buffer: make([]byte, readSize), keepProcessor: runtime.GOMAXPROCS(0) == 1}
	for _, target := range targets {
		address, err := net.ResolveTCPAddr("tcp", target.URL.Host)
		if err != nil {
			return nil, fmt.Errorf("resolve the broker's address: %w", err)
		}
		if address.Zone != "" {
			return newPortable(targets), nil
		}
		if ip := address.IP.To4(); ip != nil {
			e.targets = append(e.targets, destination{unix.AF_INET, &unix.SockaddrInet4{Port: address.Port, Addr: [4]byte(ip)}})
		} else {
			e.targets = append(e.targets, destination{unix.AF_INET6, &unix.SockaddrInet6{Port: address.Port, Addr: [16]byte(address.IP)}})
		}
	}
	if e.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	if e.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC); err != nil {
		_ = unix.Close(e.fd)
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	// Edge-triggered, so that the timer never has to be read.
	if err := e.watch(unix.EPOLL_CTL_ADD, e.timer, unix.EPOLLIN|unix.EPOLLET); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *epoll) watch(operation, fd int, events uint32) error {
	event := unix.EpollEvent{Events: events, Fd: int32(fd)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(e.fd, operation, fd, &event))
}

func (e *epoll) open(c *Conn, target int) (socket, error) {
	fd, err := connect(e.targets[target].family, e.targets[target].address)
	if err != nil {
		return nil, err
	}
	return e.add(c, fd)
}

// add takes a descriptor over.
func (e *epoll) add(c *Conn, fd int) (socket, error) {
	if err := e.watch(unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	for len(e.sockets) <= fd {
		e.sockets = append(e.sockets, nil)
	}
	e.sockets[fd] = &rawSocket{epoll: e, conn: c, fd: fd}
	return e.sockets[fd], nil
}

func (e *epoll) wait(deadline time.Duration) error {
	timeout := -1
	if deadline == 0 {
		timeout = 0
	} else if deadline != e.armed {
		after := unix.NsecToTimespec(max(int64(deadline-Now()), 1)) // 0 would disarm it
		if err := unix.TimerfdSettime(e.timer, 0, &unix.ItimerSpec{Value: after}, nil); err != nil {
			return os.NewSyscallError("timerfd_settime", err)
		}
		e.armed = deadline
	}
	n, err := e.block(timeout)
	if errors.Is(err, unix.EINTR) {
		return nil
	} else if err != nil {
		return os.NewSyscallError("epoll_wait", err)
	}
	now, knocked := Now(), false
	for _, event := range e.events[:n] {
		if int(event.Fd) == e.timer {
			e.armed = 0
		} else if e.listener != nil && int(event.Fd) == e.listener.fd {
			knocked = true
		} else if s := e.sockets[event.Fd]; s != nil {
			s.handle(event.Events, now)
		}
	}
	if knocked { // last, so that no event meets a new socket under an old descriptor
		return e.listener.acceptAll(e)
	}
	return nil
}

func (e *epoll) block(timeout int) (int, error) {
	if !e.keepProcessor {
		return unix.EpollWait(e.fd, e.events[:], timeout)
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(e.fd), uintptr(unsafe.Pointer(&e.events[0])), batchSize, uintptr(timeout), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func (e *epoll) close() {
	if e.listener != nil {
		_ = unix.Close(e.listener.fd)
	}
	_ = unix.Close(e.timer)
	_ = unix.Close(e.fd)
}

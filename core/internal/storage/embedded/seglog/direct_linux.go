package seglog

import (
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// lookEvery bounds how late a finished write is noticed. Go asks its poller only
// every 10 ms while all processors have work, but it keeps to its timers.
const lookEvery = 500 * time.Microsecond

// direct writes durably, past the page cache, with Linux's asynchronous I/O, and
// waits in Go's poller. A blocking sync would keep its processor from all other
// goroutines until the runtime noticed, which is often longer than a sync takes.
// io_uring would do as well, but containers forbid it. The price is that a reader
// more than maxTailBytes behind reads from the disk.
type direct struct {
	// segment is -1 if the file cannot be written so.
	segment int
	queue   uintptr
	// bell is an eventfd. Go's poller is edge-triggered, so it is never read.
	bell     *os.File
	listener syscall.RawConn
	request  request
	// mapping is nil until there is a large frame.
	mapping []byte
}

// request is the kernel's struct iocb.
type request struct {
	_                    [2]uint64
	operation            uint16
	_                    int16
	file                 uint32
	buffer, size, offset uint64
	_                    uint64
	flags, bell          uint32
}

// outcome is its struct io_event.
type outcome struct {
	_      [2]uint64
	result int64
	_      int64
}

const (
	operationWrite = 1 // IOCB_CMD_PWRITE
	flagBell       = 1 // IOCB_FLAG_RESFD
)

// newDirect returns nil if the system does not allow it.
func newDirect() *direct {
	bell, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil
	}
	d := &direct{
		segment: -1, bell: os.NewFile(uintptr(bell), "eventfd"),
		request: request{operation: operationWrite, flags: flagBell, bell: uint32(bell)},
	}
	d.listener, err = d.bell.SyscallConn()
	_, _, errno := unix.Syscall(unix.SYS_IO_SETUP, 1, uintptr(unsafe.Pointer(&d.queue)), 0)
	if errno != 0 || err != nil || d.bell.SetReadDeadline(time.Time{}) != nil {
		d.close()
		return nil
	}
	return d
}

// use moves on to another file.
func (d *direct) use(path string) {
	if d == nil {
		return
	}
	d.release()
	if fd, err := unix.Open(path, unix.O_WRONLY|unix.O_DIRECT|unix.O_DSYNC|unix.O_CLOEXEC, 0); err == nil {
		d.segment = fd
	}
}

// largeBuffer returns nil, or maxKeptBuffer bytes in huge pages if the system has
// those. A disk takes one long piece of memory faster than a thousand pages.
func (d *direct) largeBuffer() []byte {
	const hugePage = 2 << 20
	if d == nil {
		return nil
	}
	if d.mapping == nil {
		mapping, err := unix.Mmap(-1, 0, maxKeptBuffer+hugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			return nil
		}
		_ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) // small pages work too
		d.mapping = mapping
	}
	return d.mapping[-uintptr(unsafe.Pointer(&d.mapping[0]))%hugePage:]
}

// reserve makes the file at least that long, as a write beyond its end blocks. A
// failure only loses that gain.
func (d *direct) reserve(size int64) {
	var file unix.Stat_t
	if d != nil && d.segment >= 0 && unix.Fstat(d.segment, &file) == nil && file.Size < size {
		_ = unix.Ftruncate(d.segment, size)
	}
}

// write reports whether it has made a frame durable. If not, the rest of the file is
// left to the ordinary way, which either works here or says why not.
func (d *direct) write(frame []byte, position int64) bool {
	if d == nil || d.segment < 0 {
		return false
	}
	r := &d.request
	r.file, r.offset = uint32(d.segment), uint64(position)
	r.buffer, r.size = uint64(uintptr(unsafe.Pointer(&frame[0]))), uint64(len(frame))
	_, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, d.queue, 1, uintptr(unsafe.Pointer(&r)))
	written := errno == 0 && d.await() == int64(len(frame))
	runtime.KeepAlive(frame)
	if !written {
		d.release()
	}
	return written
}

// await cannot be given up, as the kernel is reading the frame.
func (d *direct) await() (result int64) {
	var done outcome
	finished := func(uintptr) bool {
		var noWait unix.Timespec
		n, _, _ := unix.RawSyscall6(unix.SYS_IO_GETEVENTS, d.queue, 1, 1, uintptr(unsafe.Pointer(&done)), uintptr(unsafe.Pointer(&noWait)), 0)
		return n == 1
	}
	for {
		_ = d.bell.SetReadDeadline(time.Now().Add(lookEvery)) // it worked in newDirect
		if d.listener.Read(finished) == nil {
			_ = d.bell.SetReadDeadline(time.Time{})
			return done.result
		}
	}
}

func (d *direct) release() {
	if d.segment >= 0 {
		_ = unix.Close(d.segment) // all that it wrote is durable
		d.segment = -1
	}
}

func (d *direct) close() {
	if d == nil {
		return
	}
	d.release()
	if d.queue != 0 {
		_, _, _ = unix.Syscall(unix.SYS_IO_DESTROY, d.queue, 0, 0)
		d.queue = 0
	}
	if d.mapping != nil {
		_ = unix.Munmap(d.mapping)
		d.mapping = nil
	}
	_ = d.bell.Close()
}

//go:build amd64 || arm64

package kv

import (
	"errors"
	"syscall"
	_ "unsafe" // for go:linkname

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// stepAside makes the syncs of a file on the real disk give up their processor. In
// an ordinary system call a goroutine keeps it until the runtime notices, for up to
// 10 ms, and with one processor no message moves meanwhile.
func stepAside(files vfs.FS, file vfs.File) vfs.File {
	if files != vfs.Default {
		return file
	}
	return asideFile{file}
}

type asideFile struct{ vfs.File }

func (f asideFile) Sync() error { return f.await(unix.SYS_FSYNC, 0, 0) }

func (f asideFile) SyncData() error { return f.await(unix.SYS_FDATASYNC, 0, 0) }

// SyncTo first does the waiting that Pebble's would do.
func (f asideFile) SyncTo(length int64) (full bool, err error) {
	if err := f.await(unix.SYS_SYNC_FILE_RANGE, uintptr(length), unix.SYNC_FILE_RANGE_WAIT_BEFORE); err != nil && !errors.Is(err, unix.ENOSYS) {
		return false, err
	}
	return f.File.SyncTo(length)
}

func (f asideFile) await(call, length, flags uintptr) error {
	for {
		switch errno := blockingCall(call, f.Fd(), length, flags); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}

//go:nosplit
//go:norace
func blockingCall(call, fd, length, flags uintptr) syscall.Errno {
	enterBlockingCall()
	_, _, errno := syscall.RawSyscall6(call, fd, 0, length, flags, 0, 0)
	exitCall()
	return errno
}

// Go promises to keep these two: see go.dev/issue/67401.

//go:linkname enterBlockingCall runtime.entersyscallblock
func enterBlockingCall()

//go:linkname exitCall runtime.exitsyscall
func exitCall()

package kv

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// uncache lets the kernel reuse the pages of a file's first bytes. It is only a hint.
func uncache(file vfs.File, length int64) {
	if fd := file.Fd(); fd != vfs.InvalidFd {
		_ = unix.Fadvise(int(fd), 0, length, unix.FADV_DONTNEED)
	}
}

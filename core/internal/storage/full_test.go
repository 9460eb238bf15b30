package storage

import (
	"io/fs"
	"syscall"
	"testing"
)

func TestEachSystemsFullDiskIsKnown(t *testing.T) {
	for _, c := range []struct {
		errno          syscall.Errno
		linux, windows bool
	}{
		{syscall.ENOSPC, true, true},
		{syscall.EDQUOT, true, true},
		{39, false, true},  // on Linux, a folder that is not empty
		{112, false, true}, // on Linux, a host that is down
		{syscall.EIO, false, false},
	} {
		err := &fs.PathError{Op: "write", Path: "log", Err: c.errno}
		if linux, windows := isDiskFull(err, "linux"), isDiskFull(err, "windows"); linux != c.linux || windows != c.windows {
			t.Errorf("error %d is a full disk on Linux: %t, and on Windows: %t", c.errno, linux, windows)
		}
	}
}

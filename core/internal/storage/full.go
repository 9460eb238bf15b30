package storage

import (
	"errors"
	"runtime"
	"syscall"
)

// Windows has errors of its own for a full disk. Elsewhere these numbers mean other things.
const (
	windowsHandleDiskFull syscall.Errno = 39  // ERROR_HANDLE_DISK_FULL
	windowsDiskFull       syscall.Errno = 112 // ERROR_DISK_FULL
)

// IsDiskFull reports whether a write failed for lack of space or of quota on this machine.
func IsDiskFull(err error) bool { return isDiskFull(err, runtime.GOOS) }

func isDiskFull(err error, system string) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) ||
		system == "windows" && (errors.Is(err, windowsDiskFull) || errors.Is(err, windowsHandleDiskFull))
}

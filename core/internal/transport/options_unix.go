//go:build unix

package transport

import "syscall"

func enable(fd uintptr, level, option int) error {
	return syscall.SetsockoptInt(int(fd), level, option, 1)
}

package transport

import "syscall"

func enable(fd uintptr, level, option int) error {
	return syscall.SetsockoptInt(syscall.Handle(fd), level, option, 1)
}

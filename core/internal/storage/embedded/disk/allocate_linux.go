package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const canAllocate = true

// allocate gives a file its blocks without writing them.
func allocate(file *os.File, size int64) error {
	for {
		if err := unix.Fallocate(int(file.Fd()), 0, 0, size); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("fallocate", err)
		}
	}
}

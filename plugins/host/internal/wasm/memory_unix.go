//go:build unix

package wasm

import (
	"math"

	"golang.org/x/sys/unix"
)

func reserve(size uint64) []byte {
	if math.MaxInt == math.MaxInt32 { // too few addresses for a pool
		return nil
	}
	reserved, _ := unix.Mmap(-1, 0, int(size), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return reserved
}

func commit(part []byte) bool {
	return len(part) == 0 || unix.Mprotect(part, unix.PROT_READ|unix.PROT_WRITE) == nil
}

func unreserve(reserved []byte) { _ = unix.Munmap(reserved) }

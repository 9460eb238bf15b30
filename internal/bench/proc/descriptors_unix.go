//go:build unix

package proc

import (
	"math"
	"syscall"
)

// DescriptorLimit returns how many files this process may have open. The Go
// runtime has already raised that as far as it can.
func DescriptorLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

//go:build unix

package extension

import (
	"io/fs"
	"syscall"
)

// fileIdentity tells a replaced file from one of the same size and time, as
// reproducible builds and `cp -p` make them.
func fileIdentity(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

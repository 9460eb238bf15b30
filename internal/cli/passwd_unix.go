//go:build unix

package cli

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// succeed gives draft the owner of the file that it replaces, so that an edit by
// root does not lock the broker out.
func succeed(old fs.FileInfo, draft *os.File, notes io.Writer) error {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		if err := draft.Chown(int(stat.Uid), int(stat.Gid)); err != nil {
			return err
		}
	}
	if mode := old.Mode().Perm(); mode&0o077 != 0 {
		fmt.Fprintf(notes, "weir: %s had mode %04o; now only its owner can read it\n", old.Name(), mode)
	}
	return nil
}

// syncFolder makes a rename durable.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

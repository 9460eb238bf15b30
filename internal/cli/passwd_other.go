//go:build !unix

package cli

import (
	"io"
	"io/fs"
	"os"
)

// succeed has nothing to do where a file takes its folder's permissions.
func succeed(fs.FileInfo, *os.File, io.Writer) error { return nil }

func syncFolder(string) error { return nil }

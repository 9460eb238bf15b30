//go:build !unix

package extension

import "io/fs"

func fileIdentity(fs.FileInfo) uint64 { return 0 }

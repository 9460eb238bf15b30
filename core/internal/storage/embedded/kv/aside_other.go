//go:build !linux || !(amd64 || arm64)

package kv

import "github.com/cockroachdb/pebble/v2/vfs"

func stepAside(_ vfs.FS, file vfs.File) vfs.File { return file }

// Package disk holds the file operations that must survive a power cut and
// take more than one call to get right.
package disk

import (
	"errors"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrClosed is what every part of the storage returns once it is closed.
var ErrClosed = errors.New("the storage is closed")

// Pending is the suffix of a file that has been staged but not yet published.
const Pending = ".new"

// SyncDir makes the names in a directory durable.
func SyncDir(files vfs.FS, dir string) error {
	handle, err := files.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

// MakeDir durably creates a private directory and any parents that it lacks.
func MakeDir(files vfs.FS, dir string) error {
	if _, err := files.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := files.PathDir(dir)
	if parent != dir {
		if err := MakeDir(files, parent); err != nil {
			return err
		}
	}
	if err := files.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return SyncDir(files, parent)
}

// Stage durably writes what Publish will put at path. It may modify data.
func Stage(files vfs.FS, path string, data []byte) error {
	file, err := files.Create(path+Pending, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return SyncDir(files, files.PathDir(path))
}

// Publish atomically and durably replaces path with what was staged for it.
func Publish(files vfs.FS, path string) error {
	if err := files.Rename(path+Pending, path); err != nil {
		return err
	}
	return SyncDir(files, files.PathDir(path))
}

// ReadFile returns the contents of a file.
func ReadFile(files vfs.FS, path string) ([]byte, error) {
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	return data, errors.Join(err, file.Close())
}

// Size adds up the files at or under path. One that vanishes counts as empty.
func Size(files vfs.FS, path string) (int64, error) {
	info, err := files.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if !info.IsDir() {
		return info.Size(), nil
	}
	names, err := files.List(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	var total int64
	for _, name := range names {
		size, err := Size(files, files.PathJoin(path, name))
		if err != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}

package kv

import (
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

// readPause spaces out the attempts of whoever wants a descriptor to read with.
const readPause = 20 * time.Millisecond

// patientFS is the file system that Pebble sees: its writes never fail.
type patientFS struct {
	vfs.FS
	guard *guard
}

func (p patientFS) Unwrap() vfs.FS { return p.FS }

// Lock takes none. The data folder has one lock, and an abandoned database
// could never release its own.
func (patientFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (p patientFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(p.PathBase(name), "marker.") {
		// Pebble leaves a marker and the manifest that it names to one sync, and
		// a power cut during that could keep only the marker.
		p.guard.insist(func() error { return disk.SyncDir(p.FS, p.PathDir(name)) })
	}
	return p.insistOn(func() (vfs.File, error) { return p.FS.Create(name, category) }), nil
}

func (p patientFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return p.insistOn(func() (vfs.File, error) { return p.FS.OpenReadWrite(name, category, options...) }), nil
}

func (p patientFS) OpenDir(name string) (vfs.File, error) {
	return p.insistOn(func() (vfs.File, error) { return p.FS.OpenDir(name) }), nil
}

// Open may fail, as Pebble copes with failed reads.
func (p patientFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file := &patientFile{guard: p.guard}
	err := p.guard.try(func() error { return file.adopt(p.FS.Open(name, options...)) })
	if outOfDescriptors(err) {
		p.guard.pause(readPause)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// ReuseForWrite takes two steps that can each be repeated. It drops a
// write-ahead log that one large batch has bloated.
func (p patientFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	p.guard.insist(func() error {
		if err := p.FS.Rename(from, to); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil // it held nothing that is needed
	})
	if info, err := p.Stat(to); err == nil && info.Size() > memTableSize*5/4 {
		return p.Create(to, category)
	}
	return p.OpenReadWrite(to, category)
}

func (p patientFS) Rename(from, to string) error {
	p.guard.insist(func() error { return p.FS.Rename(from, to) })
	return nil
}

func (p patientFS) MkdirAll(dir string, _ os.FileMode) error {
	p.guard.insist(func() error { return p.FS.MkdirAll(dir, 0o700) })
	return nil
}

func (p patientFS) Link(from, to string) error {
	return p.guard.try(func() error { return p.FS.Link(from, to) })
}

// Remove never reports a failure, since Pebble removes a marker file on its way
// to a new manifest and treats any error there as fatal. A file that stays is
// removed at the next start.
func (p patientFS) Remove(name string) error {
	_ = p.guard.try(func() error { return p.FS.Remove(name) })
	return nil
}

func (p patientFS) RemoveAll(name string) error {
	return p.guard.try(func() error { return p.FS.RemoveAll(name) })
}

func (p patientFS) insistOn(open func() (vfs.File, error)) vfs.File {
	file := &patientFile{guard: p.guard, writable: true}
	p.guard.insist(func() error {
		opened, err := open()
		return file.adopt(stepAside(p.FS, opened), err)
	})
	return file
}

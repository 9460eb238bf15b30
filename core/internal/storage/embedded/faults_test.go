package embedded_test

import (
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// faults makes a file system fail on demand, and counts its writes.
type faults struct {
	rule    atomic.Pointer[func(errorfs.Op) error]
	writes  atomic.Int64
	written atomic.Int64
}

func (f *faults) wrap(files vfs.FS) vfs.FS {
	return shortWrites{errorfs.Wrap(files, errorfs.InjectorFunc(f.inject)), files, f}
}

func (f *faults) inject(op errorfs.Op) error {
	if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
		f.writes.Add(1)
	}
	if rule := f.rule.Load(); rule != nil {
		return (*rule)(op)
	}
	return nil
}

func (f *faults) set(rule func(errorfs.Op) error) { f.rule.Store(&rule) }

func (f *faults) heal() { f.rule.Store(nil) }

// fault is a state of the disk in which some operations fail.
type fault struct {
	name  string
	err   syscall.Errno
	kinds []errorfs.OpKind
}

var (
	fullDisk = fault{"full disk", syscall.ENOSPC, []errorfs.OpKind{
		errorfs.OpCreate, errorfs.OpMkdirAll, errorfs.OpRename, errorfs.OpFileWrite, errorfs.OpFileWriteAt, errorfs.OpFilePreallocate,
	}}
	failedSync    = fault{"failed sync", syscall.EDQUOT, []errorfs.OpKind{errorfs.OpFileSync, errorfs.OpFileSyncData, errorfs.OpFileSyncTo}}
	noDescriptors = fault{"no descriptors", syscall.EMFILE, []errorfs.OpKind{errorfs.OpCreate, errorfs.OpOpen, errorfs.OpOpenDir, errorfs.OpList}}
)

func (f fault) rule(op errorfs.Op) error {
	if slices.Contains(f.kinds, op.Kind) {
		return &fs.PathError{Op: f.name, Path: op.Path, Err: f.err}
	}
	return nil
}

// shortWrites makes a failing write of one of Pebble's files store half of its
// bytes, as one on a disk that fills up does.
type shortWrites struct {
	vfs.FS
	sound  vfs.FS
	faults *faults
}

func (s shortWrites) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !strings.HasSuffix(name, ".log") && !strings.HasSuffix(name, ".sst") && !strings.HasSuffix(name, ".tmp") {
		return s.FS.Create(name, category)
	}
	if err := s.faults.inject(errorfs.Op{Kind: errorfs.OpCreate, Path: name}); err != nil {
		return nil, err
	}
	file, err := s.sound.Create(name, category)
	if err != nil {
		return nil, err
	}
	return shortFile{errorfs.WrapFile(file, errorfs.InjectorFunc(s.faults.inject)), file, s.faults}, nil
}

type shortFile struct {
	vfs.File
	sound  vfs.File
	faults *faults
}

func (s shortFile) Write(data []byte) (int, error) {
	n, err := s.File.Write(data)
	if err != nil {
		n, _ = s.sound.Write(data[:len(data)/2])
	}
	s.faults.written.Add(int64(n))
	return n, err
}

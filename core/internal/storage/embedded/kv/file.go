package kv

import (
	"fmt"
	"hash/crc32"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// patientFile is a file of a patientFS. Pebble writes each from start to end.
type patientFile struct {
	vfs.File
	guard    *guard
	writable bool

	// checksum covers the bytes from synced up to written.
	synced, written int64
	checksum        uint32
}

func (f *patientFile) adopt(file vfs.File, err error) error {
	if err == nil {
		f.File = file
		f.guard.files.Store(file, nil)
	}
	return err
}

func (f *patientFile) Close() error {
	_ = f.guard.try(func() error { // what had to last was synced
		if _, open := f.guard.files.LoadAndDelete(f.File); !open {
			return nil
		}
		return f.File.Close()
	})
	return nil
}

func (f *patientFile) Read(into []byte) (n int, err error) {
	err = f.guard.try(func() (err error) {
		n, err = f.File.Read(into)
		return err
	})
	return n, err
}

func (f *patientFile) ReadAt(into []byte, offset int64) (n int, err error) {
	err = f.guard.try(func() (err error) {
		n, err = f.File.ReadAt(into, offset)
		return err
	})
	return n, err
}

// Stat is as patient as a write: Pebble panics if it fails for a write-ahead log.
func (f *patientFile) Stat() (info vfs.FileInfo, err error) {
	stat := func() (err error) {
		info, err = f.File.Stat()
		return err
	}
	if err = f.guard.try(stat); err != nil && f.writable {
		f.guard.repeat(err, stat)
		return info, nil
	}
	return info, err
}

func (f *patientFile) Write(data []byte) (int, error) {
	f.checksum = crc32.Update(f.checksum, castagnoli, data)
	f.written += int64(len(data))
	rest := data
	f.guard.insist(func() error {
		n, err := f.File.Write(rest)
		rest = rest[max(n, 0):]
		return err
	})
	return len(data), nil
}

// Preallocate is only a hint: the writes may fit where it does not.
func (f *patientFile) Preallocate(offset, length int64) error {
	_ = f.guard.try(func() error { return f.File.Preallocate(offset, length) })
	return nil
}

func (f *patientFile) Sync() error {
	f.sync(f.File.Sync)
	return nil
}

func (f *patientFile) SyncData() error {
	f.sync(f.File.SyncData)
	return nil
}

func (f *patientFile) SyncTo(length int64) (full bool, err error) {
	err = f.guard.try(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	if err != nil {
		f.resync(err, f.File.SyncData)
		full = true
	}
	if full {
		f.synced, f.checksum = f.written, 0
	}
	return full, nil
}

func (f *patientFile) sync(sync func() error) {
	if err := f.guard.try(sync); err != nil {
		f.resync(err, sync)
	}
	// A directory is synced from several goroutines at once, and never written.
	if f.synced != f.written {
		f.synced, f.checksum = f.written, 0
	}
}

// resync makes good a failed sync. The kernel may have marked the pages clean,
// so that a second sync would succeed without storing them. They are therefore
// written again, provided that they still read back as they were written.
func (f *patientFile) resync(cause error, sync func() error) {
	unsynced := make([]byte, f.written-f.synced)
	if len(unsynced) == 0 {
		f.guard.repeat(cause, sync)
		return
	}
	if n, _ := f.ReadAt(unsynced, f.synced); n < len(unsynced) || crc32.Checksum(unsynced, castagnoli) != f.checksum {
		f.guard.halt(fmt.Errorf("a failed sync lost what had been written: %w", cause))
	}
	f.guard.repeat(cause, func() error {
		if _, err := f.WriteAt(unsynced, f.synced); err != nil {
			return err
		}
		return sync()
	})
}

package kv

import (
	"log/slog"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func newPatientFS(files vfs.FS) patientFS {
	g := newGuard(Options{Stalls: NewStalls(slog.New(slog.DiscardHandler))})
	g.open.Store(true)
	return patientFS{FS: files, guard: g}
}

// On a full disk, an old file named *.log is the first thing that someone deletes.
func TestALogThatWasKeptForReuseMayBeGone(t *testing.T) {
	files := newPatientFS(vfs.NewMem())
	if _, err := files.ReuseForWrite("1.log", "2.log", vfs.WriteCategoryUnspecified); err != nil {
		t.Fatal(err)
	}
	if _, err := files.Stat("2.log"); err != nil {
		t.Error(err)
	}
}

// Pebble measures a log that it reuses, and panics if it cannot.
func TestMeasuringAWrittenFileNeverFails(t *testing.T) {
	var failed atomic.Bool
	files := newPatientFS(errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileStat && !failed.Swap(true) {
			return syscall.EIO
		}
		return nil
	})))
	file, err := files.OpenReadWrite("1.log", vfs.WriteCategoryUnspecified)
	if err == nil {
		_, err = file.Stat()
	}
	if err != nil || !failed.Load() {
		t.Errorf("got %v, and the fault was met: %v", err, failed.Load())
	}
}

//go:build amd64 || arm64

package kv

import (
	"errors"
	"os"
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

func pipe(t *testing.T) (ends [2]int) {
	t.Helper()
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) })
	return ends
}

// elsewhere is a file whose descriptor is another's.
type elsewhere struct {
	vfs.File
	fd int
}

func (e elsewhere) Fd() uintptr { return uintptr(e.fd) }

// Stored: each sync is the kernel's, and so is its answer. A pipe takes none.
func TestSyncsThatStepAsideReachTheKernel(t *testing.T) {
	file, err := vfs.Default.Create(t.TempDir()+"/file", vfs.WriteCategoryUnspecified)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for name, c := range map[string]struct {
		sync   func(vfs.File) error
		onPipe error
	}{
		"Sync":     {vfs.File.Sync, unix.EINVAL},
		"SyncData": {vfs.File.SyncData, unix.EINVAL},
		"SyncTo":   {func(f vfs.File) error { _, err := f.SyncTo(1); return err }, unix.ESPIPE},
	} {
		if err := c.sync(stepAside(vfs.Default, file)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if err := c.sync(stepAside(vfs.Default, elsewhere{file, pipe(t)[1]})); !errors.Is(err, c.onPipe) {
			t.Errorf("%s of a pipe gave %v, want %v", name, err, c.onPipe)
		}
	}
}

// It holds the runtime to the two functions that are linked by name: a call that
// kept its processor would leave none to end it, and one in a bad state would crash
// the collector.
func TestABlockingCallLeavesItsProcessor(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	outside := func() uint64 {
		sample := []metrics.Sample{{Name: "/sched/goroutines/not-in-go:goroutines"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	ends, before, result := pipe(t), outside(), make(chan unix.Errno, 1)
	go func() { result <- blockingCall(unix.SYS_READ, uintptr(ends[0]), 1, 0) }()
	for outside() <= before && len(result) == 0 {
		runtime.Gosched()
	}
	runtime.GC()
	if _, err := unix.Write(ends[1], []byte{0}); err != nil {
		t.Fatal(os.NewSyscallError("write", err))
	}
	if errno := <-result; errno != unix.EFAULT { // it reads to address 0
		t.Errorf("the call gave %v", errno)
	}
}

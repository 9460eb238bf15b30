package embedded_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

const (
	page        = 4096
	segmentSize = 8 * page
)

// rig is a storage that can be restarted, on the disk or on a crashable one.
type rig struct {
	testing.TB
	storage.Seams
	storage *embedded.Storage
	options embedded.Options
	// files is the file system beneath faults.
	files  vfs.FS
	faults *faults
	logs   logs
	random *rand.Rand
}

func onDisk(t testing.TB) *rig { return newRig(t, vfs.Default, t.TempDir()) }

func inMemory(t testing.TB) *rig { return newRig(t, vfs.NewCrashableMem(), "/var/weir") }

func newRig(t testing.TB, files vfs.FS, dir string) *rig {
	r := &rig{TB: t, files: files, random: rand.New(rand.NewPCG(1, 2))}
	r.options = embedded.Options{Dir: dir, SegmentSize: segmentSize, Logger: slog.New(slog.NewTextHandler(&r.logs, nil))}
	r.open()
	t.Cleanup(r.close)
	return r
}

func (r *rig) tryOpen() (err error) {
	r.faults = &faults{}
	r.options.FS = r.faults.wrap(r.files)
	if r.storage, err = embedded.Open(r.options); err == nil {
		r.Seams = r.storage.Seams()
	}
	return err
}

func (r *rig) open() storage.Seams {
	r.Helper()
	r.must(r.tryOpen())
	return r.Seams
}

func (r *rig) close() {
	r.Helper()
	if closing := r.storage; closing != nil {
		r.storage = nil
		r.must(closing.Close())
	}
}

func (r *rig) reopen() storage.Seams {
	r.Helper()
	r.close()
	return r.open()
}

// afterPowerCut returns the files with a share of the unsynced writes.
func (r *rig) afterPowerCut(percent int) vfs.FS {
	return r.files.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: r.random})
}

func (r *rig) cutPower(percent int) {
	r.Helper()
	files := r.afterPowerCut(percent)
	r.close()
	r.files = files
}

func (r *rig) crash() storage.Seams {
	r.Helper()
	r.cutPower(0)
	return r.open()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return r.files.PathJoin(r.options.Dir, name) }

// find returns the paths of a folder's files whose names contain part, in order.
func (r *rig) find(dir, part string) (paths []string) {
	r.Helper()
	names, err := r.files.List(r.path(dir))
	r.must(err)
	for _, name := range slices.Sorted(slices.Values(names)) {
		if strings.Contains(name, part) {
			paths = append(paths, r.files.PathJoin(r.path(dir), name))
		}
	}
	return paths
}

func (r *rig) size(dir string) int64 {
	r.Helper()
	size, err := disk.Size(r.files, r.path(dir))
	r.must(err)
	return size
}

// rewrite replaces a file's contents with what edit makes of them.
func (r *rig) rewrite(path string, edit func([]byte) []byte) {
	r.Helper()
	data, err := disk.ReadFile(r.files, path)
	r.must(err)
	r.must(disk.Stage(r.files, path, edit(data)))
	r.must(disk.Publish(r.files, path))
}

// damage flips a bit where a file has some text.
func (r *rig) damage(paths []string, text []byte) {
	r.Helper()
	found := false
	for _, path := range paths {
		r.rewrite(path, func(data []byte) []byte {
			if at := bytes.Index(data, text); at >= 0 {
				data[at], found = data[at]^1, true
			}
			return data
		})
	}
	if !found {
		r.Fatalf("none of %q has %.20q", paths, text)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	poll := time.NewTicker(2 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(time.Minute); !holds(); <-poll.C {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) wantLogged(text string, want int) {
	r.Helper()
	r.logs.Lock()
	defer r.logs.Unlock()
	if got := strings.Count(r.logs.text.String(), text); got != want {
		r.Fatalf("%q was logged %d times, want %d:\n%s", text, got, want, r.logs.text.String())
	}
}

type logs struct {
	sync.Mutex
	text strings.Builder
}

func (l *logs) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

// noise returns bytes that do not compress and that start with their seed.
func noise(seed, size int) []byte {
	var key [32]byte
	copy(key[:], fmt.Sprint(seed))
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(key).Read(data)
	copy(data, fmt.Sprintf("<%d>", seed))
	return data
}

func mailboxOf(number int, kind storage.Kind) storage.Mailbox {
	return storage.Mailbox{ID: storage.MailboxID{byte(number), byte(number >> 8), byte(number >> 16)}, Kind: kind}
}

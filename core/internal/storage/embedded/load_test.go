package embedded_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/weirmq/weir/core/internal/storage"
)

// bulk is enough for one Sync to give it a table file of its own.
var bulk = noises(220, 10_000)

func TestLargeAdditionsAreWrittenOnce(t *testing.T) {
	t.Parallel()
	r, mailbox, other := inMemory(t), mailboxOf(1, storage.Device), mailboxOf(2, storage.Device)
	shared, large := noise(-1, 1000), noise(-2, 100_000)
	bodies := slices.Concat(bulk[:100], [][]byte{shared, {}, large}, bulk[100:])
	written := r.faults.written.Load()
	r.add(0, bodies, mailbox)
	r.add(0, [][]byte{shared}, other)
	r.sync()
	r.close()
	if bytes := r.faults.written.Load() - written; bytes < 2_300_000 || bytes > 2_600_000 {
		t.Fatalf("2.3 MB took %d bytes of writes", bytes)
	}
	r.open()
	r.wantBodies(mailbox, bodies)
	r.wantBodies(other, [][]byte{shared})

	// The new life's chunks go where the same batch deletes the old one's.
	r.must(r.Store.Delete(t.Context(), mailbox))
	r.add(0, bulk[1:], mailbox)
	r.sync()
	r.crash()
	r.wantBodies(mailbox, bulk[1:])
}

// powerCuts returns what a power cut would leave before each write that work makes.
func (r *rig) powerCuts(work func()) (cuts []vfs.FS) {
	var mu sync.Mutex
	files, random := r.files.(*vfs.MemFS), rand.New(rand.NewPCG(3, 4))
	r.faults.set(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileWrite {
			mu.Lock()
			defer mu.Unlock()
			cuts = append(cuts, files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random}))
		}
		return nil
	})
	work()
	r.faults.heal()
	mu.Lock()
	defer mu.Unlock()
	return slices.Clone(cuts)
}

func TestPowerCutLeavesAllOfALargeAdditionOrNone(t *testing.T) {
	t.Parallel()
	for name, deleted := range map[string]bool{"in a new range": false, "over deleted chunks": true} {
		t.Run(name, func(t *testing.T) {
			r, mailbox, first := inMemory(t), mailboxOf(1, storage.Device), [][]byte{{1}}
			if deleted { // Pebble then queues the file behind its memtable
				r.add(0, bulk[:20], mailbox)
				r.sync()
				r.must(r.Store.Delete(t.Context(), mailbox))
				r.sync()
			}
			r.add(0, first, mailbox)
			r.sync()
			r.add(1, bulk, mailbox)
			outcomes := map[bool]int{}
			for _, files := range append(r.powerCuts(r.sync), r.afterPowerCut(0)) {
				r.close()
				r.files = files
				r.open()
				usage, err := r.Store.Measure(t.Context(), mailbox)
				r.must(err)
				want, kept := first, usage.Waiting > 1
				if outcomes[kept]++; kept {
					want = slices.Concat(first, bulk)
				}
				// These end chunks at other places than the lost ones did.
				later := slices.Repeat([][]byte{{2}}, 30)
				r.add(1000, later, mailbox)
				r.sync()
				r.crash()
				r.wantBodies(mailbox, slices.Concat(want, later))
				r.must(r.Store.Delete(t.Context(), mailbox))
				r.sync()
				if keys, files := r.mailboxKeys(), r.find("mailboxes", ".tmp"); len(keys)+len(files) > 0 {
					t.Fatalf("%d keys and the files %q are left", len(keys), files)
				}
			}
			if outcomes[false] == 0 || outcomes[true] == 0 {
				t.Fatalf("the addition was lost %d times and kept %d times", outcomes[false], outcomes[true])
			}
		})
	}
}

func TestLargeAdditionsWaitForTheDisk(t *testing.T) {
	t.Parallel()
	for _, f := range []fault{fullDisk, failedSync, noDescriptors} {
		t.Run(f.name, func(t *testing.T) {
			r, mailbox := inMemory(t), mailboxOf(1, storage.Device)
			r.add(0, bulk, mailbox)
			r.faults.set(f.rule)
			ctx, cancel := context.WithCancel(t.Context())
			abandoned := start(func() error { return r.Store.Sync(ctx) })
			r.awaitStall(f.err)
			cancel()
			wantRefusal(t, <-abandoned, context.Canceled)
			r.wantBodies(mailbox, bulk)

			r.faults.heal()
			r.sync()
			r.crash()
			r.wantBodies(mailbox, bulk)
		})
	}
}

func TestLargeAdditionIsStoredThoughItsFileCannotBeAdopted(t *testing.T) {
	t.Parallel()
	r, mailbox := inMemory(t), mailboxOf(1, storage.Device)
	var refused bool
	r.faults.set(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpOpen && strings.HasSuffix(op.Path, ".tmp") {
			refused = true
			return noDescriptors.err
		}
		return nil
	})
	r.add(0, bulk, mailbox)
	if r.sync(); !refused {
		t.Fatal("no file was opened")
	}
	r.crash()
	r.wantBodies(mailbox, bulk)
}

func TestDamagedLargeAdditionIsReported(t *testing.T) {
	t.Parallel()
	r, mailbox := inMemory(t), mailboxOf(1, storage.Device)
	r.add(0, bulk, mailbox)
	r.sync()
	r.cutPower(0)
	r.damage(r.find("mailboxes", ".sst"), bulk[15][500:520])
	r.open()
	_, _, err := r.Store.Read(t.Context(), mailbox, 0, 100, 1<<20)
	wantRefusal(t, err, storage.ErrCorrupt)
	r.wantLogged("a storage file is damaged", 1)
}

package embedded_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
)

func (r *rig) set(ctx context.Context, key string, value []byte) error {
	return r.Table.Write(ctx, []storage.Change{{Space: storage.Retained, Key: key, Value: value}})
}

func (r *rig) wantValue(key string, want []byte) {
	r.Helper()
	if got, err := r.Table.Get(r.Context(), storage.Retained, key); err != nil || !bytes.Equal(got, want) {
		r.Fatalf("%q has %.20q, %v; want %.20q", key, got, err, want)
	}
}

func start(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

func (r *rig) awaitStall(cause error) {
	r.Helper()
	r.eventually("the storage stalls", func() bool { return errors.Is(r.storage.Stalled(), cause) })
}

func TestWritesWaitForTheDiskAndGoOn(t *testing.T) {
	t.Parallel()
	for _, f := range []fault{fullDisk, failedSync, noDescriptors} {
		t.Run(f.name, func(t *testing.T) {
			// This much makes Pebble open a new write-ahead log.
			r, mailbox, large := inMemory(t), mailboxOf(1, storage.Device), noise(0, 400_000)
			r.faults.set(f.rule)
			ctx, cancel := context.WithCancel(t.Context())
			abandoned := start(func() error { return r.set(ctx, "key", large) })
			r.awaitStall(f.err)
			cancel()
			wantRefusal(t, <-abandoned, context.Canceled)

			r.add(0, [][]byte{large}, mailbox)
			written := start(func() error { return r.set(t.Context(), "key", []byte("later")) })
			synced := start(func() error { return r.Store.Sync(t.Context()) })
			r.add(1, [][]byte{{1}}, mailbox)
			r.save(storage.Progress{Mailbox: mailbox})
			r.wantBodies(mailbox, [][]byte{large, {1}})
			select {
			case err := <-written:
				t.Fatalf("a Write returned %v while the disk failed", err)
			default:
			}

			r.faults.heal()
			r.must(errors.Join(<-written, <-synced))
			r.sync()
			r.eventually("the stall ends", func() bool { return r.storage.Stalled() == nil })
			r.crash()
			r.wantValue("key", []byte("later"))
			r.wantBodies(mailbox, [][]byte{large, {1}})
			r.wantLogged("waiting for the disk", 1)
			r.wantLogged("works again", 1)
		})
	}
}

func TestFailedSyncIsWrittenAgain(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	var failed, rewritten atomic.Bool
	r.faults.set(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileWriteAt {
			rewritten.Store(true)
		}
		if err := failedSync.rule(op); err != nil && !failed.Swap(true) {
			return err
		}
		return nil
	})
	r.must(r.set(t.Context(), "key", []byte("value")))
	if !rewritten.Load() {
		t.Fatal("a second sync was trusted to store what the first had failed to")
	}
}

func TestCloseAndOpenReturnOnAFullDisk(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	r.appendEach([]byte("record"))
	r.must(r.set(t.Context(), "key", []byte("value")))
	r.faults.set(fullDisk.rule)
	written := start(func() error { return r.set(t.Context(), "other", []byte("value")) })
	r.awaitStall(fullDisk.err)
	wantRefusal(t, r.storage.Close(), fullDisk.err)
	wantRefusal(t, <-written, fullDisk.err)
	_, err := embedded.Open(r.options)
	wantRefusal(t, err, fullDisk.err)

	r.open()
	r.wantValue("key", []byte("value"))
	r.wantLog(0, [][]byte{[]byte("record")}, 0)
}

func TestReadsWaitForADescriptor(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	r.faults.set(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpOpen && strings.HasSuffix(op.Path, ".sst") {
			return noDescriptors.err
		}
		return nil
	})
	// A batch this large goes straight to a table file.
	value := bytes.Repeat([]byte{1}, 3<<20)
	r.must(r.set(t.Context(), "key", value))
	ctx, cancel := context.WithCancel(t.Context())
	got := start(func() (err error) {
		for err == nil {
			_, err = r.Table.Get(ctx, storage.Retained, "key")
		}
		return err
	})
	r.awaitStall(noDescriptors.err)
	cancel()
	wantRefusal(t, <-got, context.Canceled)

	scanned := start(func() error {
		return r.Table.Scan(t.Context(), storage.Retained, func(keys storage.Iterator) error {
			if !keys.Seek("") || !bytes.Equal(keys.Value(), value) {
				return errors.New("the key was not found")
			}
			return nil
		})
	})
	r.awaitStall(noDescriptors.err)
	r.faults.heal()
	r.must(<-scanned)
}

func TestDamagedTablesAreReported(t *testing.T) {
	t.Parallel()
	r, mailbox, bodies := inMemory(t), mailboxOf(1, storage.Device), noises(30, 10_000)
	r.add(0, bodies, mailbox)
	r.sync()
	for i, body := range bodies {
		r.must(r.set(t.Context(), fmt.Sprint(i), body))
	}
	r.close()
	r.damage(r.find("table", ".sst"), bodies[15][500:520])
	r.damage(r.find("mailboxes", ".sst"), bodies[15][500:520])
	r.open()

	_, err := r.Table.Get(t.Context(), storage.Retained, "15")
	wantRefusal(t, err, storage.ErrCorrupt)
	wantRefusal(t, r.Table.Watch(t.Context(), storage.Retained, func(storage.Change) {}), storage.ErrCorrupt)
	_, _, err = r.Store.Read(t.Context(), mailbox, 0, 100, 1<<20)
	wantRefusal(t, err, storage.ErrCorrupt)
	r.wantValue("3", bodies[3])
	r.wantLogged("a storage file is damaged", 2)

	// Deleting the mailbox is the way out.
	r.must(r.Store.Delete(t.Context(), mailbox))
	r.sync()
	r.crash()
	r.wantBodies(mailbox, nil)
}

func TestDamagedWriteAheadLogIsReported(t *testing.T) {
	t.Parallel()
	for _, size := range []int{100, 10_000} {
		r, values := inMemory(t), noises(30, size)
		for i, value := range values {
			r.must(r.set(t.Context(), fmt.Sprint(i), value))
		}
		torn := r.afterPowerCut(0)
		r.cutPower(0)
		r.damage(r.find("table", ".log"), values[5][:20])
		wantRefusal(t, r.tryOpen(), storage.ErrCorrupt)

		r.files = torn
		r.damage(r.find("table", ".log"), values[29][:20])
		r.open()
		r.wantValue("28", values[28])
		r.wantValue("29", nil)
	}
}

func TestPowerCutsAmongConcurrentWrites(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	for range 4 {
		var acknowledged [4]atomic.Uint64
		var writers sync.WaitGroup
		ctx, cancel := context.WithCancel(t.Context())
		for writer := range acknowledged {
			writers.Go(func() {
				value := make([]byte, 8+writer*5000)
				for count := uint64(1); r.set(ctx, fmt.Sprint(writer), append(binary.BigEndian.AppendUint64(nil, count), value...)) == nil; count++ {
					acknowledged[writer].Store(count)
				}
			})
		}
		least := 1 + r.random.Uint64N(30)
		r.eventually("the writers have got somewhere", func() bool { return acknowledged[3].Load() >= least })
		var want [4]uint64
		for writer := range want {
			want[writer] = acknowledged[writer].Load()
		}
		files := r.afterPowerCut(70)
		cancel()
		writers.Wait()
		r.close()
		r.files = files
		r.open()
		for writer, count := range want {
			got, err := r.Table.Get(t.Context(), storage.Retained, fmt.Sprint(writer))
			if err != nil || count > 0 && bytes.Compare(got, binary.BigEndian.AppendUint64(nil, count)) < 0 {
				t.Fatalf("write %d of writer %d was lost: %v", count, writer, err)
			}
			r.must(r.set(t.Context(), fmt.Sprint(writer), nil))
		}
	}
}

func TestPurgeSparesAValueThatWasWrittenAgain(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	var changes []storage.Change
	for i := range 5000 {
		changes = append(changes, storage.Change{Space: storage.Retained, Key: fmt.Sprintf("%04d", i), Value: fmt.Append(nil, i)})
	}
	r.must(r.Table.Write(t.Context(), changes))
	r.must(r.Purger.Purge(t.Context(), storage.Retained, func(value []byte) bool {
		if string(value) == "4500" {
			r.must(r.set(t.Context(), "4500", value))
		}
		return true
	}))
	var left []string
	r.must(r.Table.Watch(t.Context(), storage.Retained, func(change storage.Change) { left = append(left, change.Key) }))
	if len(left) != 1 || left[0] != "4500" {
		t.Fatalf("%d keys are left", len(left))
	}
}

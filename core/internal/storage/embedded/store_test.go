package embedded_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
	"github.com/weirmq/weir/core/internal/storage/storagetest"
)

// add appends bodies to mailboxes, with Positions after a given one.
func (r *rig) add(after int, bodies [][]byte, mailboxes ...storage.Mailbox) {
	r.Helper()
	additions := make([]storage.Addition, len(mailboxes))
	for i, mailbox := range mailboxes {
		additions[i].Mailbox = mailbox
		for j, body := range bodies {
			additions[i].Entries = append(additions[i].Entries, storage.Entry{Position: uint64(after + j + 1), Body: body})
		}
	}
	r.must(r.Store.Append(r.Context(), 0, time.Unix(1e9, 0), additions))
}

func (r *rig) save(progress storage.Progress) {
	r.Helper()
	r.must(r.Store.Save(r.Context(), []storage.Progress{progress}, false))
}

func (r *rig) sync() {
	r.Helper()
	r.must(r.Store.Sync(r.Context()))
}

func (r *rig) wantBodies(mailbox storage.Mailbox, want [][]byte) {
	r.Helper()
	entries, _, err := r.Store.Read(r.Context(), mailbox, 0, len(want)+1, 1<<30)
	r.must(err)
	if !slices.EqualFunc(entries, want, func(entry storage.Entry, body []byte) bool { return bytes.Equal(entry.Body, body) }) {
		r.Fatalf("the mailbox's %d entries are not the %d expected", len(entries), len(want))
	}
}

// mailboxKeys closes the storage and returns the keys of the Store's database.
func (r *rig) mailboxKeys() (keys []string) {
	r.close()
	quiet := slog.New(slog.DiscardHandler)
	db, err := kv.Open(kv.Options{FS: r.files, Dir: r.path("mailboxes"), Stalls: kv.NewStalls(quiet), Logger: quiet})
	r.must(err)
	all, err := db.Iterate(r.Context(), nil, nil)
	r.must(err)
	for found := all.Seek(nil); found; found = all.Next() {
		keys = append(keys, string(all.Key()))
	}
	r.must(all.Err())
	all.Close()
	r.must(db.Close())
	return keys
}

func noises(count, size int) (bodies [][]byte) {
	for i := range count {
		bodies = append(bodies, noise(i, size))
	}
	return bodies
}

func TestAcknowledgedTrafficIsNeverWritten(t *testing.T) {
	t.Parallel()
	r, mailbox := inMemory(t), mailboxOf(1, storage.Device)
	writes, written := r.faults.writes.Load(), r.faults.written.Load()
	r.add(0, noises(100, 1000), mailbox)
	r.save(storage.Progress{Mailbox: mailbox, Next: 101, Keep: []uint64{7}})
	if r.faults.writes.Load() != writes {
		t.Fatal("Append or Save wrote to the disk")
	}
	r.sync()
	if bytes := r.faults.written.Load() - written; bytes > 1500 {
		t.Fatalf("a header and one entry in flight took %d bytes", bytes)
	}

	written = r.faults.written.Load()
	r.save(storage.Progress{Mailbox: mailbox, Next: 101, Keep: []uint64{7}, State: []byte{1}})
	r.sync()
	if bytes := r.faults.written.Load() - written; bytes > 500 {
		t.Fatalf("the entry in flight was written again: %d bytes", bytes)
	}

	writes = r.faults.writes.Load()
	r.add(0, noises(1, 10), mailbox)
	r.sync()
	if r.faults.writes.Load() != writes {
		t.Fatal("Sync wrote although nothing had changed")
	}
}

func TestSharedBodiesAreStoredOnce(t *testing.T) {
	t.Parallel()
	r, bodies := inMemory(t), noises(150, 10_000)
	var mailboxes []storage.Mailbox
	for number := range 20 {
		mailboxes = append(mailboxes, mailboxOf(number, storage.Device))
	}
	r.add(0, bodies, mailboxes...)
	r.sync()
	r.reopen()
	for _, mailbox := range mailboxes {
		if size, err := r.Store.Size(t.Context()); size != 1_500_000 || err != nil {
			t.Fatalf("Size = %d, %v", size, err)
		}
		r.wantBodies(mailbox, bodies)
		r.save(storage.Progress{Mailbox: mailbox, Next: 151})
		r.sync()
	}
	if size := r.size("mailboxes"); size > 5_000_000 {
		t.Fatalf("1.5 MB of bodies take up %d bytes", size)
	}
	if keys := r.mailboxKeys(); len(keys) != len(mailboxes)+1 {
		t.Fatalf("%d keys are left of %d empty mailboxes", len(keys), len(mailboxes))
	}
}

func TestLongBacklog(t *testing.T) {
	t.Parallel()
	const count = 20_000
	r, mailbox, bodies := inMemory(t), mailboxOf(1, storage.Device), make([][]byte, count)
	for i := range bodies {
		bodies[i] = fmt.Appendf(nil, "%020d", i)
	}
	r.add(0, bodies, mailbox)
	r.sync()

	// Each Append pushes out more than the sizes that one read brings in.
	kept := count
	for position := range uint64(3) {
		kept -= 2000
		additions := []storage.Addition{{Mailbox: mailbox, Capacity: storage.Capacity{Bytes: int64(20 * kept)}, Entries: []storage.Entry{{Position: count + 1 + position, Body: bodies[0]}}}}
		r.must(r.Store.Append(t.Context(), 0, time.Unix(1e9, 0), additions))
		if bodies = append(bodies[2001:], bodies[0]); additions[0].Dropped != 2001 {
			t.Fatalf("dropped %d", additions[0].Dropped)
		}
	}
	r.save(storage.Progress{Mailbox: mailbox, Next: 15_001, Keep: []uint64{7000, 15_000}})
	r.sync()
	r.crash()
	r.wantBodies(mailbox, bodies[15_000-6003:])
	contents, err := r.Store.Load(t.Context(), mailbox, 1)
	if err != nil || len(contents.Kept) != 2 || !bytes.Equal(contents.Kept[0].Body, bodies[7000-6004]) {
		t.Fatalf("loaded %d entries in flight, %v", len(contents.Kept), err)
	}
	if keys := r.mailboxKeys(); len(keys) > 8 {
		t.Fatalf("5,000 entries take %d keys", len(keys))
	}
}

func TestSpaceIsReclaimedWhileIdle(t *testing.T) {
	t.Parallel()
	r, mailbox := onDisk(t), mailboxOf(1, storage.Device)
	bodies := slices.Repeat(noises(10, 50_000), 40)
	r.add(0, bodies, mailbox)
	r.sync()
	var sets, deletes []storage.Change
	for i, body := range bodies {
		sets = append(sets, storage.Change{Space: storage.Retained, Key: fmt.Sprint(i), Value: body})
		deletes = append(deletes, storage.Change{Space: storage.Retained, Key: fmt.Sprint(i)})
	}
	r.must(r.Table.Write(t.Context(), sets))
	if size := r.size(""); size < 40_000_000 {
		t.Fatalf("40 MB take up %d bytes", size)
	}

	r.save(storage.Progress{Mailbox: mailbox, Next: 401, Keep: []uint64{200}})
	r.sync()
	r.must(r.Table.Write(t.Context(), deletes))
	r.eventually("the space is back", func() bool { return r.size("") < 1_000_000 })
}

// feed appends bodies as a sink's dispatcher does.
func (r *rig) feed(after int, bodies [][]byte, mailbox storage.Mailbox) {
	r.Helper()
	entries := make([]storage.Entry, len(bodies))
	for i, body := range bodies {
		entries[i] = storage.Entry{Position: uint64(after + i + 1), Tag: string(storage.AppendLaterTag(nil, "sixteen letters!", after+i)), Body: body}
	}
	series := []storage.Series{storagetest.SeriesOf(entries)}
	r.must(r.Store.Append(r.Context(), 0, time.Unix(1e9, 0), []storage.Addition{{Mailbox: mailbox, Series: series}}))
}

func TestBurstIsStoredWithoutWhatItRepeats(t *testing.T) {
	t.Parallel()
	r, mailbox := inMemory(t), mailboxOf(1, storage.Device)
	var bodies [][]byte
	for _, payload := range noises(2000, 50) {
		bodies = append(bodies, append(noise(-1, 150), payload...))
	}
	written := r.faults.written.Load()
	for i := 0; i < len(bodies); i += 100 {
		r.feed(i, bodies[i:i+100], mailbox)
	}
	r.wantBodies(mailbox, bodies)
	r.sync()
	if bytes := r.faults.written.Load() - written; bytes > 2000*60 {
		t.Fatalf("100 KB of payloads took %d bytes", bytes)
	}
	r.crash()
	r.wantBodies(mailbox, bodies)
}

func TestEntriesInFlightShareKeys(t *testing.T) {
	t.Parallel()
	r, mailbox := inMemory(t), mailboxOf(1, storage.Device)
	keep := make([]uint64, 100)
	for i := range keep {
		keep[i] = uint64(i + 1)
	}
	r.add(0, noises(100, 60), mailbox)
	r.save(storage.Progress{Mailbox: mailbox, Next: 101, Keep: keep})
	r.sync()
	if keys := r.mailboxKeys(); len(keys) != 2 {
		t.Fatalf("a header and 100 entries in flight take %d keys", len(keys))
	}
}

func TestNextLifeHasNoneOfTheEntriesInFlightBeforeIt(t *testing.T) {
	t.Parallel()
	r, mailbox, bodies := inMemory(t), mailboxOf(1, storage.Device), noises(100, 1000)
	r.add(0, bodies[99:], mailbox)
	r.save(storage.Progress{Mailbox: mailbox, Next: 2, Keep: []uint64{1}})
	r.sync()
	r.must(r.Store.Delete(t.Context(), mailbox))
	r.feed(0, bodies[:99], mailbox)
	r.feed(99, bodies[99:], mailbox) // which packs them all
	r.save(storage.Progress{Mailbox: mailbox, Next: 2, Keep: []uint64{1}})
	contents, err := r.Store.Load(t.Context(), mailbox, 1)
	if err != nil || len(contents.Kept) != 1 || !bytes.Equal(contents.Kept[0].Body, bodies[0]) {
		t.Fatalf("loaded %.20v, %v", contents.Kept, err)
	}
}

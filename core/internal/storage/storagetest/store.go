package storagetest

import (
	"bytes"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// RunStore checks the Store.
func RunStore(t *testing.T, open Opener) {
	cases := []testCase{
		{"a missing mailbox reads as empty", storeMissing},
		{"a later epoch fences Saves", storeFence},
		{"Append tells the highest epoch", storeEpoch},
		{"a durable Save outlives a crash", storeDurableSave},
		{"a crash leaves marks and entries in step", storeCrash},
		{"bodies may be empty, large and shared", storeBodies},
		{"Size follows the entries", storeSize},
		{"a list of saves may be repeated", storeSaveRepeat},
		{"random calls agree with a model", storeModel},
	}
	// These call rest between their steps, since a Store may treat what it has
	// only in memory differently from what it has stored.
	for _, c := range []struct {
		name string
		run  func(f *fixture, rest func())
	}{
		{"entries come back in order", storeOrder},
		{"a repeat is passed over", storeRepeat},
		{"a Series stands for its entries", storeSeries},
		{"Save sorts entries into delivered, in flight and waiting", storeProgress},
		{"held entries stay while they are kept", storeHold},
		{"a Stream keeps what was delivered", storeStream},
		{"Capacity drops the oldest waiting entries", storeCapacity},
		{"Shed spares entries in flight", storeShed},
		{"Shed takes a Stream's delivered entries first", storeShedStream},
		{"Delete forgets everything", storeDelete},
	} {
		cases = append(cases,
			testCase{c.name, func(f *fixture) { c.run(f, func() {}) }},
			testCase{c.name + " across restarts", func(f *fixture) { c.run(f, f.syncAndCrash) }})
	}
	runCases(t, open, cases)
}

func (f *fixture) syncAndCrash() {
	f.Helper()
	f.must(f.Store.Sync(f.ctx))
	f.crash()
}

func storeMissing(f *fixture) {
	m := f.mailbox(storage.Device)
	m.want()
	m.wantShed(storage.Shedding{WaitingBytes: 1}, 0)
	if _, listed := m.usage(); listed {
		f.Fatal("a mailbox that was never written is listed")
	}
	if got := m.load(1); got.Next != 0 || len(got.State) > 0 || len(got.Kept) > 0 || got.End > 1 {
		f.Fatalf("loaded %+v", got)
	}
	f.must(f.Store.Delete(f.ctx, m.name))
}

func storeOrder(f *fixture, rest func()) {
	m, other := f.mailbox(storage.Device), f.mailbox(storage.Stream)
	additions := []storage.Addition{m.addition(1, 2, 3), other.addition(2)}
	f.must(f.Store.Append(f.ctx, 0, m.now, additions))
	rest()
	end := m.load(0).End
	added := m.add(4, 5)
	seqs := m.want(1, 2, 3, 4, 5)
	other.want(2)

	if added.Start != end && added.Start != added.End || added.End <= seqs[5] || seqs[4] < end || seqs[3] >= end {
		f.Fatalf("after End %d came %d up to %d, with the Seqs %v", end, added.Start, added.End, seqs)
	}
	for i, entry := range added.Entries {
		if told := added.Start < added.End; told && entry.Seq != seqs[4+i] || !told && entry.Seq != 0 {
			f.Fatalf("entry %d was given Seq %d and reads as %d", 4+i, entry.Seq, seqs[4+i])
		}
	}
	m.wantNumbers("two at a time", m.entries(0, 2, 1<<20), []int{1, 2, 3, 4, 5})
	m.wantNumbers("a byte at a time", m.entries(seqs[2], 100, 1), []int{2, 3, 4, 5})
	if _, next, err := f.Store.Read(f.ctx, m.name, seqs[5]+1, 10, 1000); err != nil || next != m.load(0).End {
		f.Fatalf("reading at the end gave %d, %v", next, err)
	}
}

func storeRepeat(f *fixture, rest func()) {
	m := f.mailbox(storage.Device)
	m.add(5, 6)
	rest()
	if repeat := m.add(5, 6); repeat.Start != repeat.End || repeat.Entries[1].Seq != 0 {
		f.Fatalf("a repeat gave %d up to %d, and Seq %d", repeat.Start, repeat.End, repeat.Entries[1].Seq)
	}
	m.add(6, 7)
	m.addFrom(3, 1)
	m.save(storage.Progress{Next: m.want(5, 6, 7, 1)[1] + 1}, false)
	rest()
	m.add(7)
	m.addFrom(3, 1, 2)
	m.want(2)
}

func storeProgress(f *fixture, rest func()) {
	m := f.mailbox(storage.Device)
	m.add(1, 2, 3, 4, 5, 6)
	seqs := m.want(1, 2, 3, 4, 5, 6)
	rest()
	m.save(storage.Progress{Next: seqs[5], Keep: []uint64{seqs[2], seqs[4], seqs[6]}, State: []byte("one")}, false)
	rest()
	m.want(5, 6)
	m.wantKept(2, 4)
	m.wantUsage(2, 0, m.now)

	// Neither a delivered entry nor a lower Next comes back.
	m.save(storage.Progress{Next: seqs[3], Keep: []uint64{seqs[1], seqs[2]}, State: []byte("two")}, false)
	rest()
	m.want(5, 6)
	m.wantKept(2)
	if got := m.load(0); got.Next != seqs[5] || string(got.State) != "two" || got.Kept[0].Seq != seqs[2] {
		f.Fatalf("loaded %+v", got)
	}
	m.save(storage.Progress{Next: seqs[6] + 1}, false)
	rest()
	m.wantKept()
	m.wantUsage(0, 0, time.Time{})
}

func storeHold(f *fixture, rest func()) {
	m := f.mailbox(storage.Device)
	m.save(storage.Progress{Keep: []uint64{held(7).Seq, held(9).Seq}, Hold: []storage.Entry{held(7), held(8), held(9)}}, false)
	rest()
	m.wantKept(7, 9)
	m.add(1)
	first := m.want(1)[1]
	m.save(storage.Progress{Next: first + 1, Keep: []uint64{first, held(8).Seq, held(9).Seq}}, false)
	rest()
	m.wantKept(1, 9)
	m.want()
}

func storeStream(f *fixture, rest func()) {
	m := f.mailbox(storage.Stream)
	m.add(1, 2, 3, 4)
	seqs := m.want(1, 2, 3, 4)
	rest()
	m.save(storage.Progress{Next: seqs[4], Keep: []uint64{seqs[2]}}, false)
	rest()
	m.wantKept(2)
	m.wantUsage(1, 2, m.now)
	m.save(storage.Progress{Next: seqs[4]}, false)
	rest()
	m.want(1, 2, 3, 4)
	m.wantUsage(1, 3, m.now)
}

func storeFence(f *fixture) {
	m := f.mailbox(storage.Device)
	m.load(5)
	if !m.save(storage.Progress{Epoch: 4}, false) || m.save(storage.Progress{Epoch: 5, State: []byte("five")}, false) {
		f.Fatal("epoch 5 must fence 4 and not itself")
	}
	m.add(1)
	m.load(6)
	m.load(5)
	progress := []storage.Progress{
		{Mailbox: m.name, Epoch: 6, State: []byte("first")},
		{Mailbox: m.name, Epoch: 6, State: []byte("second")},
		{Mailbox: m.name, Epoch: 5, State: []byte("stale"), Next: m.want(1)[1] + 1},
	}
	f.must(f.Store.Save(f.ctx, progress, true))
	if state := m.load(6).State; progress[0].Fenced || progress[1].Fenced || !progress[2].Fenced || string(state) != "second" {
		f.Fatalf("saving %+v left %q", progress, state)
	}
	m.want(1)
}

func storeEpoch(f *fixture) {
	const high = 1<<63 + 1
	for _, kind := range []storage.Kind{storage.Device, storage.Stream} {
		m := f.mailbox(kind)
		want := func(added storage.Addition, epoch uint64) {
			f.Helper()
			if added.Epoch != epoch {
				f.Fatalf("kind %d: Append told of epoch %d, want %d", kind, added.Epoch, epoch)
			}
		}
		m.load(3)
		want(m.add(1), 3)
		m.load(high)
		m.load(high - 1)
		want(m.add(1), high)
		want(m.add(2), high)
		want(m.add(), high)
		f.must(f.Store.Delete(f.ctx, m.name))
		want(m.add(3), 0)
	}
}

func storeCapacity(f *fixture, rest func()) {
	for _, capacity := range []storage.Capacity{{Entries: 3}, {Bytes: 3*bodySize + bodySize/2}} {
		m := f.mailbox(storage.Device)
		m.capacity = capacity
		m.wantDropped(m.add(1, 2, 3), 0)
		first := m.want(1, 2, 3)[1]
		m.save(storage.Progress{Next: first + 1, Keep: []uint64{first}}, false)
		rest()
		m.wantDropped(m.add(4, 5), 1)
		m.want(3, 4, 5)
		rest()
		m.wantDropped(m.add(6, 7, 8, 9), 4)
		m.want(7, 8, 9)
		m.capacity = storage.Capacity{Bytes: 1}
		m.wantDropped(m.add(10), 3)
		rest()
		m.want(10)
		m.wantKept(1)
	}
}

// addHourly appends each entry an hour after the one before.
func (m *mailbox) addHourly(numbers ...int) map[int]uint64 {
	for _, number := range numbers {
		m.now = hour(number)
		m.add(number)
	}
	return m.want(numbers...)
}

func hour(number int) time.Time { return epochStart.Add(time.Duration(number) * time.Hour) }

func storeShed(f *fixture, rest func()) {
	m := f.mailbox(storage.Device)
	seqs := m.addHourly(1, 2, 3, 4, 5, 6)
	m.save(storage.Progress{Next: seqs[2], Keep: []uint64{seqs[1]}}, false)
	rest()
	m.wantUsage(5, 0, hour(2))
	m.wantShed(storage.Shedding{DeliveredBytes: 1 << 20}, 0)
	m.wantShed(storage.Shedding{Before: hour(3)}, 1)
	rest()
	m.wantShed(storage.Shedding{WaitingBytes: bodySize + 1}, 2)
	m.want(5, 6)
	m.wantUsage(2, 0, hour(5))
	m.wantShed(storage.Shedding{Before: hour(9), WaitingBytes: 1}, 2)
	rest()
	m.want()
	m.wantKept(1)
}

func storeShedStream(f *fixture, rest func()) {
	m := f.mailbox(storage.Stream)
	seqs := m.addHourly(1, 2, 3, 4, 5, 6)
	m.save(storage.Progress{Next: seqs[5], Keep: []uint64{seqs[4]}}, false)
	rest()
	m.wantShed(storage.Shedding{Before: hour(2)}, 0)
	m.wantUsage(2, 2, hour(2))
	m.wantShed(storage.Shedding{DeliveredBytes: 1}, 0)
	if usage, _ := m.usage(); usage.DeliveredBytes > bodySize || usage.Waiting != 2 {
		f.Fatalf("shedding a delivered byte left %+v", usage)
	}
	m.wantShed(storage.Shedding{WaitingBytes: bodySize}, 1)
	rest()
	m.wantUsage(1, 0, hour(6))
	m.wantKept(4)
}

func storeDelete(f *fixture, rest func()) {
	m := f.mailbox(storage.Device)
	m.add(1, 2, 3)
	first := m.want(1, 2, 3)[1]
	m.save(storage.Progress{Next: first + 1, Keep: []uint64{first}, State: []byte("old")}, false)
	rest()
	f.must(f.Store.Delete(f.ctx, m.name))
	rest()
	if _, listed := m.usage(); listed {
		f.Fatal("a deleted mailbox is listed")
	}
	if got := m.load(0); got.Next != 0 || len(got.State) > 0 || len(got.Kept) > 0 {
		f.Fatalf("loaded %+v", got)
	}
	m.add(2)
	rest()
	m.want(2)
}

func storeDurableSave(f *fixture) {
	m := f.mailbox(storage.Device)
	m.add(1, 2, 3)
	seqs := m.want(1, 2, 3)
	m.save(storage.Progress{Next: seqs[3], Keep: []uint64{seqs[2], held(4).Seq}, Hold: []storage.Entry{held(4)}}, true)
	f.crash()
	m.add(1, 2, 3)
	m.want(3)
	m.wantKept(2, 4)
}

func storeSaveRepeat(f *fixture) {
	for _, kind := range []storage.Kind{storage.Device, storage.Stream} {
		m := f.mailbox(kind)
		m.add(1, 2, 3)
		seqs := m.want(1, 2, 3)
		progress := []storage.Progress{
			{Mailbox: m.name, Next: seqs[3], Keep: []uint64{seqs[1], held(4).Seq}, Hold: []storage.Entry{held(4)}},
			{Mailbox: m.name, Next: seqs[3] + 1, Keep: []uint64{seqs[1], seqs[2], seqs[3], held(4).Seq}},
		}
		for range 2 {
			f.must(f.Store.Save(f.ctx, progress, false))
			m.wantKept(1, 3, 4)
		}
	}
}

func storeCrash(f *fixture) {
	m := f.mailbox(storage.Device)
	m.add(1)
	f.must(f.Store.Sync(f.ctx))
	m.add(2, 3)
	f.crash()
	if count := len(m.entries(0, 10, 1<<20)); count != 1 && count != 3 {
		f.Fatalf("a crash left %d entries, want 1 or 3", count)
	}
	m.add(1, 2, 3, 4)
	m.want(1, 2, 3, 4)
}

func storeBodies(f *fixture) {
	bodies := [][]byte{{}, pattern(1, 1000), pattern(2, 3<<20)}
	mailboxes := []*mailbox{f.mailbox(storage.Device), f.mailbox(storage.Device), f.mailbox(storage.Stream)}
	var additions []storage.Addition
	for _, m := range mailboxes {
		addition := storage.Addition{Mailbox: m.name}
		for i, body := range bodies {
			addition.Entries = append(addition.Entries, storage.Entry{Position: uint64(i + 1), Tag: "\x00\xff"[:i], Body: body})
		}
		additions = append(additions, addition)
	}
	f.must(f.Store.Append(f.ctx, 0, epochStart, additions))
	for _, m := range mailboxes {
		f.syncAndCrash()
		entries := m.entries(0, 10, 1<<20)
		for i, body := range bodies {
			if len(entries) != len(bodies) || !bytes.Equal(entries[i].Body, body) || entries[i].Tag != "\x00\xff"[:i] {
				f.Fatalf("entry %d of %d has changed", i, len(entries))
			}
		}
		f.must(f.Store.Delete(f.ctx, m.name))
	}
}

func storeSize(f *fixture) {
	size := func() int64 {
		f.syncAndCrash()
		size, err := f.Store.Size(f.ctx)
		f.must(err)
		return size
	}
	m, empty := f.mailbox(storage.Device), size()
	m.add(1, 2, 3, 4)
	full := size()
	m.save(storage.Progress{Next: m.want(1, 2, 3, 4)[4]}, false)
	drained := size()
	f.must(f.Store.Delete(f.ctx, m.name))
	if deleted := size(); full < empty+4*bodySize || drained > full-3*bodySize || deleted != empty {
		f.Fatalf("Size went from %d to %d, %d and %d", empty, full, drained, deleted)
	}
}

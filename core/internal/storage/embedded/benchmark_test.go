package embedded_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
)

// benchmarkRig has the default settings, on the disk.
func benchmarkRig(b *testing.B) *rig {
	r := &rig{TB: b, options: embedded.Options{Dir: b.TempDir()}}
	r.openPlain()
	b.Cleanup(r.close)
	b.ReportAllocs()
	return r
}

func (r *rig) openPlain() {
	var err error
	r.storage, err = embedded.Open(r.options)
	r.must(err)
	r.Seams = r.storage.Seams()
}

func (r *rig) check(err error) {
	if err != nil { // must is too slow for a hot loop
		r.Fatal(err)
	}
}

func entriesAt(position uint64, count int, body []byte) []storage.Entry {
	entries := make([]storage.Entry, count)
	for i := range entries {
		entries[i] = storage.Entry{Position: position + uint64(i), Tag: "t", Body: body}
	}
	return entries
}

func reportEntries(b *testing.B, perOperation int) {
	b.ReportMetric(float64(b.N*perOperation)/b.Elapsed().Seconds(), "entries/s")
}

func reportHeap(b *testing.B) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapAlloc)/1e6, "heap-MB")
}

func BenchmarkLogAppend(b *testing.B) {
	for _, size := range []int{128, 256 << 10} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r := benchmarkRig(b)
			ctx, p, records := b.Context(), r.partition(), noises(1, size)
			b.SetBytes(int64(size))
			for b.Loop() {
				end, err := p.Append(ctx, records)
				r.check(err)
				r.check(p.Trim(ctx, end))
			}
		})
	}
}

// BenchmarkStoreLive appends and acknowledges, with a Sync per million entries.
func BenchmarkStoreLive(b *testing.B) {
	for _, shape := range [][2]int{{1, 1000}, {1000, 1}} {
		b.Run(fmt.Sprintf("%d mailboxes of %d", shape[0], shape[1]), func(b *testing.B) {
			r, ctx, body, next := benchmarkRig(b), b.Context(), noise(0, 80), uint64(1)
			additions, progress := make([]storage.Addition, shape[0]), make([]storage.Progress, shape[0])
			for round := 1; b.Loop(); round++ {
				for i := range additions {
					additions[i] = storage.Addition{Mailbox: mailboxOf(i, storage.Device), Capacity: storage.Capacity{Entries: 1e5, Bytes: 1 << 28}, Entries: entriesAt(next, shape[1], body)}
					progress[i] = storage.Progress{Mailbox: additions[i].Mailbox, Next: next + uint64(shape[1])}
				}
				r.check(r.Store.Append(ctx, 0, time.Now(), additions))
				r.check(r.Store.Save(ctx, progress, false))
				if next += uint64(shape[1]); round%1000 == 0 {
					r.sync()
				}
			}
			reportEntries(b, 1000)
		})
	}
}

func BenchmarkStoreDurableSave(b *testing.B) {
	r, mailbox, body := benchmarkRig(b), mailboxOf(1, storage.Device), noise(0, 80)
	for seq := uint64(1); b.Loop(); seq++ {
		r.check(r.Store.Append(b.Context(), 0, time.Now(), []storage.Addition{{Mailbox: mailbox, Entries: entriesAt(seq, 1, body)}}))
		r.check(r.Store.Save(b.Context(), []storage.Progress{{Mailbox: mailbox, Next: seq + 1, Keep: []uint64{seq}}}, true))
	}
}

// fill appends thousands of entries, with a Sync for every 32 MB.
func (r *rig) fill(mailbox storage.Mailbox, capacity storage.Capacity, thousands int) {
	body := noise(0, 80)
	for round := range thousands {
		additions := []storage.Addition{{Mailbox: mailbox, Capacity: capacity, Entries: entriesAt(uint64(round*1000+1), 1000, body)}}
		if r.check(r.Store.Append(r.Context(), 0, time.Now(), additions)); round%400 == 399 {
			r.sync()
		}
	}
	r.sync()
}

func BenchmarkStoreFill(b *testing.B) {
	for name, capacity := range map[string]storage.Capacity{"unbounded": {}, "full by count": {Entries: 1e6}, "full by bytes": {Bytes: 80e6}} {
		b.Run(name, func(b *testing.B) {
			r := benchmarkRig(b)
			b.ResetTimer()
			r.fill(mailboxOf(1, storage.Device), capacity, b.N)
			reportEntries(b, 1000)
		})
	}
}

func BenchmarkStoreDrain(b *testing.B) {
	r, mailbox := benchmarkRig(b), mailboxOf(1, storage.Device)
	r.fill(mailbox, storage.Capacity{}, b.N)
	r.close()
	r.openPlain()
	b.ResetTimer()
	for round := range b.N {
		_, next, err := r.Store.Read(b.Context(), mailbox, 0, 1000, 1<<20)
		r.check(err)
		if r.save(storage.Progress{Mailbox: mailbox, Next: next, Keep: []uint64{next - 1}}); round%1000 == 999 {
			r.sync()
		}
	}
	reportEntries(b, 1000)
	reportHeap(b)
}

func BenchmarkOpenMillionMailboxes(b *testing.B) {
	r, bodies := benchmarkRig(b), noises(1, 80)
	for number := range 1_000_000 {
		if r.add(0, bodies, mailboxOf(number, storage.Device)); number%100_000 == 99_999 {
			r.sync()
		}
	}
	for b.Loop() {
		r.close()
		r.openPlain()
	}
	reportHeap(b)
}

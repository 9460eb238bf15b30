package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
)

// RunLog checks the Log.
func RunLog(t *testing.T, open Opener) {
	runCases(t, open, []testCase{
		{"records come back in order and outlive a crash", logOrder},
		{"Read starts anywhere and stops at maxBytes", logReadBounds},
		{"Read waits for a record or its context", logReadWaits},
		{"End parts earlier records from later ones", logEnd},
		{"partitions are separate and keep their count", logPartitions},
		{"concurrent appends keep their order", logConcurrent},
		{"a record may be large", logLarge},
		{"Trim spares later records and frees no offset", logTrim},
		{"Remove deletes the records", logRemove},
	})
}

func (f *fixture) partitions(count int) []storage.Partition {
	f.Helper()
	partitions, err := f.Log.Open(f.ctx, f.unique, count)
	f.must(err)
	return partitions
}

func (f *fixture) append(p storage.Partition, records ...[]byte) uint64 {
	f.Helper()
	end, err := p.Append(f.ctx, records)
	f.must(err)
	return end
}

func (f *fixture) end(p storage.Partition) uint64 {
	f.Helper()
	end, err := p.End(f.ctx)
	f.must(err)
	return end
}

// records reads from an offset to the end, checking the offsets on the way.
func (f *fixture) records(p storage.Partition, from uint64, maxBytes int) (all []storage.Record) {
	f.Helper()
	for end := f.end(p); from < end; {
		records, next, err := p.Read(f.ctx, from, maxBytes)
		f.must(err)
		lowest, size := from, 0
		for _, record := range records {
			if record.Offset < lowest || record.Offset >= min(next, 1<<48) || size >= maxBytes {
				f.Fatalf("Read(%d, %d) gave offset %d after %d bytes, and next %d", from, maxBytes, record.Offset, size, next)
			}
			lowest, size = record.Offset+1, size+len(record.Data)
		}
		if next <= from {
			f.Fatalf("Read(%d) made no progress", from)
		}
		all, from = append(all, records...), next
	}
	return all
}

func (f *fixture) wantRecords(p storage.Partition, from uint64, want ...[]byte) []storage.Record {
	f.Helper()
	got := f.records(p, from, 1<<20)
	if !slices.EqualFunc(got, want, func(r storage.Record, data []byte) bool { return bytes.Equal(r.Data, data) }) {
		f.Fatalf("the %d records from offset %d are not the %d that were appended", len(got), from, len(want))
	}
	return got
}

func patterns(count, size int) (records [][]byte) {
	for i := range count {
		records = append(records, pattern(i, size+i))
	}
	return records
}

func logOrder(f *fixture) {
	records := patterns(60, 1)
	for round, restart := range []func(){f.crash, f.reopen, f.crash} {
		p := f.partitions(1)[0]
		for batch := range slices.Chunk(records[round*20:][:20], 7) {
			f.append(p, batch...)
		}
		before := f.wantRecords(p, 0, records[:round*20+20]...)
		restart()
		after := f.wantRecords(f.partitions(1)[0], 0, records[:round*20+20]...)
		if !slices.EqualFunc(before, after, func(a, b storage.Record) bool { return a.Offset == b.Offset }) {
			f.Fatal("a restart changed offsets")
		}
	}
}

func logReadBounds(f *fixture) {
	p, records := f.partitions(1)[0], patterns(12, 100)
	f.append(p, records[:5]...)
	f.append(p, records[5:]...)
	for _, maxBytes := range []int{1, 250, 1 << 20} {
		if got := f.records(p, 0, maxBytes); len(got) != len(records) {
			f.Fatalf("reading %d bytes at a time gave %d records", maxBytes, len(got))
		}
	}
	for i, record := range slices.Backward(f.wantRecords(p, 0, records...)) {
		f.wantRecords(p, record.Offset, records[i:]...)
	}
}

func logReadWaits(f *fixture) {
	p := f.partitions(1)[0]
	end := f.append(p, []byte("old"))
	read := func(ctx context.Context, from uint64) <-chan error {
		done := make(chan error, 1)
		go func() {
			var records []storage.Record
			var err error
			for len(records) == 0 && err == nil {
				records, from, err = p.Read(ctx, from, 100)
			}
			if err == nil && string(records[0].Data) != "new" {
				err = fmt.Errorf("read %q", records[0].Data)
			}
			done <- err
		}()
		return done
	}
	first, second := read(f.ctx, end), read(f.ctx, end)
	end = f.append(p, []byte("new"))
	f.must(errors.Join(<-first, <-second))

	ctx, cancel := context.WithCancel(f.ctx)
	waiting := read(ctx, end)
	cancel()
	if err := <-waiting; !errors.Is(err, context.Canceled) {
		f.Fatalf("a cancelled Read returned %v", err)
	}
}

func logEnd(f *fixture) {
	p := f.partitions(1)[0]
	for _, record := range patterns(5, 10) {
		before := f.end(p)
		returned := f.append(p, record)
		if offset := f.wantRecords(p, before, record)[0].Offset; returned <= offset {
			f.Fatalf("Append returned %d for a record at %d", returned, offset)
		}
	}
}

func logPartitions(f *fixture) {
	records := patterns(3, 10)
	for i, p := range f.partitions(3) {
		f.append(p, records[i])
	}
	for _, count := range []int{1, 5} {
		partitions := f.partitions(count)
		if len(partitions) != 3 {
			f.Fatalf("got %d partitions of a log created with 3", len(partitions))
		}
		for i, p := range partitions {
			f.wantRecords(p, 0, records[i])
		}
		f.crash()
	}
}

func logConcurrent(f *fixture) {
	const writers, rounds = 4, 20
	p := f.partitions(1)[0]
	var group sync.WaitGroup
	for writer := range byte(writers) {
		group.Go(func() {
			for round := range byte(rounds) {
				if _, err := p.Append(f.ctx, [][]byte{{writer, 2 * round}, {writer, 2*round + 1}}); err != nil {
					f.Error(err)
				}
			}
		})
	}
	defer group.Wait()
	var counts [writers]byte
	for total, from := 0, uint64(0); total < 2*writers*rounds; {
		records, next, err := p.Read(f.ctx, from, 1<<20)
		f.must(err)
		for _, record := range records {
			writer, number := record.Data[0], record.Data[1]
			if number != counts[writer] {
				f.Fatalf("writer %d: got record %d, want %d", writer, number, counts[writer])
			}
			counts[writer]++
		}
		total, from = total+len(records), next
	}
}

func logLarge(f *fixture) {
	records := [][]byte{{1}, pattern(0, 3<<20), {2}}
	f.append(f.partitions(1)[0], records...)
	f.crash()
	f.wantRecords(f.partitions(1)[0], 0, records...)
}

func logTrim(f *fixture) {
	p, records := f.partitions(1)[0], patterns(40, 5000)
	for _, record := range records {
		f.append(p, record)
	}
	stored := f.wantRecords(p, 0, records...)
	f.must(p.Trim(f.ctx, stored[30].Offset))
	f.wantRecords(p, stored[30].Offset, records[30:]...)

	// A trimmed record is still there or is reported, but is never passed over.
	got, _, err := p.Read(f.ctx, stored[0].Offset, 1)
	if lost, isLost := errors.AsType[*storage.LostError](err); isLost {
		if lost.From > stored[0].Offset || lost.Next <= stored[0].Offset || lost.Next > stored[30].Offset || !errors.Is(err, storage.ErrCorrupt) {
			f.Fatalf("trimming before %d gave %v", stored[30].Offset, err)
		}
	} else if err != nil || len(got) != 1 || !bytes.Equal(got[0].Data, records[0]) {
		f.Fatalf("reading a trimmed record gave %d records and %v", len(got), err)
	}

	end := f.end(p)
	f.must(p.Trim(f.ctx, end))
	f.crash()
	p = f.partitions(1)[0]
	f.append(p, []byte("later"))
	f.wantRecords(p, end, []byte("later"))
}

func logRemove(f *fixture) {
	f.must(f.Log.Remove(f.ctx, f.unique))
	f.append(f.partitions(1)[0], []byte("gone"))
	f.must(f.Log.Remove(f.ctx, f.unique))
	f.crash()
	partitions := f.partitions(2)
	if len(partitions) != 2 {
		f.Fatalf("got %d partitions of a new log, want 2", len(partitions))
	}
	f.append(partitions[0], []byte("new"))
	f.wantRecords(partitions[0], 0, []byte("new"))
}

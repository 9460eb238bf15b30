package streams

import (
	"context"
	"math"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
)

func TestDrainingFetchesEachRecordOnce(t *testing.T) {
	for _, shape := range []struct{ records, entries, size int }{{100, 1000, 100}, {20_000, 1, 100}, {6, 1, 5 << 20}} {
		r := newRig(t)
		r.add(shape.records, shape.entries, shape.size)
		var from, position uint64
		for turn := 0; position < r.position; turn++ {
			entries, _ := r.read(from, 4096)
			if turn%3 == 0 { // the engine lets go of what it has read ahead
				entries = entries[:(len(entries)+1)/2]
			}
			if entries[0].Position != position+1 {
				t.Fatalf("Position %d came after %d", entries[0].Position, position)
			}
			if turn > 0 {
				r.save(from, from-1)
			}
			last := entries[len(entries)-1]
			from, position = last.Seq+1, last.Position
		}
		r.save(from)
		stored := 0
		for _, record := range r.topics.records[topicName(r.mailbox.ID)] {
			stored += len(record)
		}
		if r.topics.fetched != stored || r.readers.weight != 0 {
			t.Fatalf("%+v: fetched %d of %d bytes, and still holds %d", shape, r.topics.fetched, stored, r.readers.weight)
		}
	}
}

func TestWindowsAreBounded(t *testing.T) {
	r := newRig(t)
	r.add(100, 100, 2000)
	name := topicName(r.mailbox.ID)
	for id := range byte(20) {
		r.mailbox.ID[1] = id
		r.topics.records[topicName(r.mailbox.ID)] = r.topics.records[name]
		for entries, next := r.read(0, 4096); len(entries) > 0; {
			entries, next = r.read(next, 4096)
		}
		if one := r.readers.all[r.mailbox.ID].weight; one > windowWeight+2*fetchBytes || r.readers.weight > allWeight {
			t.Fatalf("one window weighs %d, and all %d", one, r.readers.weight)
		}
	}
	// A save from beyond the window reads again.
	r.save(seqAt(50))
	if usages, err := r.List(t.Context()); err != nil || len(usages) != 20 {
		t.Fatalf("listed %d, %v", len(usages), err)
	}
	if got := r.gauges.all[r.mailbox.ID].usage(r.mailbox.ID).DeliveredBytes; got != 50*100*2000 {
		t.Fatalf("%d bytes were delivered", got)
	}
}

func TestALargeStreamIsEstimatedButShedExactly(t *testing.T) {
	r := newRig(t)
	r.add(1000, 200, 100)
	r.add(1000, 20, 1000)
	measure := func(waiting, bytes float64) int64 {
		t.Helper()
		r.topics.fetched = 0
		size, err := r.Size(t.Context())
		r.must(err)
		usages, err := r.List(t.Context())
		r.must(err)
		near := func(got int64, want float64) bool { return math.Abs(float64(got)-want) <= want/5 }
		if u := usages[0]; !near(size, bytes) || !near(u.WaitingBytes, bytes) || !near(int64(u.Waiting), waiting) || r.topics.fetched > 2*exactBytes {
			t.Fatalf("after fetching %d bytes Size is %d, with %+v", r.topics.fetched, size, u)
		}
		return size
	}
	shed := func(bytes int64, want int) {
		t.Helper()
		if dropped, err := r.Shed(t.Context(), r.mailbox, storage.Shedding{WaitingBytes: bytes}); dropped != want || err != nil {
			t.Fatalf("Shed dropped %d, %v; want %d", dropped, err, want)
		}
	}
	full := measure(220_000, 40e6)
	shed(150, 2)
	if size := measure(220_000, 40e6); size != full-200 {
		t.Fatalf("Size went from %d to %d", full, size)
	}
	shed(39e6-200, 218_998)
	measure(1000, 1e6)
	r.add(100, 100, 1000)
	measure(11_000, 11e6)
	shed(math.MaxInt64, 11_000)
	measure(0, 0)
	r.wantErrors(0)
}

// interrupted does something right after the next Save.
type interrupted struct {
	storage.Store
	then func()
}

func (i *interrupted) Save(ctx context.Context, progress []storage.Progress, sync bool) error {
	err := i.Store.Save(ctx, progress, sync)
	if then := i.then; then != nil {
		i.then = nil
		then()
	}
	return err
}

func TestShedCountsWhatAQuickReaderPassesOver(t *testing.T) {
	r := newRig(t)
	r.add(10, 1, 100)
	r.progress = &interrupted{r.progress, func() {
		_, next := r.read(0, 2)
		r.save(next)
	}}
	if dropped, err := r.Shed(t.Context(), r.mailbox, storage.Shedding{WaitingBytes: 600}); dropped != 6 || err != nil {
		t.Fatalf("Shed dropped %d, %v; want 6", dropped, err)
	}
}

func TestALaggingTopicDoesNotLookEmpty(t *testing.T) {
	r := newRig(t)
	r.add(1, 2, 1)
	r.topics.lag = 2
	r.wantPositions(0, 1, 2)
}

func TestLostAndDamagedRecordsAreReportedAndPassed(t *testing.T) {
	r := newRig(t)
	r.add(4, 1, 1)
	r.topics.start, r.topics.records[topicName(r.mailbox.ID)][2] = 1, []byte("damaged")
	r.wantPositions(0, 2, 4)
	r.wantErrors(2)
}

func TestAReaderStartsOverInATopicThatWasReplaced(t *testing.T) {
	r := newRig(t)
	r.add(3, 1, 1)
	entries, next := r.read(0, 10)
	r.save(next, entries[2].Seq)
	clear(r.topics.records)
	r.add(1, 1, 1)
	contents, err := r.Load(t.Context(), r.mailbox, 1)
	r.must(err)
	r.wantPositions(contents.Next, 4)
	r.wantErrors(1)
}

// A rewound reader saves its furthest place while it reads far behind that.
func TestRereadingFetchesEachRecordOnce(t *testing.T) {
	r := newRig(t)
	r.add(100, 1000, 100)
	end := seqAt(100)
	r.save(end)
	once := r.topics.fetched
	count := 0
	for entries, next := r.read(1, 4096); len(entries) > 0; entries, next = r.read(next, 4096) {
		count += len(entries)
		r.save(end)
	}
	if count != 100_000 || r.topics.fetched > 2*once || r.readers.weight != 0 {
		t.Fatalf("read %d entries, fetched %d bytes for %d, and still holds %d", count, r.topics.fetched-once, once, r.readers.weight)
	}
}

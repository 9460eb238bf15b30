package embedded_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/storagetest"
)

var seeds = flag.Uint64("seeds", 8, "how many seeds the Store's model test tries")

// simulation makes random calls on a Store and on a model of it.
type simulation struct {
	*rig
	// histories has, for each mailbox, every state that a crash may leave.
	histories [][]model
	now       time.Time
	position  uint64
	noise     []byte
	// backlogs gives most additions as Series, with bodies that soon add up.
	backlogs bool
	// stopSyncing ends the Syncs that race with the calls, in odd seeds.
	stopSyncing func()
}

func TestStoreAgreesWithModel(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &simulation{rig: inMemory(t), now: time.Unix(1e9, 0), noise: noise(0, 200_000), backlogs: seed%4 >= 2}
			s.random = rand.New(rand.NewPCG(seed, 0))
			for number := range 4 {
				s.histories = append(s.histories, []model{{name: mailboxOf(number, storage.Kind(number%2))}})
			}
			for range 4 {
				s.startSyncing(seed%2 == 1)
				for range 120 {
					s.step()
				}
				s.restart()
			}
			s.wantNothingLeft()
		})
	}
}

func (s *simulation) startSyncing(racing bool) {
	var stop atomic.Bool
	var group sync.WaitGroup
	store := s.Store
	group.Go(func() {
		for racing && !stop.Load() {
			if err := store.Sync(s.Context()); err != nil && s.Context().Err() == nil {
				s.Error(err)
			}
		}
	})
	s.stopSyncing = func() { stop.Store(true); group.Wait() }
	s.Cleanup(s.stopSyncing)
}

func (s *simulation) current(box int) model { return s.histories[box][len(s.histories[box])-1] }

func (s *simulation) record(box int, m model) { s.histories[box] = append(s.histories[box], m) }

func (s *simulation) settle(box int) { s.histories[box] = []model{s.current(box)} }

func (s *simulation) step() {
	box := s.random.IntN(len(s.histories))
	s.now = s.now.Add(time.Duration(s.random.IntN(3)) * time.Second)
	switch choice := s.random.IntN(100); {
	case choice < 40:
		s.append()
	case choice < 70:
		s.save(box)
	case choice < 78:
		s.shed(box)
	case choice < 81:
		s.delete(box)
	case choice < 90:
		s.must(s.Store.Sync(s.Context()))
		for box := range s.histories {
			s.settle(box)
		}
	default:
		for box := range s.histories {
			if got, want := s.observe(box), s.current(box).observe(); !got.equal(want) {
				s.Fatalf("mailbox %d has %d entries, %d kept, %+v; want %d, %d, %+v", box,
					len(got.readable), len(got.contents.Kept), got.usage, len(want.readable), len(want.contents.Kept), want.usage)
			}
		}
	}
}

func (s *simulation) entry() storage.Entry {
	size := s.random.IntN([]int{3, 100, 100, 100, 100, 1000, 1000, 20_000}[s.random.IntN(8)])
	if s.random.IntN(60) == 0 {
		size = 70_000
	}
	start := s.random.IntN([]int{2, 100_000}[s.random.IntN(2)]) // many start alike
	return storage.Entry{Tag: []string{"", "a", "abc", "axc"}[s.random.IntN(4)], Body: s.noise[start:][:size]}
}

func (s *simulation) append() {
	partition := s.random.IntN(2)
	s.position -= min(s.position, uint64(s.random.IntN(3)))
	entries := make([]storage.Entry, 1+s.random.IntN(12))
	small, inSeries := s.random.IntN(8) > 0, s.backlogs && s.random.IntN(8) > 0
	for i := range entries {
		s.position++
		if entries[i] = s.entry(); s.backlogs && small {
			entries[i].Body = entries[i].Body[:len(entries[i].Body)%4000+4000]
		}
		entries[i].Position = s.position
	}
	var series []storage.Series
	for rest := entries; inSeries && len(rest) > 0; {
		count := 1 + s.random.IntN(len(rest))
		for i := range rest[:count] {
			rest[i].Tag = string(storage.AppendLaterTag(nil, "ab\x01\xfe", i))
		}
		series, rest = append(series, storagetest.SeriesOf(rest[:count])), rest[count:]
	}
	boxes := s.random.Perm(len(s.histories))[:1+s.random.IntN(3)]
	var additions []storage.Addition
	for _, box := range boxes {
		capacities := []storage.Capacity{{}, {}, {}, {}, {Entries: 20}, {Bytes: 40_000}, {Entries: 30, Bytes: 1 + s.random.Int64N(80_000)}}
		additions = append(additions, storage.Addition{Mailbox: s.current(box).name, Capacity: capacities[s.random.IntN(len(capacities))], Entries: slices.Clone(entries)})
		if a := &additions[len(additions)-1]; inSeries && s.random.IntN(8) > 0 {
			a.Entries, a.Series = nil, series
		}
	}
	s.must(s.Store.Append(s.Context(), partition, s.now, additions))
	for i, box := range boxes {
		before, got := s.current(box), additions[i]
		after, dropped := before.append(partition, s.now, storage.Addition{Capacity: got.Capacity, Entries: entries})
		start := before.count + 1
		if got.Series != nil { // no entry was told its Seq
			start = after.count + 1
		}
		if got.Start != start || got.End != after.count+1 || got.Dropped != dropped {
			s.Fatalf("added %d up to %d and dropped %d; want %d, %d and %d", got.Start, got.End, got.Dropped, start, after.count+1, dropped)
		}
		s.record(box, after)
	}
}

func (s *simulation) save(box int) {
	m := s.current(box)
	p := storage.Progress{Mailbox: m.name, Next: m.next + s.random.Uint64N(m.count+2-m.next), State: s.entry().Body}
	for seq := uint64(1); seq <= m.count+1; seq++ {
		if s.random.IntN(4) == 0 != m.inFlight(timedEntry{Entry: storage.Entry{Seq: seq}}) {
			p.Keep = append(p.Keep, seq)
		}
	}
	for seq := storage.FirstHeld; seq < storage.FirstHeld+3; seq++ {
		if s.random.IntN(4) > 0 {
			p.Keep = append(p.Keep, seq)
		}
		if held := s.entry(); s.random.IntN(6) == 0 {
			held.Seq = seq
			p.Hold = append(p.Hold, held)
		}
	}
	durable := s.random.IntN(6) == 0
	s.must(s.Store.Save(s.Context(), []storage.Progress{p}, durable))
	if s.record(box, m.save(p)); durable {
		s.settle(box)
	}
}

func (s *simulation) shed(box int) {
	var what storage.Shedding
	if s.random.IntN(2) == 0 {
		what.Before = s.now.Add(-time.Duration(s.random.IntN(60)) * time.Second)
	}
	what.DeliveredBytes = max(0, s.random.Int64N(8000)-4000)
	what.WaitingBytes = max(0, s.random.Int64N(16_000)-12_000)
	after, want := s.current(box).shed(what)
	if got, err := s.Store.Shed(s.Context(), after.name, what); err != nil || got != want {
		s.Fatalf("Shed(%+v) = %d, %v; want %d", what, got, err, want)
	}
	s.record(box, after)
}

func (s *simulation) delete(box int) {
	name := s.current(box).name
	s.must(s.Store.Delete(s.Context(), name))
	s.record(box, model{name: name})
}

func (s *simulation) observe(box int) (o observation) {
	name := s.current(box).name
	var err error
	o.contents, err = s.Store.Load(s.Context(), name, 0)
	s.must(err)
	for from, more := uint64(0), true; more; {
		var entries []storage.Entry
		entries, from, err = s.Store.Read(s.Context(), name, from, 1+s.random.IntN(40), 1+s.random.IntN(100_000))
		s.must(err)
		o.readable, more = append(o.readable, entries...), len(entries) > 0
	}
	usages, err := s.Store.List(s.Context())
	s.must(err)
	for _, usage := range usages {
		if usage.Mailbox == name {
			o.usage = usage
		}
	}
	return o
}

func (s *simulation) restart() {
	files := s.afterPowerCut([]int{0, 50, 100}[s.random.IntN(3)])
	s.stopSyncing()
	s.close()
	if s.random.IntN(4) > 0 {
		s.files = files
	}
	s.open()
	for box, history := range s.histories {
		got := s.observe(box)
		possible := slices.DeleteFunc(history, func(m model) bool { return !got.equal(m.observe()) })
		if len(possible) == 0 {
			s.Fatalf("mailbox %d is in no state that it had since it was last durable", box)
		}
		s.histories[box] = possible
		// States that only look alike leave the model with nothing to go by.
		if !reflect.DeepEqual(possible[0], s.current(box)) {
			s.delete(box)
		}
	}
}

func (s *simulation) wantNothingLeft() {
	for box := range s.histories {
		s.delete(box)
	}
	s.must(s.Store.Sync(s.Context()))
	if size, err := s.Store.Size(s.Context()); size != 0 || err != nil {
		s.Fatalf("with no mailbox left, Size = %d, %v", size, err)
	}
	if keys := s.mailboxKeys(); len(keys) > 1 {
		s.Fatalf("with no mailbox left, the database has more than its totals: %q", keys)
	}
}

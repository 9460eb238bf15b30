package storagetest

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// modelled is a mailbox, and what the contract says that it holds. Entries are
// known by their tags, and learn their Seqs from the Store.
type modelled struct {
	*mailbox
	marks   [3]uint64
	entries []timed
	// waiting is the index of the first entry that waits.
	waiting int
	kept    []storage.Entry
	next    uint64
}

type timed struct {
	storage.Entry
	at time.Time
}

// scenario makes seeded calls on mailboxes that get many of the same messages.
type scenario struct {
	*fixture
	*rand.Rand
	boxes []*modelled
	logs  [3][]storage.Entry
	now   time.Time
	held  uint64
}

func storeModel(f *fixture) {
	for seed := range uint64(2) {
		f.Logf("seed %d", seed)
		s := &scenario{fixture: f, Rand: rand.New(rand.NewPCG(seed, 0)), now: epochStart}
		for _, kind := range []storage.Kind{storage.Device, storage.Device, storage.Stream} {
			s.boxes = append(s.boxes, &modelled{mailbox: f.mailbox(kind)})
		}
		for range 120 {
			switch m, dice := s.boxes[s.IntN(len(s.boxes))], s.IntN(40); {
			case dice == 0:
				f.syncAndCrash()
			case dice < 16:
				s.add()
			case dice < 32:
				s.save(m)
			default:
				s.shed(m)
			}
			for _, m := range s.boxes {
				s.compare(m)
			}
		}
		for _, m := range s.boxes {
			f.must(f.Store.Delete(f.ctx, m.name))
		}
	}
}

func (s *scenario) add() {
	partition, count := s.IntN(len(s.logs)), 1+s.IntN([]int{1, 5, 300}[s.IntN(3)])
	log := s.logs[partition]
	from := max(0, len(log)-s.IntN(2)*s.IntN(10)) // it may begin with a repeat
	for range count {
		size := s.IntN([]int{1, 40, 40, 40, 200}[s.IntN(5)])
		if s.IntN(count+5) == 0 {
			size = 5000
		}
		position := 1<<60 + uint64(len(log))
		log = append(log, storage.Entry{Position: position, Tag: strconv.Itoa(partition + 10*len(log)), Body: pattern(len(log), size)})
	}
	s.logs[partition], s.now = log, s.now.Add(time.Hour)

	additions := make([]storage.Addition, len(s.boxes))
	for i, m := range s.boxes {
		additions[i] = storage.Addition{Mailbox: m.name, Entries: slices.Clone(log[from:])}
		if m.name.Kind == storage.Device && s.IntN(3) == 0 {
			additions[i].Capacity = storage.Capacity{Entries: s.IntN(2) * s.IntN(400), Bytes: s.Int64N(2) * s.Int64N(20_000)}
		}
	}
	s.must(s.Store.Append(s.ctx, partition, s.now, additions))
	for i, m := range s.boxes {
		for _, entry := range log[from:] {
			if entry.Position > m.marks[partition] {
				m.marks[partition], m.entries = entry.Position, append(m.entries, timed{entry, s.now})
			}
		}
		most, dropped := additions[i].Capacity, 0
		for size := m.size(0); len(m.entries) > 1 && (most.Entries > 0 && len(m.entries) > most.Entries || most.Bytes > 0 && size > most.Bytes); {
			size -= int64(len(m.entries[0].Body))
			dropped += m.forget(1)
		}
		m.wantDropped(additions[i], dropped)
	}
}

// size returns the bytes of the entries from an index on.
func (m *modelled) size(from int) (size int64) {
	for _, entry := range m.entries[from:] {
		size += int64(len(entry.Body))
	}
	return size
}

func (m *modelled) forget(count int) (dropped int) {
	dropped = max(0, count-m.waiting)
	m.entries, m.waiting = m.entries[count:], max(0, m.waiting-count)
	return dropped
}

func (s *scenario) save(m *modelled) {
	candidates := m.kept
	taken := s.IntN(len(m.entries) - m.waiting + 1)
	for _, entry := range m.entries[m.waiting:][:taken] {
		candidates, m.next = append(candidates, entry.Entry), entry.Seq+1
	}
	progress := storage.Progress{Next: m.next}
	if s.held++; s.IntN(3) == 0 {
		progress.Hold = []storage.Entry{held(int(s.held))}
	}
	odds := []int{1, 2, 30}[s.IntN(3)]
	m.kept = slices.DeleteFunc(append(candidates, progress.Hold...), func(storage.Entry) bool { return s.IntN(odds) != 0 })
	slices.SortFunc(m.kept, func(a, b storage.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, entry := range m.kept {
		progress.Keep = append(progress.Keep, entry.Seq)
	}
	m.save(progress, false)
	if m.waiting += taken; m.name.Kind == storage.Device {
		m.forget(m.waiting)
	}
}

func (s *scenario) shed(m *modelled) {
	var what storage.Shedding
	count := 0
	if s.IntN(2) == 0 {
		what.Before = s.now.Add(-time.Duration(s.IntN(8))*time.Hour - 30*time.Minute)
		for count < len(m.entries) && m.entries[count].at.Before(what.Before) {
			count++
		}
	} else {
		what.WaitingBytes, count = 1+s.Int64N(6000), m.waiting
		for left := what.WaitingBytes; left > 0 && count < len(m.entries); count++ {
			left -= int64(len(m.entries[count].Body))
		}
	}
	m.wantShed(what, m.forget(count))
}

func (s *scenario) compare(m *modelled) {
	s.Helper()
	same := func(a, b storage.Entry) bool { return a.Seq == b.Seq && a.Tag == b.Tag && bytes.Equal(a.Body, b.Body) }
	var from uint64
	var want []*timed
	delivered := -m.size(m.waiting)
	for i := range m.entries {
		if entry := &m.entries[i]; !slices.ContainsFunc(m.kept, func(kept storage.Entry) bool { return kept.Seq == entry.Seq }) {
			want, delivered = append(want, entry), delivered+int64(len(entry.Body))
		}
	}
	if skip := s.IntN(len(want) + 1); skip < len(want) && want[skip].Seq != 0 {
		from, want = want[skip].Seq, want[skip:]
	}
	got := m.mailbox.entries(from, 50+s.IntN(300), 2000+s.IntN(20_000))
	if !slices.EqualFunc(want, got, func(entry *timed, got storage.Entry) bool {
		entry.Seq = cmp.Or(entry.Seq, got.Seq)
		return same(entry.Entry, got)
	}) {
		s.Fatalf("kind %d: Read gave %d entries, which are not the %d expected", m.name.Kind, len(got), len(want))
	}
	if s.IntN(4) != 0 { // a Load may refresh what a Store remembers, and so hide a fault
		return
	}
	if loaded := m.load(0); loaded.Next != m.next || !slices.EqualFunc(loaded.Kept, m.kept, same) {
		s.Fatalf("kind %d: loaded Next %d and %d in flight, want %d and %d", m.name.Kind, loaded.Next, len(loaded.Kept), m.next, len(m.kept))
	}
	if u, _ := m.usage(); u.Waiting != len(m.entries)-m.waiting || u.WaitingBytes != m.size(m.waiting) || u.DeliveredBytes != delivered {
		s.Fatalf("got %+v, want %d waiting with %d bytes, and %d bytes delivered", u, len(m.entries)-m.waiting, m.size(m.waiting), delivered)
	}
}

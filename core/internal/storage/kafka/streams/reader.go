package streams

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// A window holds what the engine reads ahead and what it has yet to save.
	windowWeight = 8 << 20
	// windowPages stay whatever they weigh, for the sake of huge messages.
	windowPages = 3
	// allWeight bounds all windows that are not in use.
	allWeight = 128 << 20
	idleTime  = time.Minute
)

// reader is what this node remembers of a stream that it reads. All of it can
// be had again from storage.
type reader struct {
	gate gate
	// known says that floor and saved have been loaded. While epoch is the
	// highest, nobody else changes saved.
	known  bool
	epoch  uint64
	floor  place
	saved  bookmark
	window window
	// rereading is where the last Read ended, if that was among delivered entries.
	// The window stays there, or each Read would have to start from the floor.
	rereading uint64

	// These belong to the lock of readers.
	users, weight int
	lastUsed      time.Time
}

func (r *reader) forget() { r.known, r.window = false, window{} }

func (s *Store) refresh(ctx context.Context, id storage.MailboxID, r *reader) (err error) {
	r.floor, r.saved, err = s.loadPlaces(ctx, id)
	r.known = err == nil
	return err
}

// window is all fresh entries from one Seq up to a place.
type window struct {
	from   uint64
	pages  []page
	to     place
	weight int
}

func (w *window) covers(from, to uint64) bool { return w.from > 0 && w.from <= from && to <= w.to.seq }

func (w *window) add(p page) int {
	w.pages, w.weight = append(w.pages, p), w.weight+p.weight
	return len(p.entries)
}

// dropBefore lets go of the pages before a Seq, but keeps a few if they weigh no more than most.
func (w *window) dropBefore(seq uint64, most, fewest int) {
	for len(w.pages) > fewest && w.weight > most {
		entries := w.pages[0].entries
		end := entries[len(entries)-1].Seq + 1
		if end > seq {
			return
		}
		w.from, w.weight = end, w.weight-w.pages[0].weight
		w.pages[0], w.pages = page{}, w.pages[1:]
	}
}

// readers has one reader for each stream in use.
type readers struct {
	mu        sync.Mutex
	all       map[storage.MailboxID]*reader
	weight    int
	lastEvict time.Time
}

// withReader lends use a stream's reader, to one caller at a time.
func (s *Store) withReader(ctx context.Context, id storage.MailboxID, use func(*reader) error) error {
	rs := &s.readers
	rs.mu.Lock()
	r := rs.all[id]
	if r == nil {
		r = &reader{gate: newGate()}
		rs.all[id] = r
	}
	r.users++
	rs.mu.Unlock()

	err := r.gate.pass(ctx, func() error { return use(r) })

	rs.mu.Lock()
	if r.users--; r.users == 0 {
		rs.weight, r.weight = rs.weight+r.window.weight-r.weight, r.window.weight
	}
	r.lastUsed = time.Now()
	rs.mu.Unlock()
	rs.evict()
	return err
}

// evict forgets the readers that are idle, and the longest unused ones while all weigh too much.
func (rs *readers) evict() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	now := time.Now()
	if rs.weight <= allWeight && now.Sub(rs.lastEvict) < idleTime {
		return
	}
	rs.lastEvict = now
	byAge := func(a, b storage.MailboxID) int { return rs.all[a].lastUsed.Compare(rs.all[b].lastUsed) }
	for _, id := range slices.SortedFunc(maps.Keys(rs.all), byAge) {
		if r := rs.all[id]; r.users == 0 && (now.Sub(r.lastUsed) >= idleTime || r.weight > 0 && rs.weight > allWeight*3/4) {
			rs.weight -= r.weight
			delete(rs.all, id)
		}
	}
}

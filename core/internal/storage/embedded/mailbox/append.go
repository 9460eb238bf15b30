package mailbox

import (
	"context"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// Append implements storage.Store. It reads the database only to learn the
// sizes of stored entries that Capacity.Bytes pushes out.
func (s *Store) Append(ctx context.Context, partition int, now time.Time, additions []storage.Addition) error {
	if err := s.db.Err(ctx); err != nil {
		return err
	}
	at := now.UnixNano()
	for i := range additions {
		if err := s.add(ctx, partition, at, &additions[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) add(ctx context.Context, partition int, at int64, a *storage.Addition) error {
	st := s.stripe(a.Mailbox.ID)
	shared := leastShared
	if len(a.Series) > 0 {
		if st.addSeries(partition, at, a) {
			return nil
		}
		a.Unroll()
		shared = leastSeriesShared
	}
	var loaded window
	for {
		st.Lock()
		b := st.box(a.Mailbox.ID)
		fresh := b.unseen(partition, a.Entries)
		a.Start, a.End, a.Dropped, a.Epoch = b.end.seq, b.end.seq, 0, st.epochs[a.Mailbox.ID]
		if len(fresh) == 0 {
			st.Unlock()
			return nil
		}
		if loaded.offsets != nil && loaded.life == b.life {
			b.window = loaded
		}
		size, largest := measureBodies(fresh)
		// floor is the lowest offset that may go on waiting.
		var floor int64
		if a.Capacity.Bytes > 0 {
			floor = b.end.offset + size - a.Capacity.Bytes
		}
		if _, known := b.window.reaching(floor); known || floor <= b.head.known.offset || floor > b.loose().offset {
			st.touch(a.Mailbox, b)
			b.push(partition, at, fresh, size)
			a.End, a.Dropped = b.end.seq, b.limit(a.Capacity.Entries, floor)
			if largest >= shared {
				b.shareable = b.end.seq - 1
			}
			if len(fresh) >= leastPacked && b.held() >= leastBacklog && b.packable() {
				b.packRecent()
			}
			st.Unlock()
			return nil
		}

		v, err := s.view(ctx, a.Mailbox.ID, b)
		st.Unlock()
		if err != nil {
			return err
		}
		loaded, err = v.loadWindow(floor)
		v.close()
		if err != nil {
			return err
		}
	}
}

func measureBodies(entries []storage.Entry) (size int64, largest int) {
	for i := range entries {
		size += int64(len(entries[i].Body))
		largest = max(largest, len(entries[i].Body))
	}
	return size, largest
}

// unseen returns the entries that are beyond the partition's mark.
func (b *box) unseen(partition int, entries []storage.Entry) []storage.Entry {
	for _, m := range b.marks {
		for m.partition == partition && len(entries) > 0 && entries[0].Position <= m.position {
			entries = entries[1:]
		}
	}
	return entries
}

func (b *box) mark(partition int) *mark {
	index := slices.IndexFunc(b.marks, func(m mark) bool { return m.partition == partition })
	if index < 0 {
		index, b.marks = len(b.marks), append(b.marks, mark{partition: partition})
	}
	return &b.marks[index]
}

// begun returns the point of an entry that is added at a time, and tells the cursors
// that wait there.
func (b *box) begun(at int64) point {
	start := point{b.end.seq, b.end.offset, at}
	if b.first.seq == start.seq {
		b.first.known = start
	}
	if b.head.seq == start.seq {
		b.head.known = start
	}
	return start
}

func (b *box) push(partition int, at int64, entries []storage.Entry, size int64) {
	b.mark(partition).position = entries[len(entries)-1].Position
	start := b.begun(at)
	for i := range entries {
		entries[i].Seq = start.seq + uint64(i)
	}
	b.recent.push(run{start, entries})
	b.end = point{seq: start.seq + uint64(len(entries)), offset: start.offset + size}
}

// limit drops the waiting entries that are too many or start below floor, but
// not the newest. A Stream loses its delivered ones with them.
func (b *box) limit(most int, floor int64) (dropped int) {
	var keep uint64
	switch {
	case floor <= b.head.known.offset:
	case floor > b.loose().offset:
		keep = b.recent.reaching(floor)
	default:
		keep, _ = b.window.reaching(floor)
	}
	if most > 0 && b.end.seq > uint64(most) {
		keep = max(keep, b.end.seq-uint64(most))
	}
	if keep = min(keep, b.end.seq-1); keep <= b.head.seq {
		return 0
	}
	return b.forget(keep)
}

// window holds the offsets of the stored entries that a full mailbox drops next.
type window struct {
	life uint64
	// first is the first waiting Seq whose offset is at least floor.
	floor   int64
	first   uint64
	offsets []int64
}

// reaching returns the first waiting Seq whose offset is at least floor, or one
// that no longer waits, if the window can tell.
func (w *window) reaching(floor int64) (seq uint64, known bool) {
	index, _ := slices.BinarySearch(w.offsets, floor)
	return w.first + uint64(index), floor >= w.floor && index < len(w.offsets)
}

func (v *view) loadWindow(floor int64) (window, error) {
	const most = 1024
	w := window{life: v.life, floor: floor}
	note := func(p point) {
		if p.offset >= floor {
			if w.offsets == nil {
				w.first = p.seq
			}
			w.offsets = append(w.offsets, p.offset)
		}
	}
	more := true
	err := v.walk(v.head.seq, func(r *record) bool {
		note(r.point)
		more = len(w.offsets) < most && (w.offsets == nil || r.offset < floor+4*chunkSize)
		return more
	})
	if more {
		note(v.loose)
	}
	return w, err
}

package mailbox

import (
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// A mailbox that holds this much is likely to have its next entries stored, and
	// they are packed. That pays sooner for a Series, which is then never unrolled.
	leastBacklog, leastSeriesBacklog = 4 << 20, chunkSize
	// leastPacked keeps a wide fan-out from starting a chunk for each mailbox.
	leastPacked = 512
	// leastSeriesShared is leastShared for a Series, which few mailboxes get.
	leastSeriesShared = 8 << 10
)

// held returns at least the bytes of the entries from first on.
func (b *box) held() int64 { return b.end.offset - b.first.known.offset }

// packable reports whether no entry in memory has a body that is better shared.
func (b *box) packable() bool { return b.shareable < b.loose().seq }

// packRecent leaves no entry in recent.
func (b *box) packRecent() {
	if b.packer == nil {
		b.packer = &packer{}
	}
	for _, r := range b.recent.live() {
		at := r.point
		for i := range r.entries {
			b.packer.add(&at, r.entries[i].Tag, r.entries[i].Body, b.flushing)
		}
	}
	b.recent.dropBefore(b.end)
}

// addSeries packs an Addition's Series, and reports false if they must be unrolled instead.
func (st *stripe) addSeries(partition int, at int64, a *storage.Addition) bool {
	st.Lock()
	defer st.Unlock()
	b := st.box(a.Mailbox.ID)
	large := func(s storage.Series) bool { return len(s.First.Body) >= leastSeriesShared }
	if a.Capacity != (storage.Capacity{}) || b.held() < leastSeriesBacklog || !b.packable() || slices.ContainsFunc(a.Series, large) ||
		len(b.unseen(partition, []storage.Entry{a.Series[0].First})) == 0 {
		return false
	}
	st.touch(a.Mailbox, b)
	b.packRecent()
	end, mark := b.begun(at), b.mark(partition)
	for i := range a.Series {
		s, first := &a.Series[i], end.seq
		b.packer.addSeries(&end, s, b.flushing)
		mark.position = s.First.Position + (end.seq - 1 - first)
	}
	b.end = point{seq: end.seq, offset: end.offset}
	a.Start, a.End, a.Dropped, a.Epoch = end.seq, end.seq, 0, st.epochs[a.Mailbox.ID]
	return true
}

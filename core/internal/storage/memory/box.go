package memory

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// box is one mailbox.
type box struct {
	kind storage.Kind
	// entries are the delivered ones of a Stream, and then the waiting ones.
	entries []entry
	kept    []storage.Entry
	marks   map[int]uint64

	end, next, epoch uint64
	state            []byte
}

type entry struct {
	storage.Entry
	at time.Time
}

func newBox(kind storage.Kind) *box { return &box{kind: kind, end: 1, marks: map[int]uint64{}} }

// find returns the index of the first entry at or after seq.
func (b *box) find(seq uint64) (int, bool) {
	return slices.BinarySearchFunc(b.entries, seq, func(e entry, seq uint64) int { return cmp.Compare(e.Seq, seq) })
}

func findSeq(entries []storage.Entry, seq uint64) int {
	return slices.IndexFunc(entries, func(e storage.Entry) bool { return e.Seq == seq })
}

func (b *box) add(partition int, now time.Time, a *storage.Addition) {
	a.Start, a.Epoch, a.Dropped = b.end, b.epoch, 0
	for i := range a.Entries {
		if e := &a.Entries[i]; e.Position > b.marks[partition] {
			e.Seq, b.marks[partition] = b.end, e.Position
			b.entries = append(b.entries, entry{*e, now})
			b.end++
		}
	}
	a.End = b.end
	if most := a.Capacity; most != (storage.Capacity{}) {
		u := b.usage()
		for u.Waiting > 1 && (most.Entries > 0 && u.Waiting > most.Entries || most.Bytes > 0 && u.WaitingBytes > most.Bytes) {
			u.Waiting, u.WaitingBytes = u.Waiting-1, u.WaitingBytes-int64(len(b.entries[0].Body))
			b.entries = b.entries[1:]
			a.Dropped++
		}
	}
}

// save is given what was in flight before the call that p is part of. A repeated
// call thus restores what its earlier Progresses end again.
func (b *box) save(p *storage.Progress, before []storage.Entry) {
	if p.Fenced = p.Epoch < b.epoch; p.Fenced {
		return
	}
	next, atHand := max(b.next, p.Next), slices.Concat(b.kept, p.Hold, before)
	var kept []storage.Entry
	for _, seq := range p.Keep {
		if i := findSeq(atHand, seq); i >= 0 {
			kept = append(kept, atHand[i])
		} else if i, found := b.find(seq); found && b.next <= seq && seq < next {
			kept = append(kept, b.entries[i].Entry)
		}
	}
	b.kept, b.next, b.state = kept, next, p.State
	if b.kind == storage.Device {
		taken, _ := b.find(next)
		b.entries = b.entries[taken:]
	}
}

func (b *box) read(from uint64, maxEntries, maxBytes int) (entries []storage.Entry, next uint64) {
	first, _ := b.find(from)
	for _, e := range b.entries[first:] {
		if len(entries) >= maxEntries || maxBytes <= 0 {
			return entries, e.Seq
		}
		if b.inFlight(e) {
			continue
		}
		e.Position = 0
		entries, maxBytes = append(entries, e.Entry), maxBytes-len(e.Body)
	}
	return entries, b.end
}

func (b *box) inFlight(e entry) bool { return e.Seq < b.next && findSeq(b.kept, e.Seq) >= 0 }

func (b *box) usage() (u storage.Usage) {
	for _, e := range b.entries {
		switch {
		case b.inFlight(e):
			continue
		case e.Seq < b.next:
			u.DeliveredBytes += int64(len(e.Body))
		default:
			u.Waiting, u.WaitingBytes = u.Waiting+1, u.WaitingBytes+int64(len(e.Body))
		}
		if u.Oldest.IsZero() {
			u.Oldest = e.at
		}
	}
	return u
}

func (b *box) shed(what storage.Shedding) (dropped int) {
	for ; len(b.entries) > 0; b.entries = b.entries[1:] {
		e := b.entries[0]
		waiting := e.Seq >= b.next
		if !e.at.Before(what.Before) && what.WaitingBytes <= 0 && (waiting || what.DeliveredBytes <= 0) {
			break
		}
		if waiting {
			what.WaitingBytes -= int64(len(e.Body))
			dropped++
		} else if !b.inFlight(e) {
			what.DeliveredBytes -= int64(len(e.Body))
		}
	}
	return dropped
}

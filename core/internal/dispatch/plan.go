package dispatch

import (
	"iter"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

// Plan is what to do with a stretch of a partition: make the Additions, call
// Confirm, then hand each Delivery to its destination's shard. It is valid
// until the next Plan is made; the entries of its Deliveries stay valid.
type Plan struct {
	Additions  []storage.Addition
	Deliveries []Delivery
	// Sinks names those whom the last so many Additions are for.
	Sinks []string
	// Weight is roughly the memory that its entries take beside their messages.
	Weight int
	// Last is the Position of its last message.
	Last uint64
	// Unreadable describes the records that had to be passed over.
	Unreadable []error
}

// Delivery is all that one Plan has for one destination.
type Delivery struct {
	To *Destination
	// Transient are the messages that do not go through a mailbox.
	Transient []storage.Entry
	// Stored are those that were added to it.
	Stored Added
	// Epoch is that of the mailbox's reader, as the Store has it.
	Epoch uint64
}

// Added tells a mailbox's reader that it now ends at End, and that Entries are
// all that it has from Start.
type Added struct {
	Start, End uint64
	Entries    []storage.Entry
	// Shed says that waiting entries were dropped, so what the reader has read
	// ahead may be gone.
	Shed bool
}

// Reset undoes what a failed attempt left in the Additions. The Store may have
// kept their entries, so those are copied and not changed.
func (p *Plan) Reset() {
	for i := range p.Additions {
		a := &p.Additions[i]
		*a = storage.Addition{Mailbox: a.Mailbox, Capacity: a.Capacity, Entries: slices.Clone(a.Entries), Series: a.Series}
		for j := range a.Entries {
			a.Entries[j].Seq = 0
		}
	}
}

// Owners names the session, group or sink that each of the Additions is for.
func (p *Plan) Owners() (names []string) {
	for i := range p.Deliveries {
		if d := &p.Deliveries[i]; len(d.Stored.Entries) > 0 {
			names = append(names, d.To.Name)
		}
	}
	return append(names, p.Sinks...)
}

// Confirm takes over the results of the Additions, and calls dropped for each
// mailbox that overflowed.
func (p *Plan) Confirm(dropped func(d *Destination, count int)) {
	additions := p.Additions
	for i := range p.Deliveries {
		d := &p.Deliveries[i]
		if len(d.Stored.Entries) == 0 {
			continue
		}
		a := &additions[0]
		additions = additions[1:]
		fresh := a.Entries
		for len(fresh) > 0 && fresh[0].Seq == 0 {
			fresh = fresh[1:]
		}
		d.Stored, d.Epoch = Added{Start: a.Start, End: a.End, Entries: fresh}, a.Epoch
		if a.Dropped > 0 {
			d.Stored = Added{Start: a.End, End: a.End, Shed: true}
			dropped(d.To, a.Dropped)
		}
	}
}

// InOrder yields the Delivery in log order, as pairs of what was stored and the
// transient messages that follow it. Either part of a pair may be empty.
func (d *Delivery) InOrder() iter.Seq2[Added, []storage.Entry] {
	return func(yield func(Added, []storage.Entry) bool) {
		stored, transient := d.Stored, d.Transient
		for len(stored.Entries) > 0 && len(transient) > 0 {
			before := countBefore(stored.Entries, transient[0].Position)
			if before == len(stored.Entries) {
				break
			}
			next := stored.Entries[before]
			between := countBefore(transient, next.Position)
			if !yield(Added{Start: stored.Start, End: next.Seq, Entries: stored.Entries[:before]}, transient[:between]) {
				return
			}
			stored.Start, stored.Entries, transient = next.Seq, stored.Entries[before:], transient[between:]
		}
		yield(stored, transient)
	}
}

func countBefore(entries []storage.Entry, position uint64) int {
	if i := slices.IndexFunc(entries, func(e storage.Entry) bool { return e.Position > position }); i >= 0 {
		return i
	}
	return len(entries)
}

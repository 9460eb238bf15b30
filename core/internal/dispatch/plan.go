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

// planner groups copies by destination with a counting sort, so that a Plan's
// entries take one allocation.
type planner struct {
	capacity storage.Capacity
	plan     Plan
	slots    map[*Destination]int32
	// counts has two lanes a destination: transient, then stored.
	counts  []int32
	sources []source
	runs    []run
	copies  []planned
}

type source struct {
	position uint64
	body     []byte
}

// run is messages in a row that go the same ways. Its sources and its copies
// follow those of the run before it.
type run struct {
	sources, copies int32
	// weight is that of each message.
	weight int
	// storable says that they have QoS 1 or 2.
	storable bool
}

// planned is one way that each message of a run goes.
type planned struct {
	lane int32
	tag  Tag
}

// add plans a message. again says that hits are those of the one before it.
func (p *planner) add(position uint64, qos byte, body []byte, hits []Hit, again bool) {
	if len(hits) == 0 {
		return
	}
	if !again || len(p.runs) == 0 || p.runs[len(p.runs)-1].storable != (qos > 0) {
		p.startRun(qos > 0, hits)
	}
	r := &p.runs[len(p.runs)-1]
	r.sources++
	p.sources = append(p.sources, source{position, body})
	p.plan.Last = position
	p.plan.Weight += r.weight
}

func (p *planner) startRun(storable bool, hits []Hit) {
	r := run{copies: int32(len(hits)), storable: storable}
	for _, hit := range hits {
		lane := 2 * p.slot(hit.To)
		if hit.To.Stored && storable && hit.Tag.QoS() > 0 {
			lane++
		}
		r.weight += entryWeight + len(hit.Tag)
		p.copies = append(p.copies, planned{lane, hit.Tag})
	}
	p.runs = append(p.runs, r)
}

// each calls visit for every way of every run, in log order.
func (p *planner) each(visit func(planned, []source)) {
	sources, copies := p.sources, p.copies
	for _, r := range p.runs {
		for _, c := range copies[:r.copies] {
			visit(c, sources[:r.sources])
		}
		sources, copies = sources[r.sources:], copies[r.copies:]
	}
}

func (p *planner) slot(d *Destination) int32 {
	// In a fan-in or a fan-out, the next destination is easy to guess.
	if n := len(p.copies); n > 0 {
		guess := p.copies[n-1].lane/2 + 1
		if int(guess) == len(p.plan.Deliveries) {
			guess = 0
		}
		if p.plan.Deliveries[guess].To == d {
			return guess
		}
	}
	slot, ok := p.slots[d]
	if !ok {
		slot = int32(len(p.plan.Deliveries))
		p.slots[d] = slot
		p.plan.Deliveries = append(p.plan.Deliveries, Delivery{To: d})
		p.counts = append(p.counts, 0, 0)
	}
	return slot
}

func (p *planner) finish() *Plan {
	total := 0
	p.each(func(c planned, sources []source) {
		p.counts[c.lane] += int32(len(sources))
		total += len(sources)
	})
	entries := make([]storage.Entry, total)
	var end int32
	lane := func(i int) []storage.Entry {
		start := end
		end += p.counts[i]
		p.counts[i] = start // from here on, where the lane's next entry goes
		return entries[start:end:end]
	}
	for i := range p.plan.Deliveries {
		d := &p.plan.Deliveries[i]
		d.Transient, d.Stored.Entries = lane(2*i), lane(2*i+1)
		if len(d.Stored.Entries) > 0 {
			addition := storage.Addition{Mailbox: d.To.Mailbox, Entries: d.Stored.Entries}
			if d.To.Mailbox.Kind == storage.Device {
				addition.Capacity = p.capacity
			}
			p.plan.Additions = append(p.plan.Additions, addition)
		}
	}
	p.each(func(c planned, sources []source) {
		into := entries[p.counts[c.lane]:][:len(sources)]
		for i := range sources {
			e := &into[i]
			e.Position, e.Tag, e.Body = sources[i].position, string(c.tag), sources[i].body
		}
		p.counts[c.lane] += int32(len(sources))
	})
	return &p.plan
}

func (p *planner) reset() {
	for i := range p.plan.Deliveries {
		delete(p.slots, p.plan.Deliveries[i].To)
	}
	clear(p.plan.Deliveries)
	clear(p.plan.Additions)
	clear(p.sources)
	p.plan = Plan{Additions: p.plan.Additions[:0], Deliveries: p.plan.Deliveries[:0], Sinks: p.plan.Sinks[:0]}
	p.counts, p.sources, p.runs, p.copies = p.counts[:0], p.sources[:0], p.runs[:0], p.copies[:0]
}

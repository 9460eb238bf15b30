package dispatch

import "github.com/weirmq/weir/core/internal/storage"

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

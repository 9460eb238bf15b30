package engine

import (
	"sync"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/message"
)

const (
	// maxInTransit is the bytes of unlogged messages between shards at which all
	// of them stop reading, until the receivers have caught up.
	maxInTransit = 16 << 20
	offerCost    = 64
)

// parcel is what one turn of a shard has for another, or for itself.
type parcel struct {
	offers []offer
	// bodies holds the small messages, which the receiver only borrows.
	bodies []byte
	// latest is the shard's count of broadcasts at the last offer.
	latest uint64
	size   int64
	notes  []group.Note
	loans  []group.Loan
}

type offer struct {
	hit  dispatch.Hit
	body []byte
}

var parcels = sync.Pool{New: func() any { return new(parcel) }}

func (s *shard) outbox(to int32) *parcel {
	if s.outboxes[to] == nil {
		s.outboxes[to] = parcels.Get().(*parcel)
	}
	return s.outboxes[to]
}

// Broadcast implements session.Host.
func (s *shard) Broadcast(msg *message.Message) (copies int) {
	hits := s.matcher.Match(msg, dispatch.Unlogged, 0)
	if traces := s.engine.node.Traces; traces.On() {
		dispatch.TraceHits(traces, msg, hits)
	}
	if len(hits) > 1 && len(msg.Payload) >= message.Large {
		msg.Own() // so that their sockets share it
	}
	s.broadcasts++
	for _, hit := range hits {
		if hit.To.Shard == s.index {
			s.offer(hit, msg)
		} else {
			s.outbox(hit.To.Shard).add(hit, msg, s.broadcasts)
		}
	}
	return len(hits)
}

func (p *parcel) add(hit dispatch.Hit, msg *message.Message, broadcast uint64) {
	var body []byte // nil for a further copy of the message before
	switch {
	case broadcast == p.latest:
	case len(msg.Payload) >= message.Large:
		body = msg.Own()
	default:
		start := len(p.bodies)
		p.bodies = msg.Append(p.bodies)
		body = p.bodies[start:]
	}
	p.offers, p.latest = append(p.offers, offer{hit, body}), broadcast
	p.size += int64(len(body)) + offerCost
}

func (s *shard) offer(hit dispatch.Hit, msg *message.Message) {
	if hit.To.Shared {
		s.groups.Offer(hit.To, msg)
	} else {
		s.hub.Offer(hit.To, msg, hit.Tag)
	}
}

// Tell implements session.Host.
func (s *shard) Tell(note group.Note) {
	if s.remote != nil {
		s.remote.tell(note)
		return
	}
	p := s.outbox(note.Group.Shard)
	p.notes = append(p.notes, note)
}

// Lend implements group.Host.
func (s *shard) Lend(loan group.Loan) {
	if loan.Seat.Node != s.engine.node.Self {
		s.remote.lend(loan)
		return
	}
	p := s.outbox(loan.Seat.Shard)
	p.loans = append(p.loans, loan)
}

func (s *shard) postOutboxes() {
	for i, p := range s.outboxes {
		if p == nil || i == int(s.index) {
			continue
		}
		s.outboxes[i] = nil
		to := s.engine.shards[i]
		s.engine.inTransit.Add(p.size)
		to.loop.Post(func() {
			s.engine.inTransit.Add(-p.size)
			to.unpack(p)
		})
	}
}

func (s *shard) unpackOwn() {
	if p := s.outboxes[s.index]; p != nil {
		s.outboxes[s.index] = nil
		s.unpack(p)
	}
}

func (s *shard) unpack(p *parcel) {
	for _, note := range p.notes {
		s.groups.Note(note)
	}
	for _, loan := range p.loans {
		s.hub.Borrow(loan)
	}
	var msg message.Message
	for _, o := range p.offers {
		if o.body != nil {
			_ = msg.Parse(o.body) // it was encoded a moment ago
			if len(msg.Payload) < message.Large {
				msg.Body = nil
			}
		}
		s.offer(o.hit, &msg)
	}
	clear(p.offers)
	*p = parcel{offers: p.offers[:0], bodies: p.bodies[:0], notes: flow.Emptied(p.notes), loans: flow.Emptied(p.loans)}
	parcels.Put(p)
}

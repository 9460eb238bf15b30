package session

import (
	"bytes"
	"maps"
	"slices"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// maxFormerSeats bounds the seats that a session keeps beyond its subscriptions.
const maxFormerSeats = 64

// seat is a connection's place in a shared group.
type seat struct {
	conn  *Conn
	group *dispatch.Destination
	id    group.Seat
	tag   dispatch.Tag
	// taken is the last QoS 2 loan that became this session's own.
	taken uint64
	// loans counts the unsettled ones. After an unsubscribe the seat is leaving,
	// and stays until they are delivered (MQTT-3.10.4-3).
	loans int
	// heard says that the group has answered the last Join.
	heard, leaving, gone bool
	// A parting seat takes no loans, and is answered once the group has saved that it has none.
	parting bool
}

// lent says that a message is a group's. The zero value says that it is not.
type lent struct {
	seat   *seat
	number uint64
}

func (l lent) take() {
	if l.seat != nil {
		l.seat.taken = l.number
	}
}

func (s *seat) note(kind group.NoteKind, loan uint64) group.Note {
	return group.Note{Group: s.group, Seat: s.id, Kind: kind, Loan: loan}
}

// seatIn returns c's seat in a group, or nil if it has none now.
func (c *Conn) seatIn(of *dispatch.Destination) *seat {
	if s := c.out.seats[of.Mailbox.ID]; s != nil && !s.gone {
		return s
	}
	return nil
}

func (o *outbound) putSeat(of storage.MailboxID, s *seat) {
	if o.seats == nil {
		o.seats = map[storage.MailboxID]*seat{}
	}
	o.seats[of] = s
}

// takeSeat joins a group, or changes the terms.
func (c *Conn) takeSeat(to *dispatch.Destination, tag dispatch.Tag) {
	var taken uint64
	if s := c.out.seats[to.Mailbox.ID]; s != nil {
		if taken = s.taken; s.leaving && !s.gone { // only a Leave frees the loans that it has passed over
			c.leave(s)
		}
	}
	c.join(to, tag, taken, false)
}

// joinStored joins the groups of new subscriptions once those are durable. A crash
// could otherwise leave QoS 2 loans with a session that never became a member.
func (c *Conn) joinStored(filters []string) {
	for _, filter := range filters {
		if at, exists := c.session.findRoute(filter); exists && c.session.shares(c.session.routes[at]) {
			c.takeSeat(c.session.routes[at].To, c.session.routes[at].Tag)
		}
	}
}

func (c *Conn) join(to *dispatch.Destination, tag dispatch.Tag, taken uint64, parting bool) {
	h, o := c.hub, &c.out
	s := c.seatIn(to)
	if s == nil {
		h.lastSeat++
		s = &seat{conn: c, group: to, id: group.Seat{Node: h.node.Self, Shard: h.shard, Number: h.lastSeat}, taken: taken}
		o.putSeat(to.Mailbox.ID, s)
		h.seats[s.id.Number] = s
	}
	s.tag, s.heard, s.parting = tag, false, parting
	join := s.note(group.Join, s.taken)
	join.Terms = &group.Terms{
		ClientID: c.clientID, Session: c.session.self.Mailbox.ID, Persistent: c.session.persistent(), Epoch: c.session.epoch,
		QoS: tag.QoS(), Window: uint16(min(o.quota, group.MaxWindow)),
	}
	if parting {
		join.Terms.Window = 0
	}
	c.tellOnceSaved(join)
}

// afterParting calls then once the groups among filters know for good which of their
// QoS 2 loans c has taken. A lead that moves or dies loses a Leave, and only a member
// can tell the next.
func (c *Conn) afterParting(filters []string, then func()) {
	parting := false
	for _, filter := range filters {
		at, exists := c.session.findRoute(filter)
		if !exists || c.hub.cluster == nil {
			continue
		}
		if s := c.seatIn(c.session.routes[at].To); s != nil && (s.tag.QoS() == 2 || s.taken > 0) {
			c.leave(s)
			c.join(s.group, s.tag, s.taken, true)
			parting = true
		}
	}
	if parting {
		c.out.subscribing = &subscribing{answer: then}
	} else {
		then()
	}
}

// tellOnceSaved sends a note that names the last loan taken, which the group will
// then forget. So it waits until that loan is durable.
func (c *Conn) tellOnceSaved(note group.Note) {
	if c.out.staged.Len() == 0 {
		c.hub.host.Tell(note)
	} else {
		c.stage(outgoing{note: &note})
	}
}

func (c *Conn) seated() bool {
	for _, s := range c.out.seats {
		if !s.heard && !s.leaving && !s.gone {
			return false
		}
	}
	return true
}

func (c *Conn) giveUpSeat(of *dispatch.Destination) {
	if s := c.seatIn(of); s != nil {
		s.leaving = true
		c.tellOnceSaved(s.note(group.Pause, 0))
		if s.loans == 0 {
			c.leave(s)
		}
	}
}

// leave ends a seat. Its loans that are still queued are the group's again.
// In a cluster the Leave may be lost, so the session remembers what it has taken:
// were it to join again without saying so, the group would lend that anew.
func (c *Conn) leave(s *seat) {
	s.gone = true
	if s.taken == 0 || c.hub.cluster == nil || s.parting && s.heard {
		delete(c.out.seats, s.group.Mailbox.ID)
	}
	delete(c.hub.seats, s.id.Number)
	c.tellOnceSaved(s.note(group.Leave, s.taken))
	c.trimSeats()
}

// trimSeats forgets the former seats in the oldest groups, if there are too many.
func (c *Conn) trimSeats() {
	seats := c.out.seats
	if len(seats) == 0 || len(seats) <= len(c.session.routes)+maxFormerSeats {
		return
	}
	for _, id := range slices.SortedFunc(maps.Keys(seats), func(a, b storage.MailboxID) int { return bytes.Compare(a[:], b[:]) }) {
		if seats[id].gone && len(seats) > len(c.session.routes)+maxFormerSeats {
			delete(seats, id)
		}
	}
}

// leaveSeats returns what tells the groups of a closed connection. That must
// wait until the loans that it has taken are safely saved. Those that a damaged
// mailbox could not save were never sent, and are the group's again.
func (c *Conn) leaveSeats() func() {
	var (
		notes  []group.Note
		unsent []outgoing
	)
	for i := range c.out.staged.Len() {
		if out := c.out.staged.At(i); out.loan.seat != nil {
			unsent = append(unsent, *out)
		} else if out.note != nil && out.note.Kind == group.Leave {
			notes = append(notes, *out.note)
		}
	}
	for _, s := range c.out.seats {
		if !s.gone {
			delete(c.hub.seats, s.id.Number)
			notes = append(notes, s.note(group.Leave, s.taken))
		}
	}
	host, cursor := c.hub.host, c.out.cursor
	return func() {
		firstUnsaved := map[storage.MailboxID]uint64{}
		for _, out := range slices.Backward(unsent) {
			if !cursor.Secured(out.ticket) {
				firstUnsaved[out.loan.seat.group.Mailbox.ID] = out.loan.number
			}
		}
		for _, note := range notes {
			if first, ok := firstUnsaved[note.Group.Mailbox.ID]; ok {
				note.Loan = min(note.Loan, first-1)
			}
			host.Tell(note)
		}
	}
}

// Reseat joins anew the groups that have moved to another node, which knows
// nothing of the seats that they had.
func (h *Hub) Reseat(moved func(name string) bool) {
	for _, number := range slices.Sorted(maps.Keys(h.seats)) {
		if s := h.seats[number]; moved(s.group.Name) {
			if s.conn.leave(s); !s.leaving {
				s.conn.join(s.group, s.tag, s.taken, s.parting)
			}
		}
	}
}

// Borrow takes a message from a group. A loan to a seat that is gone is passed
// over: the group takes it back when it hears so.
func (h *Hub) Borrow(loan group.Loan) {
	s := h.seats[loan.Seat.Number]
	if s == nil {
		return
	}
	c := s.conn
	if loan.Number == group.Welcome {
		s.heard = true
		c.Wake()
		return
	}
	if s.leaving { // it may have been published after UNSUBACK (MQTT-3.10.4-2)
		return
	}
	var msg message.Message
	if !c.parse(&msg, loan.Body) {
		return
	}
	s.loans++
	tag, from := s.tag.WithQoS(loan.QoS), lent{s, loan.Number}
	switch {
	case h.since(msg.Time) >= limits.BacklogAge(h.limits, s.group.Mailbox.Kind):
		c.skip(&msg, control.BacklogAge, from)
	case c.mayStartNow(loan.QoS):
		c.startStale(&msg, tag, 0, from)
	default: // the group's window bounds these
		c.push(queued{body: loan.Body, tag: tag, loan: from})
	}
}

func (c *Conn) settle(loan lent) {
	s := loan.seat
	if s == nil || s.gone {
		return
	}
	c.hub.host.Tell(s.note(group.Settle, loan.number))
	if s.loans--; s.leaving && s.loans == 0 {
		c.leave(s)
	}
}

package session

import (
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/control"
)

// seat is a connection's place in a shared group.
type seat struct {
	group *dispatch.Destination
	id    group.Seat
	tag   dispatch.Tag
	// taken is the last QoS 2 loan that became this session's own.
	taken uint64
	// loans counts the unsettled ones. After an unsubscribe the seat is leaving,
	// and stays until they are delivered (MQTT-3.10.4-3).
	loans   int
	leaving bool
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

func (c *Conn) takeSeat(route *dispatch.Route, taken uint64) {
	o := &c.out
	s := o.seats[route.To]
	if s == nil {
		c.hub.lastSeat++
		s = &seat{group: route.To, id: group.Seat{Session: &c.session.self, Number: c.hub.lastSeat}, taken: taken}
		if o.seats == nil {
			o.seats = map[*dispatch.Destination]*seat{}
		}
		o.seats[route.To] = s
	}
	s.tag, s.leaving = route.Tag, false
	note := s.note(group.Join, s.taken)
	note.QoS, note.Window = route.Tag.QoS(), uint16(min(o.quota, group.MaxWindow))
	c.hub.host.Tell(note)
}

func (c *Conn) giveUpSeat(of *dispatch.Destination) {
	if s := c.out.seats[of]; s != nil {
		s.leaving = true
		c.hub.host.Tell(s.note(group.Pause, 0))
		c.leaveIfDone(s)
	}
}

func (c *Conn) leaveIfDone(s *seat) {
	if s.leaving && s.loans == 0 {
		delete(c.out.seats, s.group)
		c.hub.host.Tell(s.note(group.Leave, s.taken))
	}
}

// leaveSeats returns what tells the groups of a closed connection. That must
// wait until the loans that it has taken are safely saved.
func (c *Conn) leaveSeats() func() {
	host, seats := c.hub.host, c.out.seats
	return func() {
		for _, s := range seats {
			host.Tell(s.note(group.Leave, s.taken))
		}
	}
}

// Borrow takes a message from a group. A loan to a seat that is gone is passed
// over: the group takes it back when it hears so.
func (h *Hub) Borrow(loan group.Loan) {
	c := loan.Seat.Session.Reader.(*Session).conn
	if c == nil {
		return
	}
	s := c.out.seats[loan.Group]
	if s == nil || s.id != loan.Seat {
		return
	}
	var msg message.Message
	if !c.parse(&msg, loan.Body) {
		return
	}
	s.loans++
	tag, from := s.tag.WithQoS(loan.QoS), lent{s, loan.Number}
	switch {
	case h.since(msg.Time) >= limits.BacklogAge(h.limits, loan.Group.Mailbox.Kind):
		c.skip(&msg, control.BacklogAge, from)
	case c.mayStartNow(loan.QoS):
		c.startStale(&msg, tag, 0, from)
	default: // the group's window bounds these
		c.push(queued{body: loan.Body, tag: tag, loan: from})
	}
}

func (c *Conn) settle(loan lent) {
	if s := loan.seat; s != nil {
		s.loans--
		c.hub.host.Tell(s.note(group.Settle, loan.number))
		c.leaveIfDone(s)
	}
}

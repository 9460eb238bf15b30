package session

import (
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/stream"
	"github.com/weirmq/weir/internal/control"
)

const (
	// maxFlightBytes bounds what no backlog limit may drop, and what a resume loads.
	maxFlightBytes = 8 << 20
	maxStagedBytes = 4 << 20
	stagedOverhead = 64
)

// outgoing is a PUBLISH whose packet ID is settled, a note to a group or, with
// neither a body nor a note, a PUBREL.
type outgoing struct {
	note   *group.Note
	body   []byte
	tag    dispatch.Tag
	ticket stream.Ticket
	// loan is set for a QoS 2 one, which is the session's own once ticket is secured.
	loan lent
	id   uint16
}

// startStale is start for a message that has waited, and that the client may
// have lost the permission for since.
func (c *Conn) startStale(msg *message.Message, tag dispatch.Tag, seq uint64, loan lent) {
	// A member that an authorizer denies loses its seat, and its loans with that.
	if loan.seat != nil && c.grant.MayReceive(msg.Topic) || c.mayStillReceive(msg.Topic) {
		c.start(msg, tag, seq, loan)
	} else {
		c.skip(msg, control.NotAuthorized, loan)
	}
}

// start begins a delivery for which there is room. seq is the message's place
// in the mailbox, or 0 if it is not from there.
//
// A persistent session's QoS 2 packet ID is durable before PUBLISH leaves, and
// so is the client's PUBREC before PUBREL leaves. After a crash the broker thus
// repeats the same step with the same ID, and the client sees it once.
func (c *Conn) start(msg *message.Message, tag dispatch.Tag, seq uint64, loan lent) {
	o := &c.out
	qos := min(msg.QoS, tag.QoS())
	if msg.Expired(c.hub.clock.Millis()) { // MQTT-3.3.2-5
		c.skip(msg, control.Expired, loan)
		return
	}
	if c.tooLarge(msg, tag) { // MQTT-3.1.2-25
		c.skip(msg, control.PacketTooLarge, loan)
		return
	}
	out := outgoing{tag: tag}
	if qos == 0 {
		c.settle(loan)
	} else {
		f := flight{seq: seq, loan: loan, awaits: codec.TypePuback}
		if qos == 2 {
			f.awaits = codec.TypePubrec
			loan.take()
		}
		// A QoS 1 loan stays the group's, to give to another member if need be.
		if o.cursor != nil && seq == 0 && (loan.seat == nil || qos == 2) {
			f.seq = c.holdInMailbox(msg, tag)
		}
		if f.seq != 0 {
			f.size = int32(len(msg.Body))
		}
		out.id = o.window.add(f)
		if o.cursor != nil && qos == 2 {
			out.ticket, out.loan = o.cursor.Secure(), loan
		}
	}
	if out.ticket == 0 && o.staged.Len() == 0 {
		c.chargeSend(c.write(msg, tag, out.id, false))
		return
	}
	if c.pace != nil {
		c.chargeSend(c.packetSize(msg, tag))
	}
	out.body = msg.Own()
	c.stage(out)
}

func (c *Conn) skip(msg *message.Message, cause control.Cause, loan lent) {
	c.hub.host.Drop(c.clientID, cause, msg.Topic, 1)
	c.settle(loan)
}

func (c *Conn) holdInMailbox(msg *message.Message, tag dispatch.Tag) uint64 {
	o := &c.out
	o.lastHeld++
	seq := storage.FirstHeld + o.lastHeld
	if o.held == nil {
		o.held = new([]storage.Entry)
	}
	*o.held = append(*o.held, storage.Entry{Seq: seq, Tag: string(tag), Body: msg.Own()})
	o.cursor.Touch()
	return seq
}

func (c *Conn) stage(out outgoing) {
	if c.out.staged == nil {
		c.out.staged = new(fifo.Queue[outgoing])
	}
	c.out.staged.Push(out)
	c.out.stagedBytes += len(out.body) + stagedOverhead
}

func (c *Conn) sendSecured() {
	o := &c.out
	for o.staged.Len() > 0 && o.cursor.Secured(o.staged.At(0).ticket) {
		out := o.staged.Pop()
		o.stagedBytes -= len(out.body) + stagedOverhead
		switch {
		case out.note != nil:
			c.hub.host.Tell(*out.note)
		case out.body == nil:
			c.sendAck(codec.TypePubrel, out.id, codec.Success)
		default:
			var msg message.Message
			_ = msg.Parse(out.body) // checked before it was staged
			c.write(&msg, out.tag, out.id, false)
		}
	}
}

// onAck takes a PUBACK, PUBREC or PUBCOMP. One for no flight is passed over,
// since a client may rightly repeat itself after a reconnect.
func (c *Conn) onAck(a *codec.Ack) {
	o := &c.out
	i := o.window.find(a.PacketID)
	if i < 0 {
		if a.Kind == codec.TypePubrec && !a.Reason.Failed() {
			c.sendAck(codec.TypePubrel, a.PacketID, codec.PacketIdentifierNotFound)
		}
		return
	}
	f := o.window.flights.At(i)
	switch {
	case a.Kind == codec.TypePubrec && !a.Reason.Failed() && f.awaits != codec.TypePuback:
		c.sendRelease(f)
	case a.Kind == f.awaits:
		c.finish(i)
	case a.Kind != codec.TypePubrec || f.awaits != codec.TypePubcomp:
		c.violation(a.Kind.String() + " for a message that awaits " + f.awaits.String())
	}
}

// sendRelease moves a QoS 2 flight on to its second half, which needs no message.
func (c *Conn) sendRelease(f *flight) {
	o := &c.out
	loan := f.loan
	o.window.markSent(f)
	o.window.resize(f, 0)
	f.awaits, f.seq, f.loan = codec.TypePubcomp, 0, lent{}
	if o.cursor == nil {
		c.sendAck(codec.TypePubrel, f.id, codec.Success)
	} else if o.stagedBytes < 2*maxStagedBytes || !c.isStaged(f.id) {
		c.stage(outgoing{id: f.id, ticket: o.cursor.Secure()})
	}
	c.settle(loan)
}

// isStaged bounds what a client that repeats PUBREC without end can pile up.
func (c *Conn) isStaged(id uint16) bool {
	for i := range c.out.staged.Len() {
		if out := c.out.staged.At(i); out.id == id && out.body == nil {
			return true
		}
	}
	return false
}

func (c *Conn) finish(i int) {
	o := &c.out
	f := o.window.flights.At(i)
	loan := f.loan
	o.window.markSent(f)
	o.window.resize(f, 0)
	o.window.flights.Discard(i)
	if o.cursor != nil {
		o.cursor.Touch() // Describe follows, and trims
	} else {
		o.window.flights.Trim()
	}
	if loan.seat != nil {
		c.settle(loan)
	}
}

// resendReleases repeats the PUBRELs of a resumed session (MQTT-4.4.0-1).
func (c *Conn) resendReleases() {
	for i := range c.out.window.flights.Len() {
		if f := c.out.window.flights.At(i); f.awaits == codec.TypePubcomp {
			c.sendAck(codec.TypePubrel, f.id, codec.Success)
		}
	}
}

// resendFlights repeats the PUBLISHes of a resumed session, within this
// connection's Receive Maximum. It reports whether all have gone.
func (c *Conn) resendFlights() bool {
	o := &c.out
	for o.resend.Len() > 0 {
		if !c.hasRoom(1) {
			return false
		}
		out := o.resend.Pop()
		i := o.window.find(out.id)
		if i < 0 || !o.window.flights.At(i).unsent {
			continue // the client has answered it meanwhile
		}
		var msg message.Message
		if !c.parseEntry(&msg, out.body, out.tag) {
			return false
		}
		switch {
		case !c.mayStillReceive(msg.Topic):
			c.abandon(i, &msg, control.NotAuthorized)
		case c.tooLarge(&msg, out.tag):
			c.abandon(i, &msg, control.PacketTooLarge)
		default:
			o.window.markSent(o.window.flights.At(i))
			o.window.resize(o.window.flights.At(i), len(out.body))
			c.chargeSend(c.write(&msg, out.tag, out.id, true))
		}
	}
	return true
}

// abandon ends a flight that cannot be sent again. The client may hold a QoS 2
// packet ID, so that is released.
func (c *Conn) abandon(i int, msg *message.Message, cause control.Cause) {
	c.hub.host.Drop(c.clientID, cause, msg.Topic, 1)
	if f := c.out.window.flights.At(i); f.awaits == codec.TypePubrec {
		c.sendRelease(f)
	} else {
		c.finish(i)
	}
}

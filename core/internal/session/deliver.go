package session

import (
	"fmt"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/stream"
	"github.com/weirmq/weir/internal/control"
)

// outbound is the state of what a client is sent. Its sources take their turn
// in this order: what was in flight when the last connection ended, retained
// messages, then queue and mailbox alternately.
type outbound struct {
	// The client's Maximum Packet Size, Receive Maximum and Topic Alias Maximum.
	maxPacket  int32
	quota      int32
	maxAliases uint16
	// readingRetained says that a page is on its way, and liveCredit how many live
	// messages may go before the next.
	readingRetained bool
	liveCredit      int32
	aliases         map[string]uint16

	window window
	// resend, staged and held are nil until they are needed: most clients never do.
	resend *fifo.Queue[outgoing]
	// queue has what is not in the mailbox and could not be sent at once.
	queue     fifo.Queue[queued]
	queueSize limits.Queue
	// cursor reads the mailbox of a persistent session.
	cursor *stream.Cursor
	// staged wait, in order, for a save that a QoS 2 step among them needs.
	staged      *fifo.Queue[outgoing]
	stagedBytes int
	// held are the flights that the next save must copy into the mailbox.
	held     *[]storage.Entry
	lastHeld uint64

	subscribing *subscribing
	replays     []*replay
	// replayOf finds them by filter, if there are more than a few.
	replayOf map[string]*replay

	// seats are by their group's ID. One that is gone may stay, for what it has taken.
	seats map[storage.MailboxID]*seat
}

type queued struct {
	body []byte
	tag  dispatch.Tag
	loan lent
}

// Deliver takes what a dispatcher has for a session.
func (h *Hub) Deliver(d *dispatch.Delivery) {
	s := d.To.Reader.(*Session)
	var msg message.Message
	for added, transient := range d.InOrder() {
		if c := s.conn; c != nil && (added.End > 0 || added.Shed) {
			c.out.cursor.Added(added)
			c.Wake()
		}
		for i := range transient {
			_ = msg.Parse(transient[i].Body) // the dispatcher has checked it
			s.offer(&msg, dispatch.Tag(transient[i].Tag))
		}
	}
}

// Offer takes a QoS 0 message that did not pass through the log.
func (h *Hub) Offer(to *dispatch.Destination, msg *message.Message, tag dispatch.Tag) {
	to.Reader.(*Session).offer(msg, tag)
}

func (s *Session) offer(msg *message.Message, tag dispatch.Tag) {
	c := s.conn
	switch {
	case s.ended:
	case c == nil:
		s.hub.host.Drop(s.self.Name, control.Offline, msg.Topic, 1)
	case c.mayStartNow(min(msg.QoS, tag.QoS())):
		c.start(msg, tag, 0, lent{})
	default:
		c.enqueue(msg, tag)
	}
}

// mayStartNow reports whether a message can go without overtaking any.
func (c *Conn) mayStartNow(qos byte) bool {
	o := &c.out
	return o.queue.Len() == 0 && o.resend.Len() == 0 && len(o.replays) == 0 &&
		c.phase == connected && o.subscribing == nil && c.hasRoom(qos)
}

// hasRoom reports whether a message may go now. If not, Wake follows when it may.
func (c *Conn) hasRoom(qos byte) bool {
	o := &c.out
	room := (qos == 0 || o.window.inFlight() < o.quota && o.window.bytes < maxFlightBytes) && o.stagedBytes < maxStagedBytes && !c.socket.Full()
	if room && c.pace != nil {
		if wait := c.pace.out.Wait(c.hub.clock.Elapsed()); wait > 0 {
			c.wakeOnceAllowed(wait)
			return false
		}
	}
	return room
}

// enqueue keeps a message in memory. Over the limit QoS 0 is dropped, and at a
// higher QoS the connection ends, so that it never has a silent gap.
func (c *Conn) enqueue(msg *message.Message, tag dispatch.Tag) {
	h, o := c.hub, &c.out
	if h.node.Queues.Full(&o.queueSize, h.limits) {
		h.host.Drop(c.clientID, control.QueueFull, msg.Topic, 1)
		if min(msg.QoS, tag.QoS()) > 0 {
			c.fail(codec.QuotaExceeded, control.QueueFull, fmt.Sprintf("%d messages are waiting for this client", o.queue.Len()))
		}
		return
	}
	c.push(queued{body: msg.Keep(), tag: tag})
}

func (c *Conn) push(q queued) {
	c.out.queue.Push(q)
	c.hub.node.Queues.Add(&c.out.queueSize, q.body, len(q.tag))
}

func (c *Conn) pop() queued {
	q := c.out.queue.Pop()
	c.hub.node.Queues.Remove(&c.out.queueSize, q.body, len(q.tag))
	return q
}

// Wake sends as much as the client has room for.
func (c *Conn) Wake() {
	if c.phase != connected {
		return
	}
	o := &c.out
	c.sendSecured()
	if o.subscribing != nil && !c.finishSubscribing() {
		return
	}
	if c.resendFlights() {
		for c.sendRetained() && c.sendLive() {
		}
	}
	if o.cursor != nil && c.phase == connected {
		room := 0
		if c.hasRoom(1) {
			room = int(o.quota - o.window.inFlight())
		}
		o.cursor.Rest(room)
	}
}

// sendLive sends from queue and mailbox. It returns true if it stopped to give
// retained messages their turn.
func (c *Conn) sendLive() bool {
	o := &c.out
	for {
		fromQueue := o.queue.Len() > 0 && c.sendQueued()
		fromMailbox := o.cursor != nil && c.sendStored()
		switch {
		case c.phase != connected:
			return false
		case len(o.replays) == 0:
			if !fromQueue && !fromMailbox {
				return false
			}
		case !fromQueue && !fromMailbox || o.liveCredit <= 1:
			o.liveCredit = 0
			return true
		default:
			o.liveCredit--
		}
	}
}

func (c *Conn) sendQueued() bool {
	var msg message.Message
	q := *c.out.queue.At(0)
	if !c.parse(&msg, q.body) || !c.hasRoom(min(msg.QoS, q.tag.QoS())) {
		return false
	}
	c.pop()
	if q.loan.seat == nil || !q.loan.seat.gone {
		c.startStale(&msg, q.tag, 0, q.loan)
	}
	return true
}

func (c *Conn) sendStored() bool {
	var msg message.Message
	e := c.out.cursor.Peek()
	if e == nil || !c.hasRoom(1) || !c.parseEntry(&msg, e.Body, dispatch.Tag(e.Tag)) {
		return false
	}
	repeat := c.out.cursor.Repeating()
	c.out.cursor.Take()
	switch tooOld := c.hub.since(msg.Time) >= limits.BacklogAge(c.hub.limits, c.session.self.Mailbox.Kind); {
	case repeat:
		if !tooOld {
			c.repeat(&msg, dispatch.Tag(e.Tag))
		}
	case tooOld:
		c.hub.host.Drop(c.clientID, control.BacklogAge, msg.Topic, 1)
	default:
		c.startStale(&msg, dispatch.Tag(e.Tag), e.Seq, lent{})
	}
	return true
}

// parse reads a stored message, and closes the connection if that fails.
func (c *Conn) parse(msg *message.Message, body []byte) bool {
	err := msg.Parse(body)
	if err != nil {
		c.Fail(err)
	}
	return err == nil
}

// parseEntry is parse for a message whose Tag was stored with it.
func (c *Conn) parseEntry(msg *message.Message, body []byte, tag dispatch.Tag) bool {
	if err := tag.Check(); err != nil {
		c.Fail(err)
		return false
	}
	return c.parse(msg, body)
}

// closeOutbound saves what a later connection resumes from, and gives up the rest.
func (c *Conn) closeOutbound() {
	h, o := c.hub, &c.out
	lost := 0
	for o.queue.Len() > 0 {
		if c.pop().loan.seat == nil {
			lost++
		}
	}
	cause := control.SubscriptionEnded
	if c.session.expiry > 0 {
		cause = control.Offline
	}
	h.host.Drop(c.clientID, cause, nil, lost)

	leave := c.leaveSeats()
	if o.cursor != nil {
		o.cursor.Close(leave)
	} else {
		leave()
	}
	*o = outbound{}
}

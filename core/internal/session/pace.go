package session

import (
	"cmp"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/control"
)

// shortestPause has a client with a high rate handle many packets at a time.
const shortestPause = 5 * time.Millisecond

var overTotal = &refusal{codec.QuotaExceeded, control.RateLimited, "over rates.total_messages"}

// pace holds a connection to its rates, by not reading from it and by not sending.
type pace struct {
	in, out           access.Meter
	inAlarm, outAlarm alarm.Alarm
	// booked says that its next message has its place in the node's Allowance.
	booked bool
}

// setRates applies the grant's rates, and the configured ones where it has none,
// from the next packet on. It forgives nothing that is spent.
func (c *Conn) setRates() {
	node := c.hub.node
	in, out := c.grant.Rates()
	in.Messages, in.Bytes = cmp.Or(in.Messages, uint64(node.Rates.ClientMessagesIn)), cmp.Or(in.Bytes, uint64(node.Rates.ClientBytesIn))
	out.Messages, out.Bytes = cmp.Or(out.Messages, uint64(node.Rates.ClientMessagesOut)), cmp.Or(out.Bytes, uint64(node.Rates.ClientBytesOut))
	if c.pace == nil {
		if in == (access.Rates{}) && out == (access.Rates{}) && node.Allowance == nil {
			return
		}
		full := access.NewMeter(c.hub.clock.Elapsed())
		c.pace = &pace{in: full, out: full}
		c.pace.inAlarm.Ring, c.pace.outAlarm.Ring = func() { c.release(heldForRate) }, c.Wake
	}
	c.pace.in.Rates, c.pace.out.Rates = in, out
}

func (c *Conn) endPace() {
	if c.pace != nil {
		c.hub.clock.Cancel(&c.pace.inAlarm)
		c.hub.clock.Cancel(&c.pace.outAlarm)
	}
}

// withinRates counts a PUBLISH, or returns false and leaves it unread. A message
// that passes may yet be one to refuse.
func (c *Conn) withinRates(size int) (ok bool, refused *refusal) {
	h, p := c.hub, c.pace
	now, refuses := h.clock.Elapsed(), h.node.Rates.Refuse
	switch wait := p.in.Wait(now); {
	case wait <= 0:
	case !refuses:
		c.pause(wait)
		return false, nil
	case c.screening != nil: // the messages before it are taken first
		return false, nil
	default:
		c.hold(heldForAnswer)
		c.afterOwnMessages(func() {
			c.fail(codec.MessageRateTooHigh, control.RateLimited, "the client publishes faster than it may")
		})
		return false, nil
	}
	switch allowance := h.node.Allowance; {
	case allowance == nil, p.booked, h.takeCredit():
		p.booked = false
	case refuses:
		refused = overTotal
	default:
		var wait time.Duration
		wait, p.booked = allowance.Book(h.clock.Now())
		c.pause(wait)
		return false, nil
	}
	p.in.Spend(now, size)
	return true, refused
}

func (c *Conn) pause(wait time.Duration) {
	c.hold(heldForRate)
	c.hub.clock.Set(&c.pace.inAlarm, max(wait, shortestPause))
}

// takeCredit draws on the node's Allowance, for many messages at a time.
func (h *Hub) takeCredit() bool {
	if h.credit == 0 {
		h.credit = h.node.Allowance.Take(h.clock.Now())
	}
	if h.credit == 0 {
		return false
	}
	h.credit--
	return true
}

// maySend reports whether a message may go now. If not, Wake follows when it may.
func (c *Conn) maySend() bool {
	clock := c.hub.clock
	wait := c.pace.out.Wait(clock.Elapsed())
	if wait > 0 && !c.pace.outAlarm.IsSet() {
		clock.Set(&c.pace.outAlarm, max(wait, shortestPause))
	}
	return wait <= 0
}

// chargeSend counts a message that maySend has let go.
func (c *Conn) chargeSend(msg *message.Message, tag dispatch.Tag) {
	size := 0
	if c.pace.out.Bytes > 0 {
		var p codec.Publish
		c.packet(&p, msg, tag)
		size = p.Size(c.version)
	}
	c.pace.out.Spend(c.hub.clock.Elapsed(), size)
}

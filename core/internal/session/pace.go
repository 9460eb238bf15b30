package session

import (
	"cmp"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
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
	c.pace.in.SetRates(in)
	c.pace.out.SetRates(out)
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
	case allowance == nil, p.booked:
		p.booked = false
	case h.credit > 0 || h.drawCredit():
		h.credit--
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

// drawCredit draws on the node's Allowance, for many messages at a time.
func (h *Hub) drawCredit() bool {
	h.credit = h.node.Allowance.Take(h.clock.Now())
	return h.credit > 0
}

// wakeOnceAllowed is for a message that its rate does not let go yet.
func (c *Conn) wakeOnceAllowed(wait time.Duration) {
	if !c.pace.outAlarm.IsSet() {
		c.hub.clock.Set(&c.pace.outAlarm, max(wait, shortestPause))
	}
}

// chargeSend counts a PUBLISH that hasRoom has let go.
func (c *Conn) chargeSend(size int) {
	if c.pace != nil {
		c.pace.out.Spend(c.hub.clock.Elapsed(), size)
	}
}

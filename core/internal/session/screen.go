package session

import (
	"slices"
	"sync"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/control"
)

// A screening ends at the first of these bounds.
const (
	screeningMessages = 256
	screeningBytes    = 256 << 10
)

// screening is a run of one connection's messages, from the first that has to wait
// for an extension to the end of that read or the next packet of another kind.
//
// They are authorized together, intercepted together and then taken in order.
// Meanwhile the connection is not read, so it has one screening at most, and no
// call is shared with a client that it could hold up.
type screening struct {
	items []screened
	// bodies holds the bytes that the items borrow.
	bodies []byte
	// shown are the items that interceptors get, and messages theirs.
	shown    []*screened
	messages []*message.Message
	// unruled and intercepted say that some item needs that step.
	unruled, intercepted bool
	// taken counts the items that are done with.
	taken int
}

type screened struct {
	msg     message.Message
	header  header
	refused *refusal
	// unruled has yet to be authorized. known is a repeat, and no extension sees it.
	unruled, known bool
}

var screenings = sync.Pool{New: func() any { return new(screening) }}

// refusal is why a message goes no further.
type refusal struct {
	reason codec.Reason
	cause  control.Cause
	// why is for the log, and not for the client.
	why string
}

// unauthorized returns the refusal in an authorizer's Ruling, or nil.
func unauthorized(r access.Ruling) *refusal {
	switch r.Outcome {
	case access.Allowed:
		return nil
	case access.Denied:
		return &refusal{codec.NotAuthorized, control.NotAuthorized, r.Why}
	default:
		return &refusal{codec.NotAuthorized, control.AuthUnavailable, r.Why}
	}
}

func rejected(r access.Ruling) *refusal {
	if r.Outcome == access.Denied {
		return &refusal{codec.ImplementationSpecificError, control.Rejected, r.Why}
	}
	return &refusal{codec.UnspecifiedError, control.InterceptFailed, r.Why}
}

// admits reports whether a packet can be handled before the items are taken.
func (s *screening) admits(frame codec.Frame) bool {
	switch frame.Type() {
	case codec.TypePublish:
		return len(s.items) < screeningMessages && len(s.bodies) < screeningBytes
	case codec.TypePuback, codec.TypePubrec, codec.TypePubcomp: // these are about what it is sent
		return true
	default:
		return false
	}
}

// has reports whether a QoS 2 message with a packet ID is among the items.
func (s *screening) has(id uint16) bool {
	for i := range s.items {
		if h := s.items[i].header; h.qos == 2 && h.id == id {
			return true
		}
	}
	return false
}

// screen takes a message at once if no extension has to be asked about it, or
// about one before it.
func (c *Conn) screen(hooks access.Hooks, p header, msg *message.Message, refused *refusal) {
	known := c.session.repeats(p) && !c.session.owesRetained(p, msg)
	unruled := false
	if refused == nil && !known && hooks.Authorizes() {
		var ruled bool
		refused, ruled = c.recall(hooks, msg)
		if unruled = !ruled; ruled && refused == nil && c.traced() {
			c.traceDecision("authorized", msg, "by an earlier answer")
		}
	}
	intercepted := c.screening != nil && c.screening.intercepted || refused == nil && !known && hooks.Intercepts(msg.Topic)
	if c.screening == nil {
		if !unruled && !intercepted {
			c.take(p, msg, refused)
			return
		}
		c.screening = screenings.Get().(*screening)
		c.hub.screening++
	}
	s := c.screening
	s.unruled, s.intercepted = s.unruled || unruled, intercepted
	s.items = slices.Grow(s.items, 1)[:len(s.items)+1]
	item := &s.items[len(s.items)-1]
	item.header, item.refused, item.unruled, item.known = p, refused, unruled, known
	item.msg = *msg // its Sender is the connection's, which never changes
	item.msg.Topic, item.msg.Properties, item.msg.Payload = s.keep(msg.Topic), s.keep(msg.Properties), s.keep(msg.Payload)
}

// keep returns a copy that lasts as long as the screening.
func (s *screening) keep(borrowed []byte) []byte {
	start := len(s.bodies)
	s.bodies = append(s.bodies, borrowed...)
	return slices.Clip(s.bodies[start:])
}

// startScreening follows the read that has gathered one.
func (c *Conn) startScreening() {
	c.hold(heldForScreening)
	if c.screening.unruled {
		c.authorizeScreened(map[access.Question]int{})
	} else {
		c.interceptScreened()
	}
}

// authorizeScreened asks each question once if it is given a map to note them in.
// Those whose answer may not be reused are then asked again for each repeat.
func (c *Conn) authorizeScreened(asked map[access.Question]int) {
	type wait struct {
		item     *screened
		question int
		repeat   bool
	}
	var (
		questions []access.Question
		waits     []wait
	)
	for i := range c.screening.items {
		item := &c.screening.items[i]
		if !item.unruled {
			continue
		}
		q := mayPublish(&item.msg)
		at, repeat := asked[q]
		if !repeat {
			at, questions = len(questions), append(questions, q)
		}
		if waits = append(waits, wait{item, at, repeat}); asked != nil {
			asked[q] = at
		}
	}
	h := c.hub
	hooks, rechecks := h.node.Gate.Hooks(), h.reviews.rechecks
	h.host.Authorize(c.describe(), questions, func(rulings []access.Ruling) {
		if c.phase == closed {
			return
		}
		again := false
		for _, w := range waits {
			ruling := rulings[w.question]
			if w.repeat && ruling.Reuse == 0 && ruling.Outcome != access.Undecided {
				again = true
				continue
			}
			w.item.refused, w.item.unruled = unauthorized(ruling), false
			if w.item.refused == nil && c.traced() {
				c.traceDecision("authorized", &w.item.msg, "")
			}
			if !w.repeat && ruling.Reuse > 0 && rechecks == h.reviews.rechecks {
				c.remember(hooks, &w.item.msg, w.item.refused, ruling.Reuse)
			}
		}
		if again {
			c.authorizeScreened(nil)
		} else {
			c.interceptScreened()
		}
	})
}

func mayPublish(msg *message.Message) access.Question {
	return access.Question{Topic: string(msg.Topic), QoS: msg.QoS, Retain: msg.Retain}
}

func (c *Conn) interceptScreened() {
	s := c.screening
	if !s.intercepted {
		c.takeScreened()
		return
	}
	for i := range s.items {
		if item := &s.items[i]; item.refused == nil && !item.known {
			s.shown, s.messages = append(s.shown, item), append(s.messages, &item.msg)
		}
	}
	var note func(map[int]access.Ruling)
	if c.traced() {
		note = c.traceInterception(s.messages)
	}
	c.hub.host.Intercept(s.messages, func(refusals map[int]access.Ruling) {
		if note != nil {
			note(refusals)
		}
		for i, ruling := range refusals {
			s.shown[i].refused = rejected(ruling)
		}
		c.takeScreened()
	})
}

func (c *Conn) takeScreened() {
	s := c.screening
	// heldForAnswer is set if a refusal is about to close the connection.
	for c.phase != closed && s.taken < len(s.items) && c.holds&heldForAnswer == 0 {
		if c.holds&heldForTurn != 0 {
			c.hub.intake.unfinished = append(c.hub.intake.unfinished, c)
			return
		}
		item := &s.items[s.taken]
		s.taken++
		c.take(item.header, &item.msg, item.refused)
	}
	if c.phase == closed {
		return
	}
	c.endScreening()
	c.release(heldForScreening)
	if cap(s.bodies) <= 4*screeningBytes {
		clear(s.items)
		*s = screening{items: s.items[:0], bodies: s.bodies[:0], shown: s.shown[:0], messages: s.messages[:0]}
		screenings.Put(s)
	}
}

// endScreening gives up what is not taken, none of which has been acknowledged.
func (c *Conn) endScreening() {
	if c.screening != nil {
		c.screening = nil
		c.hub.screening--
	}
}

// resumeScreenings has the next turn go on with those that used up this one's allowance.
func (h *Hub) resumeScreenings() {
	for _, c := range h.intake.unfinished {
		h.clock.Set(&alarm.Alarm{Ring: c.takeScreened}, 0)
	}
	h.intake.unfinished = nil
}

// Screening reports whether any message waits for an extension.
func (h *Hub) Screening() bool { return h.screening > 0 }

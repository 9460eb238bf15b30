package session

import (
	"cmp"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// will is stored from before CONNACK until it is discarded or safely logged.
type will struct {
	hub      *Hub
	id       [16]byte
	clientID string
	session  storage.MailboxID
	// delay is in seconds, from lostAt: the stamp of when the connection ended,
	// or 0 until then.
	delay  uint32
	lostAt int64
	body   []byte
	// original is what the client asked to publish, if an interceptor has changed that.
	original *access.Question
	alarm    alarm.Alarm
	// keeper is the offline session in which it waits out its delay.
	keeper *Session
}

// screenWill calls then once the extensions have let the will in CONNECT through,
// if there is one. When it is due there may be nobody left to ask, or to tell.
func (c *Conn) screenWill(then func()) {
	h, w := c.hub, c.hello.Connect.Will
	if w == nil {
		then()
		return
	}
	msg := &message.Message{QoS: w.QoS, Retain: w.Retain, Topic: []byte(w.Topic), Payload: w.Payload}
	msg.Expiry, msg.HasExpiry = w.Properties.Number(codec.PropMessageExpiry)
	msg.Properties = msg.Properties.AddExcept(w.Properties, codec.PropWillDelay, codec.PropMessageExpiry)
	proceed := func(refused *refusal, next func()) {
		if c.hello.consulting = false; refused != nil {
			c.refuseWill(refused)
		} else if c.phase != closed {
			next()
		}
	}
	intercept := func() {
		if c.hello.will = msg; !h.node.Gate.Hooks().Intercepts(msg.Topic) {
			then()
			return
		}
		msg.Sender, msg.Time, c.hello.consulting = message.NewSender(c.clientID, c.username, "", 0), h.clock.Millis(), true
		h.host.Intercept([]*message.Message{msg}, func(refusals map[int]access.Ruling) {
			var refused *refusal
			if ruling, ok := refusals[0]; ok {
				refused = rejected(ruling)
			}
			proceed(refused, then)
		})
	}
	if c.hello.consulting = h.node.Gate.Hooks().Authorizes(); !c.hello.consulting {
		intercept()
		return
	}
	h.host.Authorize(c.describe(), []access.Question{mayPublish(msg)}, func(rulings []access.Ruling) {
		proceed(unauthorized(rulings[0]), intercept)
	})
}

func (c *Conn) refuseWill(refused *refusal) {
	reason := refused.reason
	if refused.cause == control.AuthUnavailable || refused.cause == control.InterceptFailed {
		reason = codec.ServerUnavailable // so that the client tries again
	}
	c.tell(reason, "the will is refused: "+reason.String())
	c.close(refused.cause, "the will is refused: "+cmp.Or(refused.why, reason.String()))
}

func (c *Conn) newWill() *will {
	asked, msg := c.hello.Connect.Will, c.hello.will
	msg.Sender = c.in.sender
	w := &will{
		hub: c.hub, id: c.hub.host.NewID(), clientID: c.clientID, session: c.session.self.Mailbox.ID,
		delay: number(asked.Properties, codec.PropWillDelay, 0), body: msg.Own(),
	}
	if original := (access.Question{Topic: asked.Topic, QoS: asked.QoS, Retain: asked.Retain}); original != mayPublish(msg) {
		w.original = new(original)
	}
	return w
}

// question is what the authorizers were asked about the will.
func (w *will) question() access.Question {
	if w.original != nil {
		return *w.original
	}
	var msg message.Message
	_ = msg.Parse(w.body) // checked when it was made
	return mayPublish(&msg)
}

func (c *Conn) discardWill() {
	if c.will != nil {
		c.will.discard()
		c.will = nil
	}
}

// leaveWill publishes the will of a connection that ended at lostAt, or now if
// that is 0, once its delay is over. The session's end cuts the delay short.
func (s *Session) leaveWill(w *will, lostAt int64) {
	if w.delay == 0 || s.expiry == 0 || s.will != nil {
		w.publish()
		return
	}
	h := s.hub
	if w.lostAt = lostAt; lostAt == 0 {
		w.lostAt = h.clock.Millis()
		h.write(nil, w.record())
	}
	s.will, w.keeper = w, s
	w.alarm.Ring = w.publish
	h.clock.Set(&w.alarm, time.Duration(w.delay)*time.Second-h.since(w.lostAt))
}

func (w *will) discard() {
	w.hub.clock.Cancel(&w.alarm)
	w.hub.write(nil, w.removal())
}

// publish logs the will under a guard that stays up until its record is gone, so
// that it is delivered once although a crash in between logs it again.
func (w *will) publish() {
	h := w.hub
	h.clock.Cancel(&w.alarm)
	if w.keeper != nil {
		w.keeper.will = nil
	}
	var msg message.Message
	_ = msg.Parse(w.body) // checked when it was made or loaded
	msg.Time = h.clock.Millis()
	guard := message.Guard{Owner: w.id}

	b := h.batchFor(w.clientID)
	b.add(message.Guarded, guard, &msg)
	h.intake.trailing[w.clientID] = b.serial
	b.then = append(b.then, func() {
		h.write(func() { h.batchFor(w.clientID).add(message.Forget, guard, nil) }, w.removal())
	})
}

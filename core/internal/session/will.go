package session

import (
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
)

// will is stored from before CONNACK until it is discarded or safely logged.
type will struct {
	hub      *Hub
	id       [16]byte
	clientID string
	session  storage.MailboxID
	// delay is in seconds, from lostAt: when the connection ended, in Unix
	// milliseconds, or 0 until then.
	delay  uint32
	lostAt int64
	body   []byte
	alarm  alarm.Alarm
	// keeper is the offline session in which it waits out its delay.
	keeper *Session
}

func (c *Conn) newWill(w *codec.Will) *will {
	msg := message.Message{QoS: w.QoS, Retain: w.Retain, Sender: c.in.sender, Topic: []byte(w.Topic), Payload: w.Payload}
	msg.Expiry, msg.HasExpiry = w.Properties.Number(codec.PropMessageExpiry)
	msg.Properties = msg.Properties.AddExcept(w.Properties, codec.PropWillDelay, codec.PropMessageExpiry)
	return &will{
		hub: c.hub, id: c.hub.host.NewID(), clientID: c.clientID, session: c.session.self.Mailbox.ID,
		delay: number(w.Properties, codec.PropWillDelay, 0), body: msg.Own(),
	}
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

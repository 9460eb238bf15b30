package session

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/control"
)

// onPublish takes a message, or returns false to be given it again when the log
// has caught up.
func (c *Conn) onPublish(p *codec.Publish) bool {
	// On a lone node QoS 0 skips the log, unless that would overtake something.
	logged := p.QoS > 0 || p.Retain || c.behind() || c.hub.cluster != nil
	if logged && c.throttle() {
		return false
	}
	h := c.hub
	msg := &h.inbound
	*msg = message.Message{
		QoS: p.QoS, Retain: p.Retain, Time: h.clock.Millis(),
		Sender: c.in.sender, Topic: p.Topic, Payload: p.Payload,
	}
	if len(p.Properties) > 0 && !c.readProperties(p.Properties, msg) {
		return true
	}
	if !logged && h.node.Routes.Sinks().Want(msg.Topic) { // a sink's stream comes from the log
		if logged = true; c.throttle() {
			return false
		}
	}
	if p.QoS > 0 && !c.withinQuota(p) {
		return true
	}
	ack := [...]codec.Type{0, codec.TypePuback, codec.TypePubrec}[p.QoS]
	if _, repeated := c.session.unreleased[p.PacketID]; repeated && p.QoS == 2 { // MQTT-4.3.3-10
		size := c.retainAgain(p, msg)
		c.session.unreleased[p.PacketID] = c.session.epoch
		c.await(size, ack, p.PacketID, codec.Success)
		return true
	}
	if reason, cause := c.checkPublish(msg.Topic, msg.Payload, msg.Properties); reason.Failed() {
		c.refusePublish(p, ack, reason, cause)
		return true
	}
	h.Counts.MessagesIn++
	if logged {
		kind, guard := c.guard(p)
		b := h.intake.batch(int(c.in.partition))
		size := b.add(kind, guard, msg)
		if p.Retain && c.session.persistent() {
			c.session.noteRetained(b, p)
		}
		c.await(size, ack, p.PacketID, codec.Success)
	} else {
		c.spend(h.host.Broadcast(msg) * (copyCost + len(msg.Topic) + min(len(msg.Payload), message.Large)))
	}
	return true
}

// readProperties resolves a topic alias and picks out what is forwarded.
func (c *Conn) readProperties(properties codec.Properties, msg *message.Message) bool {
	rewrite := false
	for property := range properties.All() {
		switch property.ID {
		case codec.PropSubscriptionID: // MQTT-3.3.4-6
			c.violation("PUBLISH from a client has a Subscription Identifier")
			return false
		case codec.PropMessageExpiry:
			msg.Expiry, msg.HasExpiry, rewrite = property.Number, true, true
		case codec.PropTopicAlias:
			rewrite = true
			if !c.resolveAlias(uint16(property.Number), msg) {
				return false
			}
		}
	}
	msg.Properties = properties
	if rewrite {
		c.hub.inboundProps = c.hub.inboundProps[:0].AddExcept(properties, codec.PropMessageExpiry, codec.PropTopicAlias)
		msg.Properties = c.hub.inboundProps
	}
	return true
}

func (c *Conn) resolveAlias(alias uint16, msg *message.Message) bool {
	switch most := c.hub.limits.TopicAliases; {
	case int(alias) > most:
		c.fail(codec.TopicAliasInvalid, control.ProtocolError, fmt.Sprintf("topic alias %d is above the maximum of %d", alias, most))
		return false
	case len(msg.Topic) > 0:
		if c.in.aliases == nil {
			c.in.aliases = map[uint16][]byte{}
		}
		c.in.aliases[alias] = append(c.in.aliases[alias][:0], msg.Topic...)
	case c.in.aliases[alias] == nil:
		c.violation(fmt.Sprintf("topic alias %d has not been set", alias))
		return false
	default:
		msg.Topic = c.in.aliases[alias]
	}
	return true
}

// withinQuota counts a message against the broker's Receive Maximum.
func (c *Conn) withinQuota(p *codec.Publish) bool {
	if c.version < codec.V5 || p.QoS == 2 && c.session.unreleased[p.PacketID] == c.session.epoch {
		return true
	}
	c.in.unfinished++
	if most := c.hub.limits.ReceiveMaximum; int(c.in.unfinished) > most { // MQTT-3.3.4-7
		c.fail(codec.ReceiveMaximumExceeded, control.ProtocolError, fmt.Sprintf("more than %d messages are unacknowledged", most))
		return false
	}
	return true
}

func (c *Conn) checkPublish(topic, payload []byte, properties codec.Properties) (codec.Reason, control.Cause) {
	switch {
	case TooDeep(topic, c.hub.limits.TopicLevels):
		return codec.TopicNameInvalid, control.TopicTooDeep
	case reserved(topic) || !c.grant.MayPublish(topic):
		return codec.NotAuthorized, control.NotAuthorized
	case len(properties) > 0 && number(properties, codec.PropPayloadFormat, 0) == 1 && !utf8.Valid(payload):
		return codec.PayloadFormatInvalid, control.InvalidPayload
	default:
		return codec.Success, ""
	}
}

// TooDeep reports whether a topic name or filter has more than most levels.
func TooDeep(topic []byte, most int) bool {
	return len(topic) >= most && bytes.Count(topic, []byte{'/'}) >= most
}

// reserved reports whether only the broker may publish to a topic. Mosquitto's
// bridges announce their state, and leave their will, under $SYS.
func reserved(topic []byte) bool {
	return topic[0] == '$' && trie.Matches("$SYS/#", string(topic)) &&
		!trie.Matches("$SYS/broker/connection/+/state", string(topic))
}

func (c *Conn) refusePublish(p *codec.Publish, ack codec.Type, reason codec.Reason, cause control.Cause) {
	topic := c.hub.inbound.Topic
	c.hub.host.Drop(c.clientID, cause, topic, 1)
	switch {
	case p.QoS == 0:
	case c.version == codec.V5:
		size := 0
		// The refusal frees the ID, which may still guard the message's first copy.
		if p.QoS == 2 && c.session.restored {
			size = c.logRelease(p.PacketID)
		}
		c.await(size, ack, p.PacketID, reason)
	default:
		// MQTT 3 can only say yes, which would be a lie. Its earlier messages are
		// acknowledged first, or it would send them again with every retry.
		detail := fmt.Sprintf("a publish to %q is refused: %s", topic, reason)
		c.hold(heldForAnswer)
		c.afterOwnMessages(func() { c.close(cause, detail) })
	}
}

// afterOwnMessages calls then once all that c has published is confirmed, unless
// c has closed by then.
func (c *Conn) afterOwnMessages(then func()) {
	if c.in.unconfirmed == 0 {
		then()
		return
	}
	b := c.hub.intake.batch(int(c.in.partition))
	b.then = append(b.then, c.unlessClosed(then))
}

// guard says how to log a message. A persistent session may send a QoS 2 message
// again after a crash, when only the log knows that it has been taken.
func (c *Conn) guard(p *codec.Publish) (message.ItemKind, message.Guard) {
	s := c.session
	if p.QoS < 2 {
		return message.Plain, message.Guard{}
	}
	if s.unreleased == nil {
		s.unreleased = map[uint16]uint64{}
	}
	s.unreleased[p.PacketID] = s.epoch
	if !s.persistent() {
		return message.Plain, message.Guard{}
	}
	return message.Guarded, message.Guard{Owner: s.self.Mailbox.ID, PacketID: p.PacketID}
}

func (c *Conn) onPubrel(id uint16) bool {
	s := c.session
	if s.persistent() && c.throttle() {
		return false
	}
	epoch, known := s.unreleased[id]
	delete(s.unreleased, id)
	if epoch == s.epoch && c.version == codec.V5 {
		c.in.unfinished--
	}
	reason := codec.Success
	if !known && !s.restored {
		reason = codec.PacketIdentifierNotFound
	}
	if !s.persistent() {
		c.sendAck(codec.TypePubcomp, id, reason)
		return true
	}
	// An unknown ID waits too: its release may be in a batch that is unconfirmed.
	size := 0
	if reason == codec.Success {
		size = c.logRelease(id)
	}
	c.await(size, codec.TypePubcomp, id, reason)
	return true
}

func (c *Conn) logRelease(id uint16) (size int) {
	b := c.hub.intake.batch(int(c.in.partition))
	c.session.returnReceipt(b, id)
	return b.add(message.Release, message.Guard{Owner: c.session.self.Mailbox.ID, PacketID: id}, nil)
}

// reply sends an acknowledgement whose batch is confirmed.
func (c *Conn) reply(kind codec.Type, id uint16, reason codec.Reason) {
	if c.version == codec.V5 && (kind == codec.TypePuback || kind == codec.TypePubrec && reason.Failed()) {
		c.in.unfinished--
	}
	c.sendAck(kind, id, reason)
}

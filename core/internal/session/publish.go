package session

import (
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/control"
)

// header is the part of a PUBLISH that its handshake goes by. An interceptor does
// not change it.
type header struct {
	id  uint16
	qos byte
	dup bool
}

// onPublish handles a message of a packet's size, or returns false to be given it
// again when the connection is no longer held.
func (c *Conn) onPublish(p *codec.Publish, size int) bool {
	// A QoS 0 message that is logged all the same leaves c behind for the next.
	if (p.QoS > 0 || p.Retain || c.behind() || c.hub.cluster != nil) && c.throttle() ||
		p.Dup && p.QoS == 2 && c.screening != nil && c.screening.has(p.PacketID) {
		return false
	}
	var excess *refusal
	if c.pace != nil {
		var within bool
		if within, excess = c.withinRates(size); !within {
			return false
		}
	}
	h := c.hub
	c.traffic.MessagesIn++
	c.traffic.BytesIn += int64(size)
	msg := &h.inbound
	*msg = message.Message{} // a literal with these fields would be built apart, and copied
	msg.QoS, msg.Retain, msg.Time = p.QoS, p.Retain, h.clock.Millis()
	msg.Sender, msg.Topic, msg.Payload = c.in.sender, p.Topic, p.Payload
	if len(p.Properties) > 0 && !c.readProperties(p.Properties, msg) {
		return true
	}
	if c.traced() {
		c.tracePublish(control.PacketIn, *p, msg.Topic)
	}
	head, refused := header{p.PacketID, p.QoS, p.Dup}, c.checkPublish(msg.Topic, msg.Payload, msg.Properties)
	if refused == nil {
		refused = excess
	}
	if hooks := h.node.Gate.Hooks(); hooks.Screens() || c.screening != nil {
		c.screen(hooks, head, msg, refused)
	} else {
		c.take(head, msg, refused)
	}
	return true
}

// mustLog reports whether a QoS 0 message goes through the log. On a lone node it
// does only for a sink, or if it would otherwise overtake something.
func (c *Conn) mustLog(topic []byte) bool {
	return c.behind() || c.hub.cluster != nil || c.hub.node.Routes.Sinks().Want(topic)
}

// repeats reports whether a message has been taken already (MQTT-4.3.3-10).
func (s *Session) repeats(p header) bool {
	if p.qos < 2 {
		return false
	}
	_, unreleased := s.unreleased[p.id]
	return unreleased
}

// take acts on a message about which all is decided.
func (c *Conn) take(p header, msg *message.Message, refused *refusal) {
	if p.qos > 0 && !c.withinQuota(p) {
		return
	}
	h, ack := c.hub, [...]codec.Type{0, codec.TypePuback, codec.TypePubrec}[p.qos]
	switch {
	case c.session.repeats(p):
		size := 0
		if refused == nil {
			size = c.retainAgain(p, msg)
		}
		c.session.unreleased[p.id] = c.session.epoch
		c.await(size, ack, p.id, codec.Success)
	case refused != nil:
		c.refusePublish(p, ack, msg.Topic, refused)
	case p.qos > 0 || msg.QoS > 0 || msg.Retain || c.mustLog(msg.Topic):
		h.Counts.MessagesIn++
		b := h.intake.batch(int(c.in.partition))
		var size int
		if p.qos == 2 && c.session.expectRelease(p.id) {
			size = b.add(message.Guarded, message.Guard{Owner: c.session.self.Mailbox.ID, PacketID: p.id}, msg)
		} else {
			size = b.add(message.Plain, message.Guard{}, msg)
		}
		if msg.Retain && c.session.persistent() {
			c.session.noteRetained(b, p)
		}
		c.await(size, ack, p.id, codec.Success)
	default:
		h.Counts.MessagesIn++
		c.spend(h.host.Broadcast(msg) * (copyCost + len(msg.Topic) + min(len(msg.Payload), message.Large)))
	}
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
func (c *Conn) withinQuota(p header) bool {
	if c.version < codec.V5 || p.qos == 2 && c.session.unreleased[p.id] == c.session.epoch {
		return true
	}
	c.in.unfinished++
	if most := c.hub.limits.ReceiveMaximum; int(c.in.unfinished) > most { // MQTT-3.3.4-7
		c.fail(codec.ReceiveMaximumExceeded, control.ProtocolError, fmt.Sprintf("more than %d messages are unacknowledged", most))
		return false
	}
	return true
}

var (
	tooDeep   = &refusal{reason: codec.TopicNameInvalid, cause: control.TopicTooDeep}
	reserved  = &refusal{codec.NotAuthorized, control.NotAuthorized, "only the broker may publish under $SYS"}
	ungranted = &refusal{codec.NotAuthorized, control.NotAuthorized, notGranted}
	notText   = &refusal{reason: codec.PayloadFormatInvalid, cause: control.InvalidPayload}
)

// checkPublish makes the checks that need no extension.
func (c *Conn) checkPublish(topic, payload []byte, properties codec.Properties) *refusal {
	switch {
	case message.TooDeep(topic, c.hub.limits.TopicLevels):
		return tooDeep
	case message.Reserved(topic):
		return reserved
	case !c.grant.MayPublish(topic):
		return ungranted
	case len(properties) > 0 && number(properties, codec.PropPayloadFormat, 0) == 1 && !utf8.Valid(payload):
		return notText
	default:
		return nil
	}
}

func (c *Conn) refusePublish(p header, ack codec.Type, topic []byte, refused *refusal) {
	c.hub.host.Refuse(c.origin(), refused.cause, topic, refused.why)
	switch {
	case p.qos == 0:
	case c.version == codec.V5:
		size := 0
		// The refusal frees the ID, which may still guard the message's first copy.
		if p.qos == 2 && c.session.restored {
			size = c.logRelease(p.id)
		}
		c.await(size, ack, p.id, refused.reason)
	default:
		// MQTT 3 can only say yes, which would be a lie. Its earlier messages are
		// acknowledged first, or it would send them again with every retry.
		detail := fmt.Sprintf("a publish to %q is refused: %s", topic, cmp.Or(refused.why, refused.reason.String()))
		c.hold(heldForAnswer)
		c.afterOwnMessages(func() { c.close(refused.cause, detail) })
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

// expectRelease notes a QoS 2 message, and reports whether to log it under a guard.
// A persistent session may send it again after a crash, when only the log knows
// that it has been taken.
func (s *Session) expectRelease(id uint16) (guarded bool) {
	if s.unreleased == nil {
		s.unreleased = map[uint16]uint64{}
	}
	s.unreleased[id] = s.epoch
	return s.persistent()
}

func (c *Conn) onPubrel(id uint16) {
	s := c.session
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
		return
	}
	// An unknown ID waits too: its release may be in a batch that is unconfirmed.
	size := 0
	if reason == codec.Success {
		size = c.logRelease(id)
	}
	c.await(size, codec.TypePubcomp, id, reason)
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

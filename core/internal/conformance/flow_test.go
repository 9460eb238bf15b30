package conformance

import (
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// expectStalled requires that c has been sent nothing more, although all that
// was published has been dispatched.
func (c *client) expectStalled() {
	c.b.t.Helper()
	c.b.awaitDispatch()
	c.Send(&codec.Pingreq{})
	wire.Expect[*codec.Pingresp](c.Client)
}

// MQTT-3.3.4-9, MQTT-4.9.0-1, MQTT-4.9.0-2; and MQTT-3.3.4-10, MQTT-4.9.0-3:
// other packets flow while the quota is used up.
func TestClientsReceiveMaximumIsHonoured(t *testing.T) {
	eachPair(t, kinds, ackedQoS, func(t *testing.T, k kind, qos byte) {
		b := start(t)
		c, sent := b.subscriber(v5, k.id, "a", 2, k.session, receiveMaximum(2)), series("a", qos, 0, 10)
		b.publisher().publishAll(sent)
		first, second := c.take(sent[0]), c.take(sent[1])
		c.Subscribe("b", 1)
		c.Publish(message("c", "", 2))
		c.Unsubscribe("b")
		c.expectStalled()

		c.Acknowledge(second)
		third := c.take(sent[2])
		c.expectStalled()
		c.Acknowledge(first)
		c.Acknowledge(third)
		c.expect(sent[3:]...)
	})
}

// Section 4.9: a QoS 2 message holds its quota until PUBCOMP, and a stray
// acknowledgement adds none.
func TestQuotaIsHeldUntilPubcomp(t *testing.T) {
	b := start(t)
	c := b.subscriber(v5, "careful", "a", 2, receiveMaximum(1))
	b.publisher().publishAll(series("a", 2, 0, 2))
	id := c.take(message("a", "0", 2)).PacketID
	c.Send(ack(codec.TypePuback, 40000), ack(codec.TypePubrec, id))
	c.expectAck(codec.TypePubrel, id, codec.Success)
	c.expectStalled()
	c.Send(ack(codec.TypePubcomp, id))
	c.expect(message("a", "1", 2))
}

// MQTT-4.9.0-1: each connection has a quota of its own, which repeats use too.
func TestQuotaDoesNotOutliveItsConnection(t *testing.T) {
	each(t, persistentKinds, func(t *testing.T, k kind) {
		b := start(t)
		c, sent := b.subscriber(v5, k.id, "a", 1, k.session, receiveMaximum(3)), series("a", 1, 0, 6)
		b.publisher().publishAll(sent)
		for i := range 3 {
			sent[i] = repeated(c.take(sent[i]))
		}

		c = b.resume(v5, k.id, receiveMaximum(1))
		c.Acknowledge(c.take(sent[0]))
		c.take(sent[1])
		c.expectStalled()

		c = b.resume(v5, k.id)
		for _, p := range sent[1:] {
			c.take(p)
		}
	})
}

// The broker's own window also bounds 3.x clients, which cannot state one.
func TestInflightIsLimited(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := startLimited(t, limits.Limits{Inflight: 2})
		c, sent := b.subscriber(v, "slow", "a", 1), series("a", 1, 0, 5)
		b.publisher().publishAll(sent)
		first := c.take(sent[0])
		c.take(sent[1])
		c.expectStalled()
		c.Acknowledge(first)
		c.expect(sent[2:]...)
	})
}

// MQTT-3.3.4-7. Finished exchanges and QoS 0 do not count.
func TestServersReceiveMaximumIsEnforced(t *testing.T) {
	each(t, ackedQoS, func(t *testing.T, qos byte) {
		c := startLimited(t, limits.Limits{ReceiveMaximum: 2}).publisher()
		for range 3 {
			c.Publish(message("a", "", qos))
			c.expectRejected(message("$SYS/a", "", qos), codec.NotAuthorized)
		}
		c.leaveUnreleased(100, 101)
		c.Publish(message("a", "", 0))
		c.Ping()
		c.Send(withID(message("a", "one too many", qos), 102))
		c.ExpectDisconnect(codec.ReceiveMaximumExceeded)
	})
}

func (c *client) leaveUnreleased(ids ...uint16) {
	c.b.t.Helper()
	for _, id := range ids {
		c.Send(withID(message("a", "unreleased", 2), id))
		c.expectAck(codec.TypePubrec, id, codec.Success)
	}
}

// Section 4.9: the client's quota is full again on a new connection.
func TestServersReceiveMaximumIsPerConnection(t *testing.T) {
	b := startLimited(t, limits.Limits{ReceiveMaximum: 2})
	b.connect(v5, "publisher", persistent).leaveUnreleased(1, 2)
	c := b.resume(v5, "publisher")
	c.leaveUnreleased(3, 4)
	for id := range uint16(4) {
		c.Release(id + 1)
	}
}

// Section 4.9 is not part of 3.x, whose clients cannot know the limit.
func TestServersReceiveMaximumSparesOlderClients(t *testing.T) {
	c := startLimited(t, limits.Limits{ReceiveMaximum: 2}).connect(v311, "eager")
	c.publishAll(append(series("a", 1, 0, 100), series("a", 2, 0, 100)...))
	c.Ping()
}

// MQTT-3.1.2-24, MQTT-3.1.2-25: a message that is too large is counted and
// passed over, and uses no quota.
func TestClientsMaximumPacketSizeIsHonoured(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := start(t)
		c := b.subscriber(v5, k.id, "a", 2, k.session, asking(codec.PropMaximumPacketSize, 100), receiveMaximum(1))
		publisher := b.publisher()
		for qos := range byte(3) {
			publisher.Publish(ofSize(v5, "a", qos, 101))
			publisher.Publish(ofSize(v5, "a", qos, 100))
			c.expect(ofSize(v5, "a", qos, 100))
		}
		publisher.Publish(retained("b", strings.Repeat("x", 100), 1))
		c.Subscribe("b", 1)
		c.expectQuiet()
		b.expectDropped(control.PacketTooLarge, 4)
	})
}

// MQTT-3.1.2-24 counts what the broker adds to a message.
func TestMaximumPacketSizeCountsAddedProperties(t *testing.T) {
	b := start(t)
	c := b.connect(v5, "small", asking(codec.PropMaximumPacketSize, 100), asking(codec.PropTopicAliasMaximum, 5))
	c.subscribeWith(codec.Subscription{Filter: "identified", QoS: 1}, 1)
	c.Subscribe("aliased", 1)
	// An alias is optional, so it must not cost a message that fits without one.
	// Nor may one count as set by a packet that was not sent.
	b.publisher().publishAll([]*codec.Publish{
		ofSize(v5, "identified", 1, 99), message("identified", "small", 1), ofSize(v5, "aliased", 1, 100), message("aliased", "small", 1),
	})
	c.expect(message("identified", "small", 1), ofSize(v5, "aliased", 1, 100), message("aliased", "small", 1))
}

// MQTT-3.1.2-24, MQTT-3.1.2-25 hold for a repeat on a stricter connection.
func TestRepeatThatNoLongerFitsIsDropped(t *testing.T) {
	b := start(t)
	c, sent := b.subscriber(v5, "shrinking", "a", 1, persistent), []*codec.Publish{ofSize(v5, "a", 1, 200), message("a", "small", 1)}
	b.publisher().publishAll(sent)
	c.take(sent[0])
	c.take(sent[1])
	c = b.resume(v5, "shrinking", asking(codec.PropMaximumPacketSize, 100))
	c.expect(repeated(sent[1]))
	c.disconnect()
	b.resume(v5, "shrinking").expectQuiet()
	b.expectDropped(control.PacketTooLarge, 1)
}

// MQTT-3.1.2-29, MQTT-3.2.2-19, MQTT-3.4.2-2, MQTT-3.5.2-2, MQTT-3.9.2-1,
// MQTT-3.14.2-3: failures are still reported, without words. Package wire
// checks that part.
func TestReasonStringsAreLeftOutOnRequest(t *testing.T) {
	each(t, map[string]option{
		"no problem information": asking(codec.PropRequestProblemInfo, 0),
		"small packets":          asking(codec.PropMaximumPacketSize, 20),
	}, func(t *testing.T, terse option) {
		b := startLimited(t, limits.Limits{TopicLevels: 2})
		b.expectRefused(codec.NotAuthorized, hello(v5, "terse", terse, willOf(message("$SYS/a", "", 0))))
		c := b.connect(v5, "terse", terse)
		c.expectRejected(message("$SYS/a", "", 1), codec.NotAuthorized)
		c.expectRejected(message("a/b/c", "", 2), codec.TopicNameInvalid)
		c.expectSuback([]string{"a/b/c"}, codec.TopicFilterInvalid)
		expectReasons(t, c.Unsubscribe("a"), codec.NoSubscriptionExisted)
		c.SendRaw(packet(0x30, text("\xff"), []byte{0}))
		c.ExpectDisconnect(codec.MalformedPacket)
	})
}

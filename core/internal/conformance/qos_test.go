package conformance

import (
	"fmt"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// MQTT-3.8.4-8, MQTT-3.3.4-1, MQTT-2.2.1-5, MQTT-4.3.1-1, MQTT-4.3.2-2,
// MQTT-4.3.3-2, MQTT-4.3.3-4, MQTT-4.3.3-11; 3.1.1: MQTT-3.8.4-6.
func TestDeliveryUsesTheLowerQoS(t *testing.T) {
	eachPair(t, versions, kinds, func(t *testing.T, v codec.Version, k kind) {
		b := start(t)
		c := b.connect(v, k.id, k.session)
		for name, publisherVersion := range versions {
			publisher := b.connect(publisherVersion, "publisher-"+name)
			for granted := range byte(3) {
				c.Subscribe("a", granted)
				for published := range byte(3) {
					payload := fmt.Sprint(name, granted, published)
					publisher.Publish(message("a", payload, published))
					c.expect(message("a", payload, min(granted, published)))
				}
			}
		}
		c.expectQuiet()
	})
}

// MQTT-4.3.2-4, MQTT-4.3.3-8: Weir does not use 0x10 (no matching subscribers).
func TestUnheardMessageIsAcknowledged(t *testing.T) {
	c := start(t).publisher()
	expectReasons(t, []codec.Reason{c.Offer(message("a", "", 1)), c.Offer(message("a", "", 2))}, codec.Success, codec.Success)
}

// MQTT-4.3.2-5, MQTT-4.3.3-12, MQTT-3.3.1-3.
func TestFinishedPacketIDStartsANewMessage(t *testing.T) {
	eachPair(t, versions, ackedQoS, func(t *testing.T, v codec.Version, qos byte) {
		b := start(t)
		c, publisher := b.subscriber(v, "listener", "a", 2), b.connect(v, "publisher", persistent)
		for _, p := range series("a", qos, 0, 3) {
			publisher.Publish(withID(repeated(p), 7))
			c.expect(p)
		}
	})
}

// Once. MQTT-4.3.3-10; 3.1.1: MQTT-4.3.3-2.
func TestRepeatedQoS2IsDeliveredOnce(t *testing.T) {
	eachPair(t, versions, kinds, func(t *testing.T, v codec.Version, k kind) {
		b := start(t)
		c, publisher := b.subscriber(v, "listener", "a", 2), b.connect(v, k.id, k.session)
		p := withID(message("a", "0", 2), 7)
		publisher.Send(p, repeated(p))
		publisher.expectAck(codec.TypePubrec, 7, codec.Success)
		publisher.expectAck(codec.TypePubrec, 7, codec.Success)
		publisher.Publish(repeated(p))
		publisher.Publish(message("a", "1", 2))
		c.expect(series("a", 2, 0, 2)...)
	})
}

// MQTT-4.3.3-10: a repeat does not overwrite a newer retained message either.
func TestRepeatedQoS2IsNotRetainedAgain(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := start(t)
		old := withID(retained("a", "old", 2), 7)
		publisher := b.connect(v5, "publisher", persistent)
		publisher.Send(old)
		publisher.expectAck(codec.TypePubrec, 7, codec.Success)
		b.connect(v5, "other").Publish(retained("a", "new", 2))
		o.strike(b)
		b.resume(v5, "publisher").Publish(repeated(old))
		b.subscriber(v5, "listener", "a", 2).expect(retained("a", "new", 2))
	})
}

// MQTT-3.1.2-4: unreleased identifiers end with their session.
func TestNewSessionForgetsUnreleasedIDs(t *testing.T) {
	eachPair(t, kinds, outagesOrNone, func(t *testing.T, k kind, o outage) {
		b := start(t)
		b.subscriber(v5, "listener", "a", 2, persistent).disconnect()
		old := b.connect(v5, k.id, k.session)
		old.Send(withID(message("a", "0", 2), 7))
		old.expectAck(codec.TypePubrec, 7, codec.Success)
		o.strike(b)
		b.connect(v5, k.id, k.session, cleanStart).Publish(withID(message("a", "1", 2), 7))
		b.resume(v5, "listener").expect(series("a", 2, 0, 2)...)
	})
}

// MQTT-4.3.3-9.
func TestRefusedQoS2FreesItsID(t *testing.T) {
	b := start(t)
	c := b.subscriber(v5, "echo", "a", 2)
	c.expectRejected(withID(message("$SYS/a", "refused", 2), 7), codec.NotAuthorized)
	c.Publish(withID(message("a", "accepted", 2), 7))
	c.expect(message("a", "accepted", 2))
}

// MQTT-4.3.3-11: a client whose PUBCOMP was lost repeats its PUBREL.
func TestUnknownReleaseIsCompleted(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		c := start(t).connect(v, "forgetful")
		c.Send(ack(codec.TypePubrel, 7))
		if got := c.AwaitAck(codec.TypePubcomp, 7); v == v5 && got != codec.PacketIdentifierNotFound {
			t.Fatalf("the PUBCOMP says %v", got)
		}
	})
}

// MQTT-4.3.2-3, MQTT-4.3.3-3: only the matching acknowledgement ends a delivery.
func TestStrayAcknowledgementsFinishNothing(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		c := b.subscriber(v, "confused", "a", 2, persistent)
		b.publisher().publishAll([]*codec.Publish{message("a", "one", 1), message("a", "two", 2)})
		one, two := c.take(message("a", "one", 1)), c.take(message("a", "two", 2))
		c.Send(ack(codec.TypePuback, 40000), ack(codec.TypePubcomp, 40000), ack(codec.TypePubrec, 40000))
		if got := c.AwaitAck(codec.TypePubrel, 40000); v == v5 && got != codec.PacketIdentifierNotFound {
			t.Fatalf("the PUBREL says %v", got)
		}
		c.drop()
		b.resume(v, "confused").expect(repeated(one), repeated(two))
	})
}

// Section 2.2.1: each direction has identifiers of its own.
func TestInboundAndOutboundIDsAreIndependent(t *testing.T) {
	eachPair(t, kinds, ackedQoS, func(t *testing.T, k kind, qos byte) {
		b := start(t)
		watcher, c := b.subscriber(v5, "watcher", "out", 2), b.subscriber(v5, k.id, "in", 2, k.session)
		b.publisher().Publish(message("in", "hello", qos))
		id := c.take(message("in", "hello", qos)).PacketID

		// Finishing the client's own exchange leaves the delivery open...
		c.Publish(withID(message("out", "0", qos), id))
		c.Send(withID(message("out", "1", 2), id))
		c.expectAck(codec.TypePubrec, id, codec.Success)
		// ...and finishing the delivery leaves the next one unreleased.
		c.Acknowledge(withID(message("in", "hello", qos), id))
		c.Publish(withID(repeated(message("out", "1", 2)), id))
		watcher.expect(message("out", "0", qos), message("out", "1", 2))
		watcher.expectQuiet()
	})
}

// MQTT-4.4.0-1, MQTT-3.3.1-1, MQTT-4.6.0-1, MQTT-4.3.3-5, MQTT-4.3.3-6: each
// exchange goes on where it stood, under its identifier and before anything new.
func TestResumingRepeatsWhatIsUnacknowledged(t *testing.T) {
	eachPair(t, versions, persistentKinds, func(t *testing.T, v codec.Version, k kind) {
		b := start(t)
		c, publisher := b.subscriber(v, k.id, "a", 2, k.session), b.publisher()
		sent := []*codec.Publish{message("a", "received", 2), message("a", "open", 1), message("a", "done", 1), message("a", "open", 2)}
		publisher.publishAll(sent)
		received, first, done, second := c.take(sent[0]), c.take(sent[1]), c.take(sent[2]), c.take(sent[3])
		c.Acknowledge(done)
		c.Send(ack(codec.TypePubrec, received.PacketID))
		c.expectAck(codec.TypePubrel, received.PacketID, codec.Success)
		c.drop()
		publisher.Publish(message("a", "new", 1))
		b.restart()

		c = b.resume(v, k.id)
		c.expectAck(codec.TypePubrel, received.PacketID, codec.Success)
		c.Send(ack(codec.TypePubcomp, received.PacketID))
		c.expect(repeated(first), repeated(second), message("a", "new", 1))
		c.disconnect()
		b.resume(v, k.id).expectQuiet()
	})
}

// MQTT-4.4.0-1: nothing is sent again on a live connection.
func TestNothingIsRepeatedOnATimer(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := start(t)
		c := b.subscriber(v5, k.id, "a", 2, k.session)
		b.publisher().publishAll([]*codec.Publish{message("a", "open", 1), message("a", "received", 2)})
		c.take(message("a", "open", 1))
		id := c.take(message("a", "received", 2)).PacketID
		c.Send(ack(codec.TypePubrec, id))
		c.expectAck(codec.TypePubrel, id, codec.Success)
		b.advance(longAfter)
		c.expectQuiet()
	})
}

// MQTT-4.4.0-2, MQTT-4.3.3-4: a refusal ends the exchange and frees its quota.
func TestSubscriberMayRefuseAMessage(t *testing.T) {
	each(t, ackedQoS, func(t *testing.T, qos byte) {
		b := start(t)
		c := b.subscriber(v5, "fussy", "a", 2, persistent, receiveMaximum(1))
		b.publisher().publishAll(series("a", qos, 0, 2))
		c.refuse(c.take(message("a", "0", qos)))
		c.expect(message("a", "1", qos))
		c.drop()
		b.resume(v5, "fussy").expectQuiet()
	})
}

func (c *client) refuse(p *codec.Publish) {
	c.b.t.Helper()
	refusal := &codec.Ack{Kind: codec.TypePuback, PacketID: p.PacketID, Reason: codec.UnspecifiedError}
	if p.QoS == 2 {
		refusal.Kind = codec.TypePubrec
	}
	c.Send(refusal)
}

// MQTT-4.6.0-2, MQTT-4.6.0-3: a refusal, which needs no storage, does not
// overtake the acknowledgements before it.
func TestAcknowledgementsKeepTheirOrder(t *testing.T) {
	c := start(t).publisher()
	var packets []codec.Packet
	var want []codec.Ack
	for n := range uint16(60) {
		p, answer := withID(message("a", "", byte(n%2+1)), n+1), *ack(codec.TypePuback, n+1)
		if p.QoS == 2 {
			answer.Kind = codec.TypePubrec
		}
		if p.Retain = n%5 == 0; n%3 == 0 {
			p.Topic, answer.Reason = []byte("$SYS/a"), codec.NotAuthorized
		}
		packets, want = append(packets, p), append(want, answer)
	}
	c.Send(packets...)
	for _, answer := range want {
		c.expectAck(answer.Kind, answer.PacketID, answer.Reason)
	}
}

// MQTT-2.2.1-4: identifiers wrap, passing over one that is still in use.
func TestPacketIDsWrap(t *testing.T) {
	each(t, map[string]kind{"clean": clean, "DEVICE": device}, func(t *testing.T, k kind) {
		const batch, total = 1000, 67_000
		b := start(t)
		c, publisher := b.subscriber(v311, k.id, "a", 1, k.session), b.publisher()
		publisher.Publish(message("a", "never acknowledged", 1))
		c.take(message("a", "never acknowledged", 1))
		for first := 0; first < total; first += batch {
			publisher.publishAll(series("a", 1, first, first+batch))
			var acks []codec.Packet
			for n := first; n < first+batch; n++ {
				p := wire.Expect[*codec.Publish](c.Client)
				if numberOf(t, p) != n {
					t.Fatalf("got %s, want number %d", wire.Describe(p), n)
				}
				acks = append(acks, ack(codec.TypePuback, p.PacketID))
			}
			c.Send(acks...)
		}
	})
}

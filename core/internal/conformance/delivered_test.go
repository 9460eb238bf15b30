package conformance

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// Delivered, Ordered, MQTT-4.6.0-5: the backlog is complete, and new messages do
// not overtake it.
func TestBacklogComesFirstAndWhole(t *testing.T) {
	eachPair(t, persistentKinds, outagesOrNone, func(t *testing.T, k kind, o outage) {
		b := start(t)
		b.subscriber(v311, k.id, "#", 1, k.session).disconnect()
		sent := series("", 1, 0, 2000)
		for n, p := range sent {
			p.Topic = fmt.Append(nil, "topic/", n%7)
		}
		b.publisher().publishAll(sent[:1500])
		o.strike(b)
		c := b.resume(v311, k.id)
		b.connect(v5, "publisher").publishAll(sent[1500:])
		c.expect(sent...)
		c.expectQuiet()
	})
}

// Delivered: the reader's place never moves past what was sent but not
// acknowledged, nor past what still waited for the quota.
func TestUnacknowledgedMessagesSurviveAnOutage(t *testing.T) {
	eachPair(t, persistentKinds, outagesOrNone, func(t *testing.T, k kind, o outage) {
		b := start(t)
		c, sent := b.subscriber(v5, k.id, "a", 1, k.session, receiveMaximum(3)), series("a", 1, 0, 20)
		b.publisher().publishAll(sent)
		c.take(sent[0])
		c.expect(sent[1:10]...)
		c.take(sent[10])
		c.Ping()
		// Moving the clock has the progress saved.
		b.advance(longAfter)
		o.strike(b)

		c = b.resume(v5, k.id)
		c.expectFirstOrAgain(sent[:1])
		p := c.Receive()
		for o.forgetsAcks && numberOf(t, p) < 10 {
			p = c.Receive()
		}
		if numberOf(t, p) != 10 {
			t.Fatalf("got %s, want number 10", wire.Describe(p))
		}
		c.expectFirstOrAgain(sent[11:])
	})
}

// Ordered, MQTT-4.6.0-5, MQTT-4.6.0-6: across topics, QoS levels and reconnects.
// For a persistent subscriber, QoS 0 is ordered only among itself.
func TestEachPublishersOrderIsKept(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		const publishers, rounds, perRound = 5, 4, 30
		b := start(t)
		c := b.subscriber(v5, k.id, "#", 2, k.session)
		random := rand.New(rand.NewPCG(1, 2))
		for round := range rounds {
			for n := range publishers {
				batch := series("", 0, round*perRound, (round+1)*perRound)
				for _, p := range batch {
					p.Topic, p.QoS, p.Retain = fmt.Appendf(nil, "%d/%d", n, random.IntN(4)), byte(random.IntN(3)), random.IntN(4) == 0
				}
				publisher := b.connect(v311, fmt.Sprint("publisher-", n))
				publisher.publishAll(batch)
				publisher.disconnect()
			}
		}
		next := map[string]int{}
		for range publishers * rounds * perRound {
			p := c.Receive()
			lane := fmt.Sprint(p.Topic[0], k.id != clean.id && p.QoS == 0)
			if numberOf(t, p) < next[lane] {
				t.Fatalf("got %s after number %d", wire.Describe(p), next[lane]-1)
			}
			next[lane] = numberOf(t, p) + 1
		}
	})
}

// Once, MQTT-4.3.3-10, MQTT-4.3.3-12: whichever answer the publisher missed.
func TestInboundQoS2SurvivesAnOutage(t *testing.T) {
	eachPair(t, versions, outagesOrNone, func(t *testing.T, v codec.Version, o outage) {
		b := start(t)
		b.subscriber(v, "listener", "a", 2, persistent).disconnect()
		c, sent := b.connect(v, "publisher", persistent), series("a", 2, 0, 5)
		for i, p := range sent[:3] {
			c.Send(withID(repeated(p), uint16(i+1)))
			c.expectAck(codec.TypePubrec, uint16(i+1), codec.Success)
		}
		c.Release(3)
		// The second outage finds the first one's recovery behind it.
		for range 2 {
			o.strike(b)
			b.awaitDispatch()
		}
		c = b.resume(v, "publisher")
		c.Publish(withID(repeated(sent[0]), 1))
		c.Release(2)
		c.Publish(withID(repeated(sent[3]), 3))
		c.Publish(withID(repeated(sent[4]), 1))
		listener := b.resume(v, "listener")
		listener.expect(sent...)
		listener.expectQuiet()
	})
}

// Once, MQTT-4.4.0-1, MQTT-4.3.3-6: whichever step the subscriber had reached.
func TestOutboundQoS2SurvivesAnOutage(t *testing.T) {
	eachPair(t, persistentKinds, outages, func(t *testing.T, k kind, o outage) {
		b := start(t)
		c, sent := b.subscriber(v5, k.id, "a", 2, k.session), series("a", 2, 0, 3)
		b.publisher().publishAll(sent)
		c.expect(sent[0])
		released, open := c.take(sent[1]), c.take(sent[2])
		c.Send(ack(codec.TypePubrec, released.PacketID))
		c.expectAck(codec.TypePubrel, released.PacketID, codec.Success)
		o.strike(b)

		c = b.resume(v5, k.id)
		c.expectAck(codec.TypePubrel, released.PacketID, codec.Success)
		c.Send(ack(codec.TypePubcomp, released.PacketID))
		c.expect(repeated(open))
		c.expectQuiet()
	})
}

// Delivered, Ordered, Once: crashes at seeded points of a QoS 2 stream, with a
// subscriber that behaves as section 4.3.3 asks.
func TestQoS2StreamThroughRepeatedCrashes(t *testing.T) {
	eachPair(t, persistentKinds, byName("a", "$share/g/a"), func(t *testing.T, k kind, filter string) {
		const rounds, perRound = 6, 20
		b := start(t)
		b.subscriber(v311, k.id, filter, 2, k.session).disconnect()
		random := rand.New(rand.NewPCG(3, 4))
		unreleased, next := map[uint16]bool{}, 0
		step := func(c *client) {
			packet, err := c.Read()
			b.must("read", err)
			switch p := packet.(type) {
			case *codec.Ack:
				delete(unreleased, p.PacketID)
				c.Send(ack(codec.TypePubcomp, p.PacketID))
			case *codec.Publish:
				if !unreleased[p.PacketID] {
					if numberOf(t, p) != next {
						t.Fatalf("got %s, want number %d", wire.Describe(p), next)
					}
					unreleased[p.PacketID] = true
					next++
				}
				c.Send(ack(codec.TypePubrec, p.PacketID))
			}
		}
		for round := range rounds {
			c := b.resume(v311, k.id)
			b.publisher().publishAll(series("a", 2, round*perRound, (round+1)*perRound))
			for steps := random.IntN(2 * perRound); steps > 0 && next < (round+1)*perRound; steps-- {
				step(c)
			}
			b.crash()
		}
		c := b.resume(v311, k.id)
		b.publisher().Publish(series("a", 2, rounds*perRound, rounds*perRound+1)[0])
		for next <= rounds*perRound {
			step(c)
		}
	})
}

// Delivered: damage is never skipped in silence. It stops the start, unless the
// operator asks for the rest to be salvaged.
func TestDamagedLogIsNotSkipped(t *testing.T) {
	skipOnCluster(t, "a node of a cluster replays no log as it starts")
	b := start(t)
	b.subscriber(v5, "listener", "a", 1, persistent).disconnect()
	publisher := b.publisher()
	b.store.shut(held)
	for _, payload := range []string{"before", "in the bad sector", "after"} {
		publisher.Publish(message("a", payload, 1))
	}
	b.kill()
	b.damaged = []byte("bad sector")
	if err := b.tryBoot(); !errors.Is(err, storage.ErrCorrupt) {
		t.Fatalf("the start gave %v, want damage reported", err)
	}
	b.salvage = true
	b.boot()
	b.resume(v5, "listener").expect(message("a", "before", 1), message("a", "after", 1))
}

// Delivered: one message reaches many sessions, on every shard.
func TestFanOutSurvivesACrash(t *testing.T) {
	const count = 50
	b := start(t)
	for n := range count {
		b.subscriber(v311, fmt.Sprint("device-", n), "a", 1, persistent).disconnect()
	}
	b.publisher().publishAll(series("a", 1, 0, 5))
	b.crash()
	b.expectCount("sessions", count, func() int64 { return b.stats().Sessions })
	for n := range count {
		b.resume(v311, fmt.Sprint("device-", n)).expect(series("a", 1, 0, 5)...)
	}
	b.expectCount("messages out", count*5, func() int64 { return b.stats().MessagesOut })
}

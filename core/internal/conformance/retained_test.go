package conformance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// MQTT-3.3.1-5, MQTT-3.3.1-8, MQTT-3.3.1-9, MQTT-3.3.1-12, MQTT-3.8.4-4,
// MQTT-3.8.4-8; 3.1.1: MQTT-3.3.1-6 to -9, MQTT-3.3.1-12, MQTT-3.8.4-3.
func TestRetainedMessageIsReplacedAndReplayed(t *testing.T) {
	eachPair(t, versions, kinds, func(t *testing.T, v codec.Version, k kind) {
		b := start(t)
		c, publisher := b.subscriber(v, k.id, "a", 2, k.session), b.connect(v, "publisher")
		for published := range byte(3) {
			payload := fmt.Sprint("at QoS ", published)
			publisher.publishAll([]*codec.Publish{retained("a", payload, published), message("a", "passing", published)})
			c.expect(message("a", payload, published), message("a", "passing", published))
			for granted := range byte(3) {
				c.Send(&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "a", QoS: granted}}})
				wire.Expect[*codec.Suback](c.Client)
				c.expect(retained("a", payload, min(published, granted)))
			}
		}
		c.expectQuiet()
	})
}

// MQTT-3.3.1-6, MQTT-3.3.1-7; 3.1.1: MQTT-3.3.1-10, MQTT-3.3.1-11, MQTT-3.1.2.7.
// What was cleared does not come back after an outage, and the rest is kept.
func TestEmptyPayloadClearsARetainedMessage(t *testing.T) {
	eachPair(t, versions, outagesOrNone, func(t *testing.T, v codec.Version, o outage) {
		b := start(t)
		live, publisher := b.subscriber(v, "live", "a/cleared", 1), b.connect(v, "publisher")
		publisher.publishAll([]*codec.Publish{
			retained("a/cleared", "old", 1), retained("a/kept", "old", 1), retained("a/kept", "new", 0),
			retained("a/cleared", "", 1), retained("a/never", "", 1), message("a/kept", "", 1),
		})
		publisher.disconnect()
		live.expect(message("a/cleared", "old", 1), message("a/cleared", "", 1))
		o.strike(b)
		late := b.subscriber(v, "late", "a/+", 1)
		late.expect(retained("a/kept", "new", 0))
		late.expectQuiet()
	})
}

// MQTT-3.3.1-9, MQTT-3.3.1-10, MQTT-3.3.1-11.
func TestRetainHandling(t *testing.T) {
	b := start(t)
	b.publisher().Publish(retained("a", "kept", 1))
	c := b.connect(v5, "listener", persistent)
	subscribe := func(handling byte, isSent bool) {
		t.Helper()
		c.subscribeWith(codec.Subscription{Filter: "a", QoS: 1, RetainHandling: handling}, 0)
		if isSent {
			c.expect(retained("a", "kept", 1))
		}
		c.expectQuiet()
	}
	subscribe(2, false)
	subscribe(1, false)
	subscribe(0, true)
	c.Unsubscribe("a")
	subscribe(1, true)
	b.restart()
	// Resuming a session is not subscribing, and its subscriptions are not new.
	c = b.resume(v5, "listener")
	subscribe(1, false)
}

// MQTT-3.3.1-12, MQTT-3.3.1-13, also for a message that waited in a mailbox.
func TestRetainAsPublished(t *testing.T) {
	each(t, byName("a", "$share/g/a"), func(t *testing.T, filter string) {
		b := start(t)
		c := b.connect(v5, "faithful", persistent)
		c.subscribeWith(codec.Subscription{Filter: filter, QoS: 1, RetainAsPublished: true}, 0)
		c.disconnect()
		b.subscriber(v5, "plain", "a", 1, persistent).disconnect()
		b.publisher().publishAll([]*codec.Publish{retained("a", "0", 1), message("a", "1", 1)})
		b.resume(v5, "faithful").expect(retained("a", "0", 1), message("a", "1", 1))
		b.resume(v5, "plain").expect(series("a", 1, 0, 2)...)
	})
}

// MQTT-3.3.4-3, MQTT-3.8.4-5: each subscription has its own replay and identifier.
func TestRetainedMessageCarriesTheSubscriptionIdentifier(t *testing.T) {
	b := start(t)
	b.publisher().Publish(retained("a/b", "kept", 1))
	c := b.connect(v5, "listener")
	for identifier, filter := range map[uint32]string{1: "a/b", 2: "a/+"} {
		c.subscribeWith(codec.Subscription{Filter: filter, QoS: 1}, identifier)
		expectNumbers(t, c.expect(retained("a/b", "kept", 1)).Properties, codec.PropSubscriptionID, identifier)
	}
}

// MQTT-3.3.2-5: an expired message takes its predecessor with it.
func TestExpiredRetainedMessageLeavesNothing(t *testing.T) {
	b := start(t)
	b.publisher().publishAll([]*codec.Publish{retained("a", "old", 1), expiringIn(10, retained("a", "new", 1))})
	b.advance(11 * time.Second)
	b.subscriber(v5, "late", "a", 1).expectQuiet()
}

func (b *broker) retainSeries(count int, qos byte) {
	b.t.Helper()
	messages := series("", qos, 0, count)
	for n, p := range messages {
		p.Topic, p.Retain = fmt.Appendf(nil, "home/%05d/state", n), true
	}
	// The last PUBACK vouches for the QoS 0 messages before it.
	b.publisher().publishAll(append(messages, retained("elsewhere", "x", 1)))
}

// MQTT-3.3.1-9: a replay is streamed, so the queue limit does not cut it off.
func TestManyRetainedMessagesAreStreamed(t *testing.T) {
	const count = 20_000
	b := startLimited(t, limits.Limits{QueueMessages: 100, QueueBytes: 16 << 10, MailboxMessages: 100})
	b.retainSeries(count, 1)
	for _, c := range []*client{b.subscriber(v311, "clean", "home/+/state", 0), b.subscriber(v5, "device", "home/#", 1, persistent)} {
		for n := range count {
			if p := c.Receive(); numberOf(t, p) != n || !p.Retain {
				t.Fatalf("%q got %s, want number %d", c.id, wire.Describe(p), n)
			}
		}
	}
}

// Visible: a subscriber ends up with the newest value of a topic that changes
// while its replay is held up.
func TestReplayDoesNotBuryANewerMessage(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		const count = 50
		b := start(t)
		b.retainSeries(count, 1)
		c := b.subscriber(v5, k.id, "home/#", 1, k.session, receiveMaximum(1))
		first := wire.Expect[*codec.Publish](c.Client)
		b.connect(v5, "updater").publishAll([]*codec.Publish{retained("home/00020/state", "new", 1), retained("home/00030/state", "", 1)})
		b.awaitDispatch()
		c.Acknowledge(first)

		last := map[string]string{}
		for live := 0; live < 2 || last["home/00049/state"] == ""; {
			p := c.Receive()
			if last[string(p.Topic)] = string(p.Payload); !p.Retain {
				live++
			}
		}
		if last["home/00020/state"] != "new" || last["home/00030/state"] != "" {
			t.Fatalf("the subscriber ends up with %q", last)
		}
		c.expectQuiet()
	})
}

// Visible, MQTT-4.4.0-1: a replay that is cut short goes on with the session.
func TestReplayResumesWithItsSession(t *testing.T) {
	eachPair(t, outagesOrNone, ackedQoS, func(t *testing.T, o outage, qos byte) {
		const count = 10
		b := start(t)
		b.retainSeries(count, qos)
		c := b.subscriber(v5, "listener", "home/#", 2, persistent, receiveMaximum(2))
		c.take(retained("home/00000/state", "0", qos))
		o.strike(b)
		c = b.resume(v5, "listener")
		for seen := map[int]bool{}; len(seen) < count; {
			p := c.Receive()
			if n := numberOf(t, p); seen[n] && (qos == 2 || !o.forgetsAcks) || !p.Retain {
				t.Fatalf("got %s, which is a second copy or not retained", wire.Describe(p))
			}
			seen[numberOf(t, p)] = true
		}
	})
}

// MQTT-3.10.4-2.
func TestUnsubscribeStopsAReplay(t *testing.T) {
	b := start(t)
	b.retainSeries(10, 1)
	c := b.subscriber(v5, "listener", "home/#", 1, receiveMaximum(1))
	first := wire.Expect[*codec.Publish](c.Client)
	c.Unsubscribe("home/#")
	c.Acknowledge(first)
	c.expectQuiet()
}

// Home-automation bridges retain payloads of several megabytes.
func TestLargeRetainedPayload(t *testing.T) {
	each(t, transports, func(t *testing.T, listener string) {
		b := start(t)
		large := retained("bridge/devices", strings.Repeat("0123456789", 300_000), 1)
		b.dialOver(listener, v311).login("bridge").Publish(large)
		b.crash()
		c := b.dialOver(listener, v311).login("dashboard", persistent)
		c.Subscribe("bridge/#", 1)
		c.expect(large)
	})
}

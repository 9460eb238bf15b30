package conformance

import (
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// MQTT-3.8.4-1, MQTT-3.8.4-2, MQTT-3.8.4-5, MQTT-3.8.4-6, MQTT-3.8.4-7,
// MQTT-3.9.3-1, MQTT-2.2.1-6.
func TestSubackAnswersEachFilterInOrder(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		c := b.connect(v, "listener")
		reasons := c.Request(codec.Subscribe{Subscriptions: []codec.Subscription{
			{Filter: "a", QoS: 2}, {Filter: "b", QoS: 0}, {Filter: "c", QoS: 1}, {Filter: "a", QoS: 1},
		}})
		expectReasons(t, reasons, codec.GrantedQoS2, codec.Success, codec.GrantedQoS1, codec.GrantedQoS1)
		b.expectCount("subscriptions", 3, func() int64 { return b.stats().Subscriptions })
		b.awaitEvent("the subscription is reported", 0, func(e control.Event) bool {
			return e.Kind == control.Subscribed && e.ClientID == "listener" && e.Topic == "b"
		})
		b.publisher().publishAll([]*codec.Publish{message("a", "", 2), message("b", "", 2), message("c", "", 2)})
		c.expect(message("a", "", 1), message("b", "", 0), message("c", "", 1))
	})
}

// MQTT-3.8.4-3, MQTT-3.8.4-4: replacing a subscription in mid-stream neither
// loses nor doubles a message.
func TestResubscribingLosesNothing(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := start(t)
		c, publisher := b.subscriber(v5, k.id, "a", 1, k.session), b.publisher()
		sent := series("a", 1, 0, 50)
		for i, p := range sent {
			publisher.Publish(p)
			c.subscribeWith(codec.Subscription{Filter: "a", QoS: 1, RetainAsPublished: i%2 == 0}, uint32(i))
		}
		c.expect(sent...)
		c.expectQuiet()
	})
}

// MQTT-3.3.4-2, MQTT-3.3.4-3, MQTT-3.3.4-4; 3.1.1: MQTT-3.3.5-1.
func TestOverlappingSubscriptionsGiveOneCopy(t *testing.T) {
	eachPair(t, versions, kinds, func(t *testing.T, v codec.Version, k kind) {
		b := start(t)
		c, publisher := b.connect(v, k.id, k.session), b.publisher()
		c.subscribeWith(codec.Subscription{Filter: "a/b", QoS: 0}, 1)
		c.subscribeWith(codec.Subscription{Filter: "a/+", QoS: 2}, 268_435_455)
		c.subscribeWith(codec.Subscription{Filter: "#", QoS: 1}, 0)
		c.subscribeWith(codec.Subscription{Filter: "+/b", QoS: 1}, 300)
		publisher.publishAll([]*codec.Publish{message("a/b", "all", 2), message("x/b", "two", 2), message("x", "one", 2)})
		all, two, one := c.expect(message("a/b", "all", 2)), c.expect(message("x/b", "two", 1)), c.expect(message("x", "one", 1))
		if v == v5 {
			expectNumbers(t, all.Properties, codec.PropSubscriptionID, 1, 300, 268_435_455)
			expectNumbers(t, two.Properties, codec.PropSubscriptionID, 300)
			expectNumbers(t, one.Properties, codec.PropSubscriptionID)
		}
		c.expectQuiet()
	})
}

// MQTT-3.8.4-3, MQTT-3.3.4-3: the new subscription's identifier, or its lack of
// one, replaces the old.
func TestResubscribingReplacesTheIdentifier(t *testing.T) {
	c := start(t).connect(v5, "echo")
	echo := func(identifier uint32) codec.Properties {
		c.subscribeWith(codec.Subscription{Filter: "a"}, identifier)
		c.Publish(message("a", "hello", 0))
		return c.expect(message("a", "hello", 0)).Properties
	}
	expectNumbers(t, echo(1), codec.PropSubscriptionID, 1)
	expectNumbers(t, echo(2), codec.PropSubscriptionID, 2)
	expectNumbers(t, echo(0), codec.PropSubscriptionID)
}

// MQTT-3.1.2-23: options and identifiers are part of the session.
func TestSubscriptionOptionsSurviveAnOutage(t *testing.T) {
	each(t, outages, func(t *testing.T, o outage) {
		b := start(t)
		c := b.connect(v5, "listener", persistent)
		c.Subscribe("a", 2)
		c.subscribeWith(codec.Subscription{Filter: "a", QoS: 1, NoLocal: true, RetainAsPublished: true}, 9)
		o.strike(b)
		c = b.resume(v5, "listener")
		c.Publish(message("a", "own", 2))
		b.publisher().Publish(retained("a", "other", 2))
		expectNumbers(t, c.expect(retained("a", "other", 1)).Properties, codec.PropSubscriptionID, 9)
		c.expectQuiet()
	})
}

// MQTT-3.8.3-3. An overlapping subscription without No Local still matches,
// on its own terms.
func TestNoLocal(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := start(t)
		c := b.connect(v5, k.id, k.session)
		c.subscribeWith(codec.Subscription{Filter: "a/#", QoS: 2, NoLocal: true}, 1)
		c.subscribeWith(codec.Subscription{Filter: "a/echo", QoS: 1}, 2)
		c.publishAll([]*codec.Publish{message("a/own", "", 0), message("a/own", "", 2), message("a/echo", "", 2)})
		expectNumbers(t, c.expect(message("a/echo", "", 1)).Properties, codec.PropSubscriptionID, 2)
		b.publisher().Publish(message("a/own", "other", 2))
		c.expect(message("a/own", "other", 2))
	})
}

// MQTT-3.8.3-3 knows no exception for retained messages.
func TestNoLocalCoversRetainedMessages(t *testing.T) {
	b := start(t)
	c := b.connect(v5, "listener")
	c.Publish(retained("a/1", "own", 1))
	b.publisher().Publish(retained("a/2", "other", 1))
	c.subscribeWith(codec.Subscription{Filter: "a/+", QoS: 1, NoLocal: true}, 0)
	c.expect(retained("a/2", "other", 1))
	c.expectQuiet()
}

// MQTT-3.10.4-1, MQTT-3.10.4-2, MQTT-3.10.4-4, MQTT-3.10.4-5, MQTT-3.10.4-6,
// MQTT-3.11.3-1. What was unsubscribed does not come back after an outage.
func TestUnsubscribe(t *testing.T) {
	eachPair(t, versions, outagesOrNone, func(t *testing.T, v codec.Version, o outage) {
		const gone, unknown = codec.Success, codec.NoSubscriptionExisted
		b := start(t)
		c := b.connect(v, "listener", persistent)
		for _, filter := range []string{"a/1", "b/+", "$share/g/c/1", "d/1"} {
			c.Subscribe(filter, 1)
		}
		if reasons := c.Unsubscribe("#", "a/1", "b/1", "a/1", "$share/g/c/1", "$share/g/d/1"); v == v5 {
			expectReasons(t, reasons, unknown, gone, unknown, unknown, gone, unknown)
		}
		b.awaitEvent("the change is reported", 0, func(e control.Event) bool { return e.Kind == control.Unsubscribed && e.Topic == "a/1" })
		o.strike(b)
		c = b.resume(v, "listener")
		b.publisher().publishAll([]*codec.Publish{message("a/1", "", 1), message("b/1", "", 1), message("c/1", "", 1), message("d/1", "", 1)})
		c.expect(message("b/1", "", 1), message("d/1", "", 1))
		c.expectQuiet()
	})
}

// MQTT-3.10.4-3.
func TestUnsubscribeFinishesWhatIsInFlight(t *testing.T) {
	eachPair(t, byName("a", "$share/g/a"), ackedQoS, func(t *testing.T, filter string, qos byte) {
		b := start(t)
		c := b.subscriber(v5, "listener", filter, 2, persistent, receiveMaximum(1))
		b.publisher().Publish(message("a", "begun", qos))
		begun := c.take(message("a", "begun", qos))
		c.Unsubscribe(filter)
		if filter == "a" || qos == 2 {
			c = b.resume(v5, "listener", receiveMaximum(1))
			c.take(repeated(begun))
		}
		c.Acknowledge(begun)
		c.expectQuiet()
	})
}

// Visible: a subscription takes every message after its SUBACK, and none that
// was acknowledged before its SUBSCRIBE or sent after its UNSUBACK.
func TestSubscriptionBeginsAndEndsOnTime(t *testing.T) {
	eachPair(t, kinds, byName("a", "$share/g/a"), func(t *testing.T, k kind, filter string) {
		b := start(t)
		c, publisher := b.connect(v5, k.id, k.session), b.publisher()
		for round := range 30 {
			qos := byte(round % 3)
			publisher.Publish(message("a", "outside", 1))
			c.Subscribe(filter, 2)
			publisher.Publish(message("a", "inside", qos))
			c.expect(message("a", "inside", qos))
			c.Unsubscribe(filter)
		}
		c.expectQuiet()
	})
}

// Visible, while dispatch lags: old messages do not reach a new subscription,
// where they would follow a newer retained one, nor a session begun afresh.
func TestLaggingDispatchSparesNewSubscriptions(t *testing.T) {
	b := start(t)
	b.subscriber(v5, "reborn", "a", 1, persistent).disconnect()
	b.subscriber(v5, "anchor", "a", 1, persistent).disconnect()
	publisher := b.publisher()
	b.store.shut(held)
	publisher.Publish(message("a", "blocks dispatch", 1))
	b.await("dispatch is blocked", b.store.hasCaught)
	publisher.publishAll([]*codec.Publish{retained("a", "old", 1), retained("a", "new", 1)})
	late := []*client{b.subscriber(v5, "late", "a", 1), b.subscriber(v5, "reborn", "a", 1)}
	b.store.open()
	for _, c := range late {
		c.expect(retained("a", "new", 1))
		c.expectQuiet()
	}
}

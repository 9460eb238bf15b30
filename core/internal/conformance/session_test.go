package conformance

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/control"
)

// MQTT-3.1.2-5, MQTT-3.1.2-6, MQTT-3.1.2-23, MQTT-3.2.2-3, MQTT-4.5.0-1;
// 3.1.1: MQTT-3.1.2-4, MQTT-3.1.2-5, MQTT-3.2.2-2. QoS 0 is not kept, and counted.
func TestPersistentSessionCollectsMessages(t *testing.T) {
	eachPair(t, versions, persistentKinds, func(t *testing.T, v codec.Version, k kind) {
		b := start(t)
		b.subscriber(v, k.id, "a/+", 2, k.session).disconnect()
		b.publisher().publishAll([]*codec.Publish{message("a/0", "lost", 0), message("a/1", "one", 1), message("a/2", "two", 2)})
		b.expectDropped(control.Offline, 1)
		c := b.resume(v, k.id)
		c.expect(message("a/1", "one", 1), message("a/2", "two", 2))
		c.disconnect()
		b.resume(v, k.id).expectQuiet()
	})
}

// MQTT-3.1.2-4, MQTT-3.2.2-2; 3.1.1: MQTT-3.1.2-6.
func TestCleanStartDiscardsTheSession(t *testing.T) {
	eachPair(t, versions, outagesOrNone, func(t *testing.T, v codec.Version, o outage) {
		b := start(t)
		old := b.subscriber(v, "amnesiac", "a", 1, persistent)
		publisher := b.publisher()
		publisher.Publish(message("a", "in flight", 1))
		old.take(message("a", "in flight", 1))
		old.drop()
		publisher.Publish(message("a", "waiting", 1))

		fresh := b.connect(v, "amnesiac")
		b.awaitSessionEnd("amnesiac", control.CleanStart)
		publisher.Publish(message("a", "unsubscribed", 1))
		fresh.expectQuiet()
		fresh.disconnect()
		o.strike(b)
		b.connect(v, "amnesiac", persistent).expectQuiet()
	})
}

// MQTT-3.1.2-4, MQTT-3.1.2-23: in MQTT 5 a clean start may begin a lasting session.
func TestCleanStartMayBeginAPersistentSession(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := start(t)
		b.subscriber(v5, "reborn", "old", 1, persistent).disconnect()
		b.publisher().Publish(message("old", "before", 1))
		b.subscriber(v5, "reborn", "new", 1, persistent, cleanStart).disconnect()
		o.strike(b)
		b.publisher().publishAll([]*codec.Publish{message("old", "after", 1), message("new", "after", 1)})
		b.resume(v5, "reborn").expect(message("new", "after", 1))
	})
}

// MQTT-3.1.2-5, MQTT-4.1.0-2: expiry 0 resumes a session for one last connection.
func TestSessionResumedWithoutExpiryEndsWithItsConnection(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := start(t)
		b.subscriber(v5, "leaving", "a", 1, persistent).disconnect()
		publisher := b.publisher()
		publisher.Publish(message("a", "0", 1))
		c := b.reconnect(v5, "leaving", expiring(0))
		publisher.Publish(message("a", "1", 1))
		c.expect(series("a", 1, 0, 2)...)
		c.disconnect()
		o.strike(b)
		b.connect(v5, "leaving", persistent).expectQuiet()
	})
}

// MQTT-3.1.3-2: the session belongs to the ID, whatever version its client speaks.
func TestSessionOutlivesAChangeOfVersion(t *testing.T) {
	b := start(t)
	c := b.connect(v5, "fickle", persistent)
	c.subscribeWith(codec.Subscription{Filter: "a", QoS: 1}, 7)
	sent := message("a", "hello", 1)
	sent.Properties = sent.Properties.AddUser("k", "v")
	b.publisher().Publish(sent)
	first := c.take(sent)
	b.resume(v311, "fickle").take(repeated(first))
	expectProperties(t, b.resume(v5, "fickle").expect(repeated(first)).Properties, first.Properties)
}

// MQTT-3.1.2-23, MQTT-4.1.0-2. Each connection starts the interval anew, and
// what the session held is counted.
func TestSessionExpires(t *testing.T) {
	each(t, persistentKinds, func(t *testing.T, k kind) {
		b := start(t)
		b.subscriber(v5, k.id, "a", 1, expiring(100)).disconnect()
		for range 2 {
			b.advance(99 * time.Second)
			b.reconnect(v5, k.id, expiring(100)).drop()
		}
		b.publisher().publishAll(series("a", 1, 0, 3))
		b.awaitDispatch()
		b.advance(101 * time.Second)
		b.awaitSessionEnd(k.id, control.Expired)
		b.expectDropped(control.SubscriptionEnded, 3)
		b.expectCount("subscriptions", 0, func() int64 { return b.stats().Subscriptions })
		b.connect(v5, k.id, persistent).expectQuiet()
	})
}

// 3.1.1: MQTT-3.1.2-4 sets no end to a session, nor does 0xFFFFFFFF in MQTT 5.
func TestSessionWithoutExpiryLasts(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		b.subscriber(v, "hermit", "a", 1, persistent).disconnect()
		b.advance(150 * 365 * 24 * time.Hour)
		b.publisher().Publish(message("a", "at last", 1))
		b.resume(v, "hermit").expect(message("a", "at last", 1))
	})
}

// Section 3.14.2.2.2.
func TestDisconnectChangesSessionExpiry(t *testing.T) {
	b := start(t)
	b.connect(v5, "longer", expiring(10)).disconnectWith(disconnectExpiring(1000))
	b.connect(v5, "shorter", expiring(1000)).disconnectWith(disconnectExpiring(10))
	b.connect(v5, "none", expiring(1000)).disconnectWith(disconnectExpiring(0))
	b.connect(v5, "none", persistent)
	b.restart()
	b.advance(11 * time.Second)
	b.resume(v5, "longer")
	b.connect(v5, "shorter", persistent)
}

// Section 3.14.2.2.2: such a DISCONNECT is invalid, so the will is published.
func TestDisconnectCannotMakeASessionPersistent(t *testing.T) {
	b := start(t)
	watcher := b.watchWills()
	c := b.connect(v5, "regretful", willOf(lastWords()))
	c.Send(disconnectExpiring(100))
	c.ExpectDisconnect(codec.ProtocolError)
	watcher.expect(lastWords())
	b.connect(v5, "regretful", persistent)
}

// The cap also ends abandoned 3.x sessions, and a DISCONNECT cannot get round it.
func TestSessionExpiryCap(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := startLimited(t, limits.Limits{SessionExpiry: time.Minute})
		b.connect(v, "absent", persistent).disconnect()
		b.advance(59 * time.Second)
		b.resume(v, "absent").disconnectWith(disconnectExpiring(1000))
		b.advance(61 * time.Second)
		b.awaitSessionEnd("absent", control.Expired)
		b.connect(v, "absent", persistent)
	})
}

// MQTT-4.1.0-2: the interval neither restarts with the broker nor stands still
// while it is down.
func TestSessionExpiryRunsThroughAnOutage(t *testing.T) {
	each(t, outages, func(t *testing.T, o outage) {
		b := start(t)
		for id, seconds := range map[string]uint32{"during": 60, "after": 100, "later": 102} {
			b.connect(v5, id, expiring(seconds)).disconnect()
		}
		// The times of leaving are not acknowledged, so only a stop is sure to save them.
		b.restart()
		b.advance(40 * time.Second)
		o.begin(b)
		b.advance(40 * time.Second)
		o.end(b)
		b.connect(v5, "during", persistent)
		b.advance(21 * time.Second)
		b.connect(v5, "after", persistent)
		b.resume(v5, "later")
	})
}

// When the connection ended is unknown, so the interval counts from the restart,
// and a second one does not start it again.
func TestSessionExpiryOfAClientConnectedAtACrash(t *testing.T) {
	b := start(t)
	b.connect(v5, "prompt", expiring(100))
	b.connect(v5, "tardy", expiring(100))
	b.advance(time.Hour)
	b.kill()
	b.advance(time.Hour)
	b.boot()
	b.advance(99 * time.Second)
	b.resume(v5, "prompt")
	b.restart()
	b.advance(2 * time.Second)
	b.connect(v5, "tardy", persistent)
}

// 3.1.1: MQTT-3.1.2-6.
func TestCleanSessionDoesNotSurviveAnOutage(t *testing.T) {
	eachPair(t, versions, outages, func(t *testing.T, v codec.Version, o outage) {
		b := start(t)
		c := b.subscriber(v, "fleeting", "a", 1)
		c.Subscribe("$share/g/a", 1)
		o.strike(b)
		b.expectCount("sessions and subscriptions", 0, func() int64 { return b.stats().Sessions + b.stats().Subscriptions })
		b.publisher().Publish(message("a", "unheard", 1))
		b.connect(v, "fleeting", persistent).expectQuiet()
	})
}

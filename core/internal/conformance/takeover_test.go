package conformance

import (
	"errors"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// One owner. MQTT-3.1.4-3, MQTT-4.4.0-1; 3.1.1: MQTT-3.1.4-2.
func TestTakeoverMovesTheSession(t *testing.T) {
	eachPair(t, versions, persistentKinds, func(t *testing.T, v codec.Version, k kind) {
		b := start(t)
		old, publisher := b.subscriber(v, k.id, "a", 1, k.session), b.publisher()
		publisher.Publish(message("a", "in flight", 1))
		inFlight := old.take(message("a", "in flight", 1))

		heir := b.resume(v, k.id)
		old.ExpectDisconnect(codec.SessionTakenOver)
		old.expectCause(control.TakenOver)
		publisher.Publish(message("a", "later", 1))
		heir.expect(repeated(inFlight), message("a", "later", 1))
		heir.expectQuiet()
	})
}

// MQTT-4.1.0-2: a session without expiry ends with the connection that is taken over.
func TestTakeoverEndsACleanSession(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		old := b.subscriber(v, "twin", "old", 1)
		heir := b.subscriber(v, "twin", "new", 1, persistent)
		old.ExpectDisconnect(codec.SessionTakenOver)
		b.publisher().publishAll([]*codec.Publish{message("old", "unheard", 1), message("new", "heard", 1)})
		heir.expect(message("new", "heard", 1))
	})
}

// One owner: neither what the old socket still sends nor its late close touches
// the session.
func TestOldConnectionIsPowerless(t *testing.T) {
	eachPair(t, kinds, transports, func(t *testing.T, k kind, listener string) {
		b := start(t)
		watcher := b.subscriber(v5, "watcher", "#", 2)
		old := b.dialOver(listener, v5).login(k.id, k.session)
		old.Subscribe("a", 1)
		heir := b.dial(v5).login(k.id, k.session, willOf(lastWords()))
		heir.Subscribe("a", 1)

		// The broker may have closed the socket already.
		_ = old.Write(
			&codec.Unsubscribe{PacketID: 9, Filters: []string{"a"}},
			retained("a", "from the grave", 0),
			disconnectExpiring(0),
		)
		old.Close()
		old.expectCause(control.TakenOver)
		watcher.expectQuiet()

		b.publisher().Publish(message("a", "heard", 1))
		heir.expect(message("a", "heard", 1))
		watcher.expect(message("a", "heard", 1))
		heir.drop()
		watcher.expect(lastWords())
	})
}

// One owner: a connection that is taken over while storage has yet to confirm
// it leaves no will, and its late confirmation harms nobody.
func TestTakeoverWhileConnecting(t *testing.T) {
	b := start(t)
	b.watchWills().disconnect()
	b.subscriber(v5, "twin", "a", 1, persistent).disconnect()
	b.restart()
	old, heir := b.dial(v5), b.dial(v5)
	b.table.shut(held)
	old.Send(hello(v5, "twin", persistent, willOf(lastWords())))
	b.await("the will reaches the table", func() bool { return b.table.hasCaughtValue(lastWords().Payload) })
	heir.Send(hello(v5, "twin", persistent))
	old.expectCause(control.TakenOver)
	b.table.open()
	heir.expectAccepted()
	b.publisher().Publish(message("a", "heard", 1))
	heir.expect(message("a", "heard", 1))
	b.crash()
	b.resumeWatcher().expectQuiet()
}

// One owner: of many that connect at once, exactly one is left, and it hears.
func TestSimultaneousConnectsLeaveOneOwner(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := start(t)
		rivals := make([]*client, 12)
		for i := range rivals {
			rivals[i] = b.dial(v5)
		}
		for _, c := range rivals {
			c.Send(hello(v5, k.id, k.session))
		}
		b.expectEnded(control.TakenOver, len(rivals)-1)
		var owners []*client
		for _, c := range rivals {
			if c.survives() {
				owners = append(owners, c)
			}
		}
		if len(owners) != 1 {
			t.Fatalf("%d connections are left, want 1", len(owners))
		}
		owners[0].Subscribe("a", 1)
		b.publisher().Publish(message("a", "heard", 1))
		owners[0].expect(message("a", "heard", 1))
	})
}

// survives reads up to a PINGRESP, or to the end of the connection.
func (c *client) survives() bool {
	c.b.t.Helper()
	for {
		answer, err := c.Read()
		if errors.Is(err, wire.ErrClosed) {
			return false
		}
		c.b.must("read", err)
		switch answer.(type) {
		case *codec.Connack:
			// If the broker has closed the socket, the next read says so.
			_ = c.Write(&codec.Pingreq{})
		case *codec.Pingresp:
			return true
		}
	}
}

// Delivered and Ordered, MQTT-4.6.0-5: takeovers in mid-stream lose nothing.
func TestRepeatedTakeoversLoseNothing(t *testing.T) {
	eachPair(t, persistentKinds, ackedQoS, func(t *testing.T, k kind, qos byte) {
		b := start(t)
		c, publisher := b.subscriber(v5, k.id, "a", qos, k.session), b.publisher()
		for round := range 10 {
			publisher.publishAll(series("a", qos, round*10, round*10+10))
			c.expect(series("a", qos, round*10, round*10+4)...)
			c.Ping()
			c = b.resume(v5, k.id)
			c.expectFirstOrAgain(series("a", qos, round*10+4, round*10+10))
		}
		c.expectQuiet()
	})
}

// expectFirstOrAgain is expect for messages that may have been sent before.
func (c *client) expectFirstOrAgain(want []*codec.Publish) {
	c.b.t.Helper()
	for _, p := range want {
		if got := c.Receive(); string(got.Payload) != string(p.Payload) || got.QoS != p.QoS {
			c.b.t.Fatalf("%q got %s, want %s", c.id, wire.Describe(got), wire.Describe(p))
		}
	}
}

// MQTT-3.1.2-8, MQTT-3.1.3-9, MQTT-3.1.4-3.
func TestWillOnTakeover(t *testing.T) {
	type takeover struct {
		delay       uint32
		old, heir   option
		isPublished bool
	}
	each(t, map[string]takeover{
		"clean session":              {0, cleanStart, cleanStart, true},
		"resumed":                    {0, persistent, persistent, true},
		"delayed and resumed":        {60, persistent, persistent, false},
		"delayed and started clean":  {60, persistent, cleanStart, true},
		"delayed in a clean session": {60, cleanStart, persistent, true},
	}, func(t *testing.T, c takeover) {
		b := start(t)
		watcher := b.watchWills()
		old := b.connect(v5, "twin", c.old, willOf(delayed(c.delay)))
		heir := b.dial(v5).login("twin", c.heir, willOf(message("wills/heir", "gone too", 2)))
		old.ExpectDisconnect(codec.SessionTakenOver)
		if c.isPublished {
			watcher.expect(lastWords())
		}
		b.advance(longAfter)
		watcher.expectQuiet()

		// Settling the old will has left the heir's alone, in storage too.
		heir.Ping()
		watcher.disconnect()
		b.crash()
		watcher = b.resumeWatcher()
		watcher.expect(message("wills/heir", "gone too", 2))
		watcher.expectQuiet()
	})
}

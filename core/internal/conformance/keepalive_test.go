package conformance

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/control"
)

// MQTT-3.1.2-22, MQTT-3.2.2-22, MQTT-3.1.2-8; 3.1.1: MQTT-3.1.2-24.
func TestKeepAliveEndsAtOneAndAHalfPeriods(t *testing.T) {
	eachPair(t, versions, transports, func(t *testing.T, v codec.Version, listener string) {
		b := start(t)
		watcher := b.watchWills()
		c := b.dialOver(listener, v).login("sleeper", keepAlive(20), willOf(lastWords()))
		for range 3 {
			b.advance(29 * time.Second)
			c.Ping()
		}
		b.advance(31 * time.Second)
		c.ExpectDisconnect(codec.KeepAliveTimeout)
		c.expectCause(control.KeepAliveTimeout)
		watcher.expect(lastWords())
	})
}

// MQTT-3.1.2-22: any packet will do, not only PINGREQ.
func TestAnyPacketRefreshesKeepAlive(t *testing.T) {
	b := start(t)
	c := b.connect(v5, "busy", keepAlive(20))
	for _, act := range []func(){
		func() { c.Publish(message("a", "", 1)) },
		func() { c.Subscribe("b", 0) },
		func() { c.Unsubscribe("b") },
		c.Ping,
	} {
		b.advance(29 * time.Second)
		act()
	}
}

// MQTT-3.1.2-22 counts only what the server receives.
func TestOutboundTrafficDoesNotRefreshKeepAlive(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		c, publisher := b.subscriber(v, "listener", "a", 0, keepAlive(20)), b.publisher()
		for range 4 {
			b.advance(7 * time.Second)
			publisher.Publish(message("a", "news", 0))
			c.expect(message("a", "news", 0))
		}
		b.advance(3 * time.Second)
		c.ExpectDisconnect(codec.KeepAliveTimeout)
	})
}

// MQTT-3.1.2-22, MQTT-4.1.0-1: neither a connection without keep-alive nor its
// session ever times out.
func TestKeepAliveZeroNeverTimesOut(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		c := b.subscriber(v, "patient", "a", 1, keepAlive(0), expiring(10))
		b.advance(365 * 24 * time.Hour)
		c.Publish(message("a", "still here", 1))
		c.expect(message("a", "still here", 1))
	})
}

// MQTT-3.1.2-21, MQTT-3.2.2-21. A 3.x client cannot be told, so it keeps its own.
func TestServerKeepAliveReplacesTheClients(t *testing.T) {
	b := startLimited(t, limits.Limits{KeepAlive: 20 * time.Second})
	capped := []*client{b.connect(v5, "never", keepAlive(0)), b.connect(v5, "rarely", keepAlive(600))}
	old := b.connect(v311, "old", keepAlive(600))
	b.advance(31 * time.Second)
	for _, c := range capped {
		expectNumbers(t, c.connack.Properties, codec.PropServerKeepAlive, 20)
		c.ExpectDisconnect(codec.KeepAliveTimeout)
	}
	old.Ping()
}

// One owner: the timer of an earlier connection cannot end a later one.
func TestKeepAliveBelongsToItsConnection(t *testing.T) {
	b := start(t)
	b.connect(v5, "twin", persistent, keepAlive(10))
	second := b.resume(v5, "twin", keepAlive(600))
	b.advance(100 * time.Second)
	second.Ping()
	third := b.resume(v5, "twin", keepAlive(10))
	b.advance(16 * time.Second)
	third.ExpectDisconnect(codec.KeepAliveTimeout)
}

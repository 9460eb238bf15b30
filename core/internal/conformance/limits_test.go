package conformance

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/control"
)

// ofSize is a message whose whole packet has that many bytes.
func ofSize(v codec.Version, topic string, qos byte, size int) *codec.Publish {
	p := message(topic, strings.Repeat("x", size), qos)
	for p.Size(v) > size {
		p.Payload = p.Payload[1:]
	}
	return p
}

// MQTT-3.2.2-15.
func TestPacketSizeLimitIsExact(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := startLimited(t, limits.Limits{PacketSize: 1000})
		c := b.subscriber(v, "bulky", "a", 0)
		c.Publish(ofSize(v, "a", 0, 1000))
		c.expect(ofSize(v, "a", 0, 1000))
		c.Publish(ofSize(v, "a", 0, 1001))
		c.ExpectDisconnect(codec.PacketTooLarge)
		b.expectEnded(control.PacketTooLarge, 1)
	})
}

// The declared length is enough: the broker does not wait for the body.
func TestOversizedPacketIsRefusedAtItsHeader(t *testing.T) {
	each(t, transports, func(t *testing.T, listener string) {
		b := start(t)
		c := b.dialOver(listener, v5).login("boastful")
		c.SendRaw(binary.AppendUvarint([]byte{0x30}, 16<<20))
		c.ExpectDisconnect(codec.PacketTooLarge)

		stranger := b.dialOver(listener, v5)
		stranger.SendRaw([]byte{0x10, 0xff, 0xff, 0xff, 0x7f})
		stranger.ExpectClosed()
		b.expectEnded(control.PacketTooLarge, 2)
	})
}

func TestTopicDepthIsLimited(t *testing.T) {
	eachPair(t, versions, ackedQoS, func(t *testing.T, v codec.Version, qos byte) {
		b := startLimited(t, limits.Limits{TopicLevels: 3})
		watcher := b.subscriber(v5, "watcher", "#", 0)
		c := b.connect(v, "deep")
		c.expectSuback([]string{"x/y/z/+", "x/y/#"}, codec.TopicFilterInvalid, codec.GrantedQoS1)
		c.Publish(message("a/b/c/d", "dropped", 0))
		b.expectDropped(control.TopicTooDeep, 1)
		c.Publish(message("a/b/c", "fits", qos))
		watcher.expect(message("a/b/c", "fits", 0))
		c.expectRejected(message("a/b/c/", "refused", qos), codec.TopicNameInvalid)
		b.expectDropped(control.TopicTooDeep, 2)
		watcher.expectQuiet()
	})
}

func TestTopicDepthLimitsWills(t *testing.T) {
	b := startLimited(t, limits.Limits{TopicLevels: 3})
	b.expectRefused(codec.TopicNameInvalid, hello(v5, "deep", willOf(message("a/b/c/d", "gone", 1))))
	b.expectEnded(control.TopicTooDeep, 1)
}

func TestSubscriptionsAreLimited(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		const granted, over = codec.GrantedQoS1, codec.QuotaExceeded
		b := startLimited(t, limits.Limits{Subscriptions: 2})
		c := b.connect(v, "collector", persistent)
		c.expectSuback([]string{"a", "$share/g/b", "c", "a"}, granted, granted, over, granted)
		b.crash()
		c = b.resume(v, "collector")
		c.expectSuback([]string{"c"}, over)
		c.Unsubscribe("a")
		c.expectSuback([]string{"d"}, granted)
		b.publisher().publishAll([]*codec.Publish{message("c", "refused", 1), message("d", "granted", 1)})
		c.expect(message("d", "granted", 1))
	})
}

func TestConnectionsAreLimited(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := startWith(t, setup{limits: limits.Limits{Connections: 2}, oneNode: true})
		first, second := b.connect(v, "first"), b.connect(v, "second")
		b.expectRefused(codec.QuotaExceeded, hello(v, "third"))
		b.expectEnded(control.TooManyConnections, 1)
		first.Ping()
		second.disconnect()
		b.expectCount("connections", 1, func() int64 { return b.stats().Connections })
		b.connect(v, "third").Ping()
	})
}

// The limit counts stored sessions, not connections.
func TestApplicationsAreLimited(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := startLimited(t, limits.Limits{Applications: 2})
		b.connect(v5, "app-1", persistent).disconnect()
		b.connect(v311, "app-2", persistent)
		o.strike(b)
		b.expectRefused(codec.QuotaExceeded, hello(v5, "app-3", persistent))
		b.expectEnded(control.TooManyApplications, 1)
		b.connect(v5, "app-clean")
		b.connect(v5, "device", persistent)
		b.resume(v311, "app-2")
		b.connect(v5, "app-1", persistent, cleanStart).disconnectWith(disconnectExpiring(0))
		b.awaitSessionEnd("app-1", control.Expired)
		b.connect(v5, "app-3", persistent)
	})
}

// This one limit runs on the real clock, since no session exists yet.
func TestSilentSocketIsClosed(t *testing.T) {
	b := startLimited(t, limits.Limits{ConnectTimeout: 50 * time.Millisecond})
	silent, halting := b.dial(v5), b.dial(v5)
	// The time may be up already, and the write fail.
	_, _ = halting.Conn.Write(encode(v5, hello(v5, "halting"))[:5])
	silent.ExpectClosed()
	halting.ExpectClosed()
	b.expectEnded(control.ConnectTimeout, 2)
}

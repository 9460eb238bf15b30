package conformance

import (
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// MQTT-3.1.4-5, MQTT-3.2.0-1, MQTT-3.2.2-2, MQTT-3.12.4-1; 3.1.1: MQTT-3.1.4-4.
func TestConnectPingDisconnect(t *testing.T) {
	eachPair(t, versions, transports, func(t *testing.T, v codec.Version, listener string) {
		b := start(t)
		c := b.dialOver(listener, v).login("visitor", user("ann"))
		c.Ping()
		e := b.awaitEvent("the client is reported", 0, func(e control.Event) bool { return e.Kind == control.Connected })
		if e.ClientID != "visitor" || e.Username != "ann" || e.Listener != listener {
			t.Fatalf("the event is %+v", e)
		}
		b.expectCount("connections", 1, func() int64 { return b.stats().Connections })
		c.Send(&codec.Disconnect{})
		c.ExpectClosed()
		b.expectEnded(control.ClientDisconnect, 1)
		b.expectCount("connections and sessions", 0, func() int64 { return b.stats().Connections + b.stats().Sessions })
	})
}

// MQTT-3.1.0-1, MQTT-3.14.0-1.
func TestFirstPacketMustBeConnect(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		watcher := b.subscriber(v5, "watcher", "#", 1)
		for _, first := range []codec.Packet{&codec.Pingreq{}, retained("a", "early", 0), &codec.Disconnect{}} {
			c := b.dial(v)
			c.Send(first, hello(v, "late"))
			c.ExpectClosed()
		}
		b.expectEnded(control.ProtocolError, 3)
		watcher.expectQuiet()
	})
}

// MQTT-3.1.0-2, MQTT-3.2.0-2.
func TestSecondConnectIsAProtocolError(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		c := start(t).connect(v, "twice")
		c.Send(hello(v, "twice"))
		c.ExpectDisconnect(codec.ProtocolError)
		c.expectCause(control.ProtocolError)
	})
}

// MQTT-3.1.2-2; 3.1.1: MQTT-3.1.2-2 requires return code 1.
func TestUnknownProtocolLevelIsRefused(t *testing.T) {
	b := start(t)
	for _, level := range []byte{0, 2, 6, 0x7f} {
		c := b.dial(v311)
		c.SendRaw(packet(0x10, text("MQTT"), []byte{level, 2, 0, 0}, text("future")))
		c.expectRefusal(codec.UnsupportedProtocolVersion)
	}
}

// MQTT-3.1.3-2, MQTT-3.1.3-5: IDs are compared exactly, and may be far longer
// than the 23 bytes of MQTT 3.1.
func TestClientIDsAreKeptApart(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		ids := []string{"a", "A", "a ", "a/+/#", "\ufeffa", "ключ", "0123456789abcdefghijKLM", strings.Repeat("x", 65535)}
		var clients []*client
		for _, id := range ids {
			clients = append(clients, b.subscriber(v, id, "all", 1, persistent))
		}
		for _, c := range clients {
			c.Ping()
		}
		b.crash()
		b.publisher().Publish(message("all", "hello", 1))
		for _, id := range ids {
			b.resume(v, id).expect(message("all", "hello", 1))
		}
	})
}

// MQTT-3.1.3-6, MQTT-3.1.3-7, MQTT-3.2.2-16.
func TestEmptyClientIDIsAssigned(t *testing.T) {
	b := start(t)
	assign := func() (*client, string) {
		c := b.connect(v5, "", persistent)
		id, _ := c.connack.Properties.Data(codec.PropAssignedClientID)
		if len(id) == 0 {
			t.Fatal("the CONNACK assigns no ID")
		}
		return c, string(id)
	}
	first, firstID := assign()
	_, secondID := assign()
	first.Subscribe("a", 1)
	b.restart()
	if _, thirdID := assign(); firstID == secondID || thirdID == firstID || thirdID == secondID {
		t.Fatalf("the IDs %q, %q and %q are not unique", firstID, secondID, thirdID)
	}
	b.publisher().Publish(message("a", "kept", 1))
	again := b.resume(v5, firstID)
	again.expect(message("a", "kept", 1))
	if id, ok := again.connack.Properties.Data(codec.PropAssignedClientID); ok {
		t.Fatalf("a client with an ID was assigned %q", id)
	}
}

// 3.1.1: MQTT-3.1.3-6, MQTT-3.1.3-8, MQTT-3.2.2-5.
func TestEmptyClientIDBeforeMQTT5(t *testing.T) {
	b := start(t)
	first, second := b.connect(v311, ""), b.connect(v311, "")
	first.Ping()
	second.Ping()
	b.expectRefused(codec.ClientIdentifierNotValid, hello(v311, "", persistent))
	b.expectRefused(codec.ClientIdentifierNotValid, hello(v31, ""))
}

// MQTT-3.2.2-9, MQTT-3.2.2-22: what a CONNACK leaves out is granted as asked.
func TestConnackAnnouncesTheDefaults(t *testing.T) {
	c := start(t).connect(v5, "curious", keepAlive(65535), expiring(1000))
	expectProperties(t, c.connack.Properties, codec.Properties(nil).
		AddNumber(codec.PropReceiveMaximum, 1024).
		AddNumber(codec.PropTopicAliasMaximum, 64).
		AddNumber(codec.PropMaximumPacketSize, 16<<20))
}

// MQTT-3.2.2-21.
func TestConnackAnnouncesTheLimits(t *testing.T) {
	b := startLimited(t, limits.Limits{
		ReceiveMaximum: 7, TopicAliases: 3, PacketSize: 5000, KeepAlive: time.Minute, SessionExpiry: time.Hour,
	})
	always := codec.Properties(nil).
		AddNumber(codec.PropReceiveMaximum, 7).
		AddNumber(codec.PropTopicAliasMaximum, 3).
		AddNumber(codec.PropMaximumPacketSize, 5000)
	expectProperties(t, b.connect(v5, "modest", keepAlive(60), expiring(3600)).connack.Properties, always)
	expectProperties(t, b.connect(v5, "greedy", keepAlive(61), expiring(3601)).connack.Properties,
		always.AddNumber(codec.PropServerKeepAlive, 60).AddNumber(codec.PropSessionExpiry, 3600))
}

// Some clients reject a Maximum Packet Size beyond 268,435,455.
func TestLargestPacketSizeIsNotAnnounced(t *testing.T) {
	each(t, byName(256<<20, codec.MaxPacketSize), func(t *testing.T, size int) {
		c := startLimited(t, limits.Limits{PacketSize: size}).connect(v5, "picky")
		expectNumbers(t, c.connack.Properties, codec.PropMaximumPacketSize)
	})
}

// MQTT-3.1.4-6 lets a client go on without waiting for its CONNACK.
func TestPacketsMayFollowConnectAtOnce(t *testing.T) {
	eachPair(t, versions, kinds, func(t *testing.T, v codec.Version, k kind) {
		c := start(t).dial(v)
		c.Send(eagerStart(hello(v, k.id, k.session))...)
		c.expectEagerStart()
	})
}

// eagerStart is a CONNECT with packets behind it whose order matters.
func eagerStart(connect *codec.Connect) []codec.Packet {
	return []codec.Packet{
		connect,
		&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "echo", QoS: 1}}},
		withID(message("echo", "0", 1), 2),
		withID(message("echo", "1", 1), 3),
	}
}

func (c *client) expectEagerStart() {
	c.b.t.Helper()
	expectReasons(c.b.t, []codec.Reason{wire.Expect[*codec.Connack](c.Client).Reason}, codec.Success)
	expectReasons(c.b.t, wire.Await[*codec.Suback](c.Client).Reasons, codec.GrantedQoS1)
	c.expectAck(codec.TypePuback, 2, codec.Success)
	c.expectAck(codec.TypePuback, 3, codec.Success)
	c.expect(series("echo", 1, 0, 2)...)
}

// MQTT-3.14.4-1, and a client that does not wait for anything before it leaves.
func TestDisconnectEndsTheStream(t *testing.T) {
	eachPair(t, versions, transports, func(t *testing.T, v codec.Version, listener string) {
		b := start(t)
		watcher := b.subscriber(v5, "watcher", "#", 1)
		c := b.dialOver(listener, v)
		c.Send(hello(v, "hasty", willOf(lastWords())), message("a", "before", 0), &codec.Disconnect{}, message("a", "after", 0))
		watcher.expect(message("a", "before", 0))
		c.expectCause(control.ClientDisconnect)
		watcher.expectQuiet()
	})
}

// MQTT-4.2-1: TCP keeps no packet boundaries.
func TestPacketsMayArriveByteByByte(t *testing.T) {
	eachPair(t, versions, transports, func(t *testing.T, v codec.Version, listener string) {
		b := start(t)
		bystander, c := b.connect(v5, "bystander"), b.dialOver(listener, v)
		for _, octet := range encode(v, eagerStart(hello(v, "slow"))...) {
			c.SendRaw([]byte{octet})
			bystander.Ping()
		}
		c.expectEagerStart()
	})
}

func TestGracefulStopTellsClients(t *testing.T) {
	eachPair(t, versions, transports, func(t *testing.T, v codec.Version, listener string) {
		b := start(t)
		c := b.dialOver(listener, v).login("bystander")
		b.stop()
		c.ExpectDisconnect(farewell())
	})
}

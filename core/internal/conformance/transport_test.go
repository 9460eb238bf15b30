package conformance

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/coder/websocket"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// MQTT-6.0.0-2: frames of every size, holding several packets or part of one.
func TestWebSocketFramesNeedNotMatchPackets(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		stream := encode(v, eagerStart(hello(v, "browser"))...)
		for size := 2; size <= len(stream); size++ {
			c := b.dialOver(overWebSocket, v)
			for frame := range slices.Chunk(stream, size) {
				c.SendRaw(frame)
				c.SendRaw(nil)
			}
			c.expectEagerStart()
		}
	})
}

// MQTT-6.0.0-4, and the name that MQTT 3.1 clients use.
func TestWebSocketSubprotocols(t *testing.T) {
	each(t, map[string]codec.Version{"mqtt": v311, "mqttv3.1": v31}, func(t *testing.T, v codec.Version) {
		want := map[codec.Version]string{v311: "mqtt", v31: "mqttv3.1"}[v]
		c := start(t).dialWebSocket(v, want).login("browser")
		if got := c.webSocket.Subprotocol(); got != want {
			t.Fatalf("the subprotocol is %q, want %q", got, want)
		}
	})
}

// MQTT-6.0.0-1, MQTT-3.1.2-8.
func TestWebSocketTextFrameClosesTheConnection(t *testing.T) {
	b := start(t)
	watcher := b.watchWills()
	c := b.dialOver(overWebSocket, v311).login("browser", willOf(lastWords()))
	b.must("send text", c.webSocket.Write(t.Context(), websocket.MessageText, encode(v311, message("a", "text", 0))))
	c.ExpectClosed()
	watcher.expect(lastWords())
}

const proxySignature = "\r\n\r\n\x00\r\nQUIT\n"

// The MQTT that arrives with a PROXY header is not lost, and events name the
// address in the header.
func TestProxiedClientKeepsItsAddress(t *testing.T) {
	each(t, map[string]string{
		"v1": "PROXY TCP4 192.0.2.1 192.0.2.2 1234 1883\r\n",
		"v2": proxySignature + "\x21\x11\x00\x0c" + "\xc0\x00\x02\x01" + "\xc0\x00\x02\x02" + "\x04\xd2\x07\x5b",
	}, func(t *testing.T, header string) {
		b := start(t)
		c := b.dialOver(overProxy, v311)
		c.SendRaw(append([]byte(header), encode(v311, eagerStart(hello(v311, "distant"))...)...))
		c.expectEagerStart()
		e := b.awaitEvent("the client is reported", 0, func(e control.Event) bool { return e.Kind == control.Connected })
		if e.Remote != netip.MustParseAddrPort("192.0.2.1:1234") {
			t.Fatalf("the client is at %v", e.Remote)
		}
	})
}

// A balancer's PROXY v2 LOCAL check is neither an error nor a connection.
func TestProxyHealthCheckIsNoError(t *testing.T) {
	b := start(t)
	check := b.dialOver(overProxy, v311)
	check.SendRaw([]byte(proxySignature + "\x20\x00\x00\x00"))
	b.must("end the check", check.socket.CloseWrite())
	check.ExpectClosed()
	b.expectCount("connections", 0, func() int64 { return b.stats().Connections })
	b.stop()
	if events := b.events.all(); len(events) > 0 {
		t.Fatalf("the check was reported: %+v", events)
	}
}

package conformance

import (
	"bytes"
	"context"
	"math"
	"net"
	"net/http"
	"net/netip"

	"github.com/coder/websocket"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

const (
	v31  = codec.V31
	v311 = codec.V311
	v5   = codec.V5
)

// client is one connection to the rig's broker.
type client struct {
	*wire.Client
	b  *broker
	id string
	// connack is set once the connection is accepted.
	connack *codec.Connack
	// socket is the TCP connection, also beneath a WebSocket.
	socket    *net.TCPConn
	webSocket *websocket.Conn
	// earlierEvents is how many events there were before it was opened.
	earlierEvents int
}

// dial opens a connection that has sent no MQTT yet.
func (b *broker) dial(v codec.Version) *client {
	b.t.Helper()
	return b.dialOver(overTCP, v)
}

func (b *broker) dialOver(listener string, v codec.Version) *client {
	b.t.Helper()
	if listener == overWebSocket {
		return b.dialWebSocket(v, "mqtt")
	}
	c := b.openSocket(listener)
	c.Client = wire.New(b.t, c.socket, v)
	return c
}

func (b *broker) openSocket(listener string) *client {
	b.t.Helper()
	c := &client{b: b, earlierEvents: len(b.events.all())}
	conn, err := net.DialTimeout("tcp", b.addresses[listener], wire.Timeout)
	b.must("dial", err)
	c.socket = conn.(*net.TCPConn)
	if listener != overWebSocket { // a WebSocket cannot be half closed
		b.sockets[c.address()] = c.socket
	}
	b.t.Cleanup(func() { _ = conn.Close() })
	return c
}

func (c *client) address() netip.AddrPort {
	return netip.MustParseAddrPort(c.socket.LocalAddr().String())
}

func (b *broker) dialWebSocket(v codec.Version, subprotocol string) *client {
	b.t.Helper()
	c := b.openSocket(overWebSocket)
	ctx, cancel := context.WithTimeout(context.Background(), wire.Timeout)
	defer cancel()
	onSocket := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return c.socket, nil }}
	var err error
	c.webSocket, _, err = websocket.Dial(ctx, "ws://"+b.addresses[overWebSocket]+"/mqtt", &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: onSocket}, Subprotocols: []string{subprotocol},
	})
	b.must("open a WebSocket", err)
	c.Client = wire.New(b.t, abruptConn{websocket.NetConn(context.Background(), c.webSocket, websocket.MessageBinary), c.webSocket}, v)
	return c
}

// abruptConn closes a WebSocket without waiting for the closing handshake.
type abruptConn struct {
	net.Conn
	webSocket *websocket.Conn
}

func (c abruptConn) Close() error { return c.webSocket.CloseNow() }

// option changes a CONNECT, which by default asks for a clean session without
// keep-alive.
type option func(*codec.Connect)

func hello(v codec.Version, id string, options ...option) *codec.Connect {
	p := &codec.Connect{Version: v, ClientID: id, CleanStart: true}
	for _, o := range options {
		o(p)
	}
	return p
}

// persistent resumes or starts a session that never expires.
func persistent(p *codec.Connect) { expiring(math.MaxUint32)(p) }

// expiring resumes or starts a session that lasts so long in MQTT 5.
func expiring(seconds uint32) option {
	return func(p *codec.Connect) {
		p.CleanStart = false
		p.Properties = p.Properties.AddNumber(codec.PropSessionExpiry, seconds)
	}
}

func cleanStart(p *codec.Connect) { p.CleanStart = true }

func keepAlive(seconds uint16) option {
	return func(p *codec.Connect) { p.KeepAlive = seconds }
}

func asking(id codec.PropertyID, n uint32) option {
	return func(p *codec.Connect) { p.Properties = p.Properties.AddNumber(id, n) }
}

func receiveMaximum(n uint32) option { return asking(codec.PropReceiveMaximum, n) }

func user(name string) option {
	return func(p *codec.Connect) { p.HasUsername, p.Username = true, name }
}

func willOf(m *codec.Publish) option {
	return func(p *codec.Connect) {
		p.Will = &codec.Will{Topic: string(m.Topic), Payload: m.Payload, QoS: m.QoS, Retain: m.Retain, Properties: m.Properties}
	}
}

func (c *client) login(id string, options ...option) *client {
	c.b.t.Helper()
	c.id = id
	c.connack = c.Connect(*hello(c.Version, id, options...))
	return c
}

// connect requires a new session.
func (b *broker) connect(v codec.Version, id string, options ...option) *client {
	b.t.Helper()
	c := b.dial(v).login(id, options...)
	if c.connack.SessionPresent {
		b.t.Fatalf("%q got Session Present, want a new session", id)
	}
	return c
}

// resume requires an existing session, which it leaves persistent.
func (b *broker) resume(v codec.Version, id string, options ...option) *client {
	b.t.Helper()
	return b.reconnect(v, id, append([]option{persistent}, options...)...)
}

// reconnect requires an existing session. MQTT 3.1 has no flag for that.
func (b *broker) reconnect(v codec.Version, id string, options ...option) *client {
	b.t.Helper()
	c := b.dial(v).login(id, options...)
	if got, want := c.connack.SessionPresent, v != v31; got != want {
		b.t.Fatalf("%q got Session Present %t, want %t", id, got, want)
	}
	return c
}

// subscriber is a new session with one subscription.
func (b *broker) subscriber(v codec.Version, id, filter string, qos byte, options ...option) *client {
	b.t.Helper()
	c := b.connect(v, id, options...)
	c.Subscribe(filter, qos)
	return c
}

func (b *broker) publisher() *client {
	b.t.Helper()
	return b.connect(v5, "publisher")
}

// expectRefusal requires a CONNACK with that reason, or its 3.x return code,
// and then the end of the connection.
func (c *client) expectRefusal(reason codec.Reason) {
	c.b.t.Helper()
	got := wire.Expect[*codec.Connack](c.Client)
	isSameReturnCode := bytes.Equal(encode(v311, got), encode(v311, &codec.Connack{Reason: reason}))
	if !isSameReturnCode || c.Version == v5 && got.Reason != reason {
		c.b.t.Fatalf("got %s, want %v", wire.Describe(got), reason)
	}
	c.ExpectClosed()
}

func (b *broker) expectRefused(reason codec.Reason, connect *codec.Connect) {
	b.t.Helper()
	c := b.dial(connect.Version)
	c.Send(connect)
	c.expectRefusal(reason)
}

// disconnect leaves politely, and returns once the broker has noticed.
func (c *client) disconnect() {
	c.b.t.Helper()
	c.disconnectWith(&codec.Disconnect{})
}

func (c *client) disconnectWith(p *codec.Disconnect) {
	c.b.t.Helper()
	c.Send(p)
	c.expectCause(control.ClientDisconnect)
	c.Close()
}

// drop cuts the connection, and returns once the broker has noticed.
func (c *client) drop() {
	c.b.t.Helper()
	// Closing a socket with unread data can discard what it has yet to send.
	c.Ping()
	c.Close()
	c.expectCause(control.ConnectionLost)
}

// expectCause waits for the event that reports the end of this connection.
func (c *client) expectCause(cause control.Cause) {
	c.b.t.Helper()
	local := c.address()
	e := c.b.awaitEvent("the connection of "+c.id+" is reported closed", c.earlierEvents, func(e control.Event) bool {
		return e.Remote == local && (e.Kind == control.Disconnected || e.Kind == control.Refused)
	})
	if e.Cause != cause {
		c.b.t.Fatalf("the connection of %q ended with %s (%s), want %s", c.id, e.Cause, e.Detail, cause)
	}
}

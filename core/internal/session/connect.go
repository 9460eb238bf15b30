package session

import (
	"math"
	"time"
	"unique"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
)

// Arrival is a connection that Greet has let through.
type Arrival struct {
	Connect *codec.Connect
	// Size is that of the CONNECT.
	Size int
	// Assigned says that the broker chose Connect.ClientID.
	Assigned bool
	Peer     transport.Peer
	// Patience is what is left of the time allowed for connecting.
	Patience time.Duration
}

type hello struct {
	*Arrival
	// method is the Authentication Method, and nil if there is none. authData is for CONNACK.
	method, authData []byte
	challenge        *access.Pending
	// will is the one to keep, once it has been screened.
	will *message.Message
	// rechecks is the Hub's count when it arrived.
	rechecks uint64
	opened   time.Duration
	// recounted says that it has waited for the other nodes to count their sessions.
	recounted bool
	// consulting says that CONNACK waits for an authorizer or an interceptor.
	consulting bool
	// refused says that its last credentials were not accepted.
	refused bool
}

// Open starts a connection. It takes a over.
func (h *Hub) Open(socket Socket, a *Arrival) *Conn {
	p := a.Connect
	c := &Conn{
		hub: h, socket: socket, index: int32(len(h.conns)), phase: authenticating,
		version: p.Version, bridge: p.Bridge, problemInfo: number(p.Properties, codec.PropRequestProblemInfo, 1) == 1,
		clientID: p.ClientID, username: p.Username, remote: a.Peer.Remote,
		entrance: unique.Make(entrance{a.Peer.Listener, a.Peer.ServerName}),
		hello:    &hello{Arrival: a, rechecks: h.reviews.rechecks, opened: h.clock.Elapsed()},
	}
	c.out.maxPacket = int32(min(codec.MaxPacketSize, number(p.Properties, codec.PropMaximumPacketSize, codec.MaxPacketSize)))
	c.out.quota = int32(min(uint32(h.limits.Inflight), number(p.Properties, codec.PropReceiveMaximum, math.MaxUint16)))
	c.out.maxAliases = uint16(min(uint32(h.limits.TopicAliases), number(p.Properties, codec.PropTopicAliasMaximum, 0)))
	if method, ok := p.Properties.Data(codec.PropAuthMethod); ok {
		c.hello.method = append([]byte{}, method...)
	}
	h.conns = append(h.conns, c)
	h.Counts.PacketsIn++
	h.Counts.BytesIn += int64(a.Size)
	if c.traced() {
		c.tracePacket(control.PacketIn, p)
	}
	if h.draining {
		c.fail(codec.ServerUnavailable, control.ShuttingDown, "")
		return c
	}
	c.alarm.Ring = c.ring
	h.clock.Set(&c.alarm, a.Patience)
	data, _ := p.Properties.Data(codec.PropAuthData)
	c.authenticate(data)
	return c
}

func number(p codec.Properties, id codec.PropertyID, fallback uint32) uint32 {
	if n, ok := p.Number(id); ok {
		return n
	}
	return fallback
}

func (c *Conn) sessionExpiry() uint32 {
	if c.version < codec.V5 && !c.hello.Connect.CleanStart {
		return neverExpires
	}
	return number(c.hello.Connect.Properties, codec.PropSessionExpiry, 0)
}

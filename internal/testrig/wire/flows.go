package wire

import (
	"math"

	"github.com/weirmq/weir/core/codec"
)

// NextID returns the next packet identifier.
func (c *Client) NextID() uint16 {
	c.lastID = c.lastID%math.MaxUint16 + 1
	return c.lastID
}

// Connect sends p in the client's version and requires the server to accept it.
func (c *Client) Connect(p codec.Connect) *codec.Connack {
	c.t.Helper()
	p.Version = c.Version
	c.Send(&p)
	connack := Expect[*codec.Connack](c)
	if connack.Reason != codec.Success {
		c.t.Fatalf("got %s, want %q accepted", Describe(connack), p.ClientID)
	}
	return connack
}

// Request sends a SUBSCRIBE under a new identifier and returns the reasons in
// its SUBACK.
func (c *Client) Request(p codec.Subscribe) []codec.Reason {
	c.t.Helper()
	p.PacketID = c.NextID()
	c.Send(&p)
	suback := Await[*codec.Suback](c)
	if suback.PacketID != p.PacketID || len(suback.Reasons) != len(p.Subscriptions) {
		c.t.Fatalf("got %s, want ID %d and %d reasons", Describe(suback), p.PacketID, len(p.Subscriptions))
	}
	return suback.Reasons
}

// Subscribe requires the server to grant a filter at that QoS.
func (c *Client) Subscribe(filter string, qos byte) {
	c.t.Helper()
	reason := c.Request(codec.Subscribe{Subscriptions: []codec.Subscription{{Filter: filter, QoS: qos}}})[0]
	if reason != codec.Reason(qos) {
		c.t.Fatalf("subscribing to %q at QoS %d gave %v", filter, qos, reason)
	}
}

// Unsubscribe returns the reasons in the UNSUBACK, of which 3.x has none.
func (c *Client) Unsubscribe(filters ...string) []codec.Reason {
	c.t.Helper()
	id := c.NextID()
	c.Send(&codec.Unsubscribe{PacketID: id, Filters: filters})
	unsuback := Await[*codec.Unsuback](c)
	if unsuback.PacketID != id {
		c.t.Fatalf("got %s, want ID %d", Describe(unsuback), id)
	}
	return unsuback.Reasons
}

// Offer sends a message, under a new identifier unless it has one, and returns
// the reason in its PUBACK or PUBREC. It completes an accepted QoS 2 exchange.
func (c *Client) Offer(message *codec.Publish) codec.Reason {
	c.t.Helper()
	p := *message
	if p.QoS > 0 && p.PacketID == 0 {
		p.PacketID = c.NextID()
	}
	c.Send(&p)
	switch p.QoS {
	case 0:
		return codec.Success
	case 1:
		return c.AwaitAck(codec.TypePuback, p.PacketID)
	}
	reason := c.AwaitAck(codec.TypePubrec, p.PacketID)
	if !reason.Failed() {
		c.Release(p.PacketID)
	}
	return reason
}

// Publish is an Offer that the server must accept.
func (c *Client) Publish(message *codec.Publish) {
	c.t.Helper()
	if reason := c.Offer(message); reason.Failed() {
		c.t.Fatalf("%s was refused: %v", Describe(message), reason)
	}
}

// Release sends a PUBREL and requires a successful PUBCOMP.
func (c *Client) Release(id uint16) {
	c.t.Helper()
	c.Send(&codec.Ack{Kind: codec.TypePubrel, PacketID: id})
	if reason := c.AwaitAck(codec.TypePubcomp, id); reason != codec.Success {
		c.t.Fatalf("releasing %d gave %v", id, reason)
	}
}

// Receive returns the very next packet, a message, once it is acknowledged.
func (c *Client) Receive() *codec.Publish {
	c.t.Helper()
	p := Expect[*codec.Publish](c)
	c.Acknowledge(p)
	return p
}

// Acknowledge completes the exchange that a received message began.
func (c *Client) Acknowledge(p *codec.Publish) {
	c.t.Helper()
	switch p.QoS {
	case 1:
		c.Send(&codec.Ack{Kind: codec.TypePuback, PacketID: p.PacketID})
	case 2:
		c.Send(&codec.Ack{Kind: codec.TypePubrec, PacketID: p.PacketID})
		if reason := c.AwaitAck(codec.TypePubrel, p.PacketID); reason != codec.Success {
			c.t.Fatalf("the PUBREL for %d says %v", p.PacketID, reason)
		}
		c.Send(&codec.Ack{Kind: codec.TypePubcomp, PacketID: p.PacketID})
	}
}

// Ping awaits a PINGRESP, which shows that the server has read all that was
// sent before.
func (c *Client) Ping() {
	c.t.Helper()
	c.Send(&codec.Pingreq{})
	Await[*codec.Pingresp](c)
}

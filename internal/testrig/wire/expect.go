package wire

import (
	"errors"
	"fmt"

	"github.com/weirmq/weir/core/codec"
)

// Expect returns the very next packet, which must be a P.
func Expect[P codec.Packet](c *Client) P {
	c.t.Helper()
	packet, err := c.Read()
	return mustBe[P](c, packet, err)
}

// Await returns the next packet that is not a PUBLISH, which must be a P.
// Messages that come first are kept, in order, for later reads.
func Await[P codec.Packet](c *Client) P {
	c.t.Helper()
	for {
		packet, err := c.readPacket()
		message, ok := packet.(*codec.Publish)
		if !ok {
			return mustBe[P](c, packet, err)
		}
		c.setAside = append(c.setAside, message)
	}
}

func mustBe[P codec.Packet](c *Client, packet codec.Packet, err error) P {
	c.t.Helper()
	p, ok := packet.(P)
	if err != nil {
		c.t.Fatalf("want %T: %v", p, err)
	}
	if !ok {
		c.t.Fatalf("got %s, want %T", Describe(packet), p)
	}
	return p
}

// AwaitAck awaits the PUBACK, PUBREC, PUBREL or PUBCOMP for a packet identifier
// and returns its reason.
func (c *Client) AwaitAck(kind codec.Type, id uint16) codec.Reason {
	c.t.Helper()
	ack := Await[*codec.Ack](c)
	if ack.Kind != kind || ack.PacketID != id {
		c.t.Fatalf("got %s, want %v %d", Describe(ack), kind, id)
	}
	return ack.Reason
}

// ExpectClosed requires the server to close the connection with nothing more.
func (c *Client) ExpectClosed() {
	c.t.Helper()
	packet, err := c.Read()
	if err == nil {
		c.t.Fatalf("got %s, want the connection closed", Describe(packet))
	}
	if !errors.Is(err, ErrClosed) {
		c.t.Fatalf("want the connection closed: %v", err)
	}
	c.Close()
}

// ExpectDisconnect requires the server to close the connection, in MQTT 5 after
// a DISCONNECT with that reason.
func (c *Client) ExpectDisconnect(reason codec.Reason) {
	c.t.Helper()
	if c.Version == codec.V5 {
		if p := Expect[*codec.Disconnect](c); p.Reason != reason {
			c.t.Fatalf("got %s, want the reason %v", Describe(p), reason)
		}
	}
	c.ExpectClosed()
}

// Describe renders a packet for a failure message.
func Describe(packet codec.Packet) string {
	explained := func(reason codec.Reason, properties codec.Properties) string {
		text, _ := properties.Data(codec.PropReasonString)
		return fmt.Sprintf("%v (%v) %q", packet.Type(), reason, text)
	}
	switch p := packet.(type) {
	case *codec.Publish:
		return fmt.Sprintf("PUBLISH %.60q %.40q (QoS %d, ID %d, retain %t, dup %t)", p.Topic, p.Payload, p.QoS, p.PacketID, p.Retain, p.Dup)
	case *codec.Ack:
		return fmt.Sprintf("%v %d (%v)", p.Kind, p.PacketID, p.Reason)
	case *codec.Connack:
		return explained(p.Reason, p.Properties)
	case *codec.Disconnect:
		return explained(p.Reason, p.Properties)
	default:
		return fmt.Sprintf("%v %+v", packet.Type(), packet)
	}
}

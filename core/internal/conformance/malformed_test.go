package conformance

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// packet frames bytes that the codec would not produce.
func packet(header byte, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(binary.AppendUvarint([]byte{header}, uint64(len(body))), body...)
}

func text(s string) []byte { return append(binary.BigEndian.AppendUint16(nil, uint16(len(s))), s...) }

func encode(v codec.Version, packets ...codec.Packet) (data []byte) {
	for _, p := range packets {
		data = p.Append(data, v)
	}
	return data
}

// badPacket is something that ends a connection.
type badPacket struct {
	name   string
	data   []byte
	reason codec.Reason
}

// eitherReason is for faults that the specification does not assign to 0x81 or 0x82.
const eitherReason = codec.Success

func badPackets(v codec.Version) []badPacket {
	const malformed, protocol = codec.MalformedPacket, codec.ProtocolError
	var none []byte
	if v == v5 {
		none = []byte{0}
	}
	id := []byte{0, 1}
	subscribe := func(filter string, options byte) []byte { return packet(0x82, id, none, text(filter), []byte{options}) }
	common := []badPacket{
		{"reserved packet type", packet(0x00), malformed},
		{"five length bytes", []byte{0x30, 0x80, 0x80, 0x80, 0x80, 0x01}, malformed},
		{"MQTT-2.1.3-1 PINGREQ flags", packet(0xc1), malformed},
		{"MQTT-2.1.3-1 PUBACK flags", packet(0x42, id), malformed},
		{"MQTT-3.6.1-1 PUBREL flags", packet(0x60, id), malformed},
		{"MQTT-3.8.1-1 SUBSCRIBE flags", packet(0x80, id, none, text("a"), []byte{0}), malformed},
		{"MQTT-3.10.1-1 UNSUBSCRIBE flags", packet(0xa0, id, none, text("a")), malformed},
		{"MQTT-3.14.1-1 DISCONNECT flags", packet(0xe1), malformed},
		{"MQTT-3.15.1-1 AUTH flags", packet(0xf1), malformed},
		{"MQTT-3.3.1-4 QoS 3", packet(0x36, text("a"), id, none), malformed},
		{"MQTT-3.3.1-2 DUP at QoS 0", packet(0x38, text("a"), none), eitherReason},
		{"MQTT-1.5.4-1 ill-formed UTF-8", packet(0x30, text("a\xff"), none), malformed},
		{"MQTT-1.5.4-1 surrogate", packet(0x30, text("a\xed\xa0\x80"), none), malformed},
		{"MQTT-1.5.4-2 null in a topic", packet(0x30, text("a\x00"), none), malformed},
		{"MQTT-4.7.3-2 null in a filter", subscribe("a\x00", 0), malformed},
		{"topic longer than its packet", packet(0x30, []byte{0, 9, 'a'}), malformed},
		{"PINGREQ with a body", packet(0xc0, []byte{0}), malformed},
		{"PUBACK cut short", packet(0x40, []byte{0}), malformed},
		{"MQTT-2.2.1-3 PUBLISH with ID 0", packet(0x32, text("a"), []byte{0, 0}, none), eitherReason},
		{"MQTT-2.2.1-3 SUBSCRIBE with ID 0", packet(0x82, []byte{0, 0}, none, text("a"), []byte{0}), eitherReason},
		{"MQTT-4.7.3-1 empty topic", packet(0x30, text(""), none), protocol},
		{"MQTT-3.3.2-2 + in a topic", packet(0x30, text("a/+"), none), eitherReason},
		{"MQTT-4.7.0-1 # in a topic", packet(0x30, text("a/#"), none), eitherReason},
		{"MQTT-3.8.3-2 SUBSCRIBE without filters", packet(0x82, id, none), protocol},
		{"MQTT-3.10.3-2 UNSUBSCRIBE without filters", packet(0xa2, id, none), protocol},
		{"MQTT-3.8.3-5 reserved option bits", subscribe("a", 0x40), malformed},
		{"subscription at QoS 3", subscribe("a", 3), eitherReason},
		{"MQTT-4.7.3-1 empty filter", subscribe("", 0), eitherReason},
		{"MQTT-4.7.1-1 # not last", subscribe("a/#/b", 0), eitherReason},
		{"MQTT-4.7.1-1 # within a level", subscribe("a#", 0), eitherReason},
		{"MQTT-4.7.1-2 + within a level", subscribe("a+/b", 0), eitherReason},
		{"MQTT-4.8.2-1 empty share name", subscribe("$share//a", 0), eitherReason},
		{"MQTT-4.8.2-2 wildcard in a share name", subscribe("$share/+/a", 0), eitherReason},
		{"MQTT-4.8.2-2 share without a filter", subscribe("$share/group", 0), eitherReason},
		{"CONNACK from a client", encode(v, &codec.Connack{}), protocol},
		{"SUBACK from a client", encode(v, &codec.Suback{PacketID: 1, Reasons: []codec.Reason{0}}), protocol},
		{"UNSUBACK from a client", encode(v, &codec.Unsuback{PacketID: 1, Reasons: []codec.Reason{0}}), protocol},
		{"PINGRESP from a client", encode(v, &codec.Pingresp{}), protocol},
	}
	if v != v5 {
		return append(common,
			badPacket{"AUTH before MQTT 5", packet(0xf0), eitherReason},
			badPacket{"No Local before MQTT 5", subscribe("a", 0x04), eitherReason},
		)
	}
	publish := func(properties ...byte) []byte {
		return packet(0x30, text("a"), []byte{byte(len(properties))}, properties)
	}
	return append(common, []badPacket{
		{"MQTT-1.5.5-1 padded length", []byte{0xc0, 0x80, 0x00}, malformed},
		{"MQTT-2.2.2-1 no property length", packet(0x30, text("a")), malformed},
		{"properties longer than their packet", packet(0x30, text("a"), []byte{9, 1, 0}), malformed},
		{"unknown property", publish(0x7f, 0), malformed},
		{"property of another packet", publish(0x11, 0, 0, 0, 1), malformed},
		{"repeated property", publish(0x01, 0, 0x01, 0), protocol},
		{"Payload Format 2", publish(0x01, 2), eitherReason},
		{"MQTT-1.5.7-1 ill-formed user property", publish(0x26, 0, 1, 'k', 0, 1, 0xff), malformed},
		{"MQTT-3.3.2-14 wildcard in a response topic", publish(0x08, 0, 1, '#'), eitherReason},
		{"MQTT-3.3.4-6 subscription identifier from a client", publish(0x0b, 1), protocol},
		{"subscription identifier 0", packet(0x82, id, []byte{2, 0x0b, 0}, text("a"), []byte{0}), protocol},
		{"Retain Handling 3", subscribe("a", 0x30), protocol},
		{"MQTT-3.8.3-4 No Local on a shared subscription", subscribe("$share/g/a", 0x04), protocol},
		{"MQTT-3.4.2-1 unknown PUBACK reason", packet(0x40, id, []byte{0x01}), eitherReason},
		{"MQTT-3.14.2-1 unknown DISCONNECT reason", packet(0xe0, []byte{0x01}), eitherReason},
		{"MQTT-4.12.0-7 AUTH without a method in CONNECT", encode(v5, authStep(codec.Reauthenticate, "riddle", "")), protocol},
	}...)
}

// MQTT-4.13.1-1 and the statements in the table; 3.1.1: MQTT-4.8.0-1. Only the
// one connection is closed, and it is counted.
func TestBadPacketClosesItsConnection(t *testing.T) {
	each(t, map[string]codec.Version{"3.1.1": v311, "5.0": v5}, func(t *testing.T, v codec.Version) {
		b := start(t)
		bystander := b.subscriber(v, "bystander", "#", 1)
		cases := badPackets(v)
		for _, bad := range cases {
			c := b.connect(v, "vandal")
			c.SendRaw(append(bad.data, encode(v, message("a", "too late", 0))...))
			c.expectVerdictOn(bad)
		}
		b.expectBadInputCount(len(cases))
		bystander.expectQuiet()
	})
}

// expectVerdictOn requires the connection to close, in MQTT 5 after a
// DISCONNECT or CONNACK that gives the right reason.
func (c *client) expectVerdictOn(bad badPacket) {
	t := c.b.t
	t.Helper()
	defer func(failedBefore bool) {
		if t.Failed() && !failedBefore {
			t.Logf("that was the case %q", bad.name)
		}
	}(t.Failed())
	if c.Version == v5 {
		answer, err := c.Read()
		c.b.must("read the reason", err)
		var got codec.Reason
		switch p := answer.(type) {
		case *codec.Disconnect:
			got = p.Reason
		case *codec.Connack:
			got = p.Reason
		}
		allowed := []codec.Reason{bad.reason}
		if bad.reason == eitherReason {
			allowed = []codec.Reason{codec.MalformedPacket, codec.ProtocolError, codec.TopicNameInvalid, codec.TopicFilterInvalid}
		}
		if !slices.Contains(allowed, got) {
			t.Errorf("%s: got %v with %v, want one of %v", bad.name, answer.Type(), got, allowed)
		}
	}
	c.ExpectClosed()
}

func (b *broker) expectBadInputCount(want int) {
	b.t.Helper()
	b.expectCount("closed for bad input", want, func() int64 {
		closed := b.stats().Closed
		return closed[control.MalformedPacket] + closed[control.ProtocolError]
	})
}

func badConnects(v codec.Version) []badPacket {
	const malformed, protocol = codec.MalformedPacket, codec.ProtocolError
	var none []byte
	if v == v5 {
		none = []byte{0}
	}
	connect := func(flags byte, rest ...[]byte) []byte {
		return packet(0x10, text("MQTT"), []byte{byte(v), flags, 0, 0}, slices.Concat(rest...))
	}
	id := text("victim")
	common := []badPacket{
		{"MQTT-3.1.2-3 reserved flag", connect(0x03, none, id), malformed},
		{"MQTT-3.1.2-11 Will QoS without a will", connect(0x0a, none, id), eitherReason},
		{"MQTT-3.1.2-13 Will Retain without a will", connect(0x22, none, id), eitherReason},
		{"MQTT-3.1.2-12 Will QoS 3", connect(0x1e, none, id, none, text("a"), text("b")), malformed},
		{"MQTT-3.1.2-9 will missing", connect(0x06, none, id), malformed},
		{"MQTT-3.1.2-16 user name without its flag", connect(0x02, none, id, text("ann")), malformed},
		{"MQTT-3.1.2-17 user name missing", connect(0x82, none, id), malformed},
		{"MQTT-3.1.2-19 password missing", connect(0xc2, none, id, text("ann")), malformed},
		{"MQTT-3.1.3-3 client ID missing", connect(0x02, none), malformed},
		{"MQTT-3.1.3-4 ill-formed client ID", connect(0x02, none, text("\xff")), malformed},
		{"MQTT-3.1.3-11 ill-formed will topic", connect(0x06, none, id, none, text("\xff"), text("b")), malformed},
		{"MQTT-4.7.0-1 wildcard in a will topic", connect(0x06, none, id, none, text("#"), text("b")), eitherReason},
		{"MQTT-3.1.3-12 ill-formed user name", connect(0x82, none, id, text("\xff")), malformed},
	}
	if v != v5 {
		return append(common, badPacket{"3.1.1: MQTT-3.1.2-22 password alone", connect(0x42, id, text("secret")), eitherReason})
	}
	return append(common, []badPacket{
		{"Receive Maximum 0", connect(0x02, []byte{3, 0x21, 0, 0}, id), protocol},
		{"Maximum Packet Size 0", connect(0x02, []byte{5, 0x27, 0, 0, 0, 0}, id), protocol},
		{"Request Problem Information 2", connect(0x02, []byte{2, 0x17, 2}, id), protocol},
		{"authentication data without a method", connect(0x02, []byte{3, 0x16, 0, 0}, id), protocol},
	}...)
}

// MQTT-3.1.4-1, which in 3.1.1 forbids a CONNACK, and the statements in the
// table. A bad CONNECT takes over nothing.
func TestBadConnectIsRefused(t *testing.T) {
	each(t, map[string]codec.Version{"3.1.1": v311, "5.0": v5}, func(t *testing.T, v codec.Version) {
		b := start(t)
		victim := b.subscriber(v, "victim", "#", 1)
		cases := badConnects(v)
		for _, bad := range cases {
			c := b.dial(v)
			c.SendRaw(bad.data)
			c.expectVerdictOn(bad)
		}
		b.expectBadInputCount(len(cases))
		victim.expectQuiet()
	})
}

// MQTT-3.1.2-1.
func TestOtherProtocolsAreTurnedAway(t *testing.T) {
	b := start(t)
	greetings := [][]byte{
		packet(0x10, text("AMQP"), []byte{4, 2, 0, 0}, text("id")),
		[]byte("GET / HTTP/1.1\r\n\r\n"),
		{0x16, 0x03, 0x01, 0x02, 0x00}, // the start of a TLS handshake
	}
	for _, greeting := range greetings {
		c := b.dial(v311)
		c.SendRaw(greeting)
		c.ExpectClosed()
	}
	b.expectBadInputCount(len(greetings))
}

// What precedes a bad packet counts; a packet that is cut off does not.
func TestGoodPacketsBeforeABadEndAreKept(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		watcher := b.subscriber(v5, "watcher", "#", 1)
		good := encode(v, message("a", "whole", 0))

		garbled := b.connect(v, "garbled")
		garbled.SendRaw(slices.Concat(good, packet(0x00)))
		garbled.ExpectDisconnect(codec.MalformedPacket)
		garbled.expectCause(control.MalformedPacket)
		watcher.expect(message("a", "whole", 0))

		cut := b.connect(v, "cut")
		cut.SendRaw(slices.Concat(good, good[:len(good)-1]))
		cut.Close()
		cut.expectCause(control.ConnectionLost)
		watcher.expect(message("a", "whole", 0))
		watcher.expectQuiet()
	})
}

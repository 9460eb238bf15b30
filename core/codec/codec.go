// Package codec turns the packets of MQTT 3.1, 3.1.1 and 5.0 into bytes and
// back, for servers and clients alike. It does no I/O.
//
// [Split] finds a packet at the start of a buffer and [Decode] parses it.
// Decoding checks all that needs neither session state nor knowledge of who
// sent the packet. Decoded byte slices alias the buffer; strings are copies.
//
// Append trusts its packet, and leaves out what the version cannot carry. It
// cuts a string or binary field off at 65,535 bytes so that the framing holds.
package codec

import "fmt"

// Version is a protocol level, as CONNECT states it.
type Version byte

// The supported versions.
const (
	V31  Version = 3
	V311 Version = 4
	V5   Version = 5
)

// Type is the kind of a packet.
type Type byte

// The packet types, with their values on the wire.
const (
	TypeConnect Type = iota + 1
	TypeConnack
	TypePublish
	TypePuback
	TypePubrec
	TypePubrel
	TypePubcomp
	TypeSubscribe
	TypeSuback
	TypeUnsubscribe
	TypeUnsuback
	TypePingreq
	TypePingresp
	TypeDisconnect
	TypeAuth
)

var typeNames = [...]string{
	TypeConnect: "CONNECT", TypeConnack: "CONNACK", TypePublish: "PUBLISH",
	TypePuback: "PUBACK", TypePubrec: "PUBREC", TypePubrel: "PUBREL", TypePubcomp: "PUBCOMP",
	TypeSubscribe: "SUBSCRIBE", TypeSuback: "SUBACK", TypeUnsubscribe: "UNSUBSCRIBE", TypeUnsuback: "UNSUBACK",
	TypePingreq: "PINGREQ", TypePingresp: "PINGRESP", TypeDisconnect: "DISCONNECT", TypeAuth: "AUTH",
}

// String returns the name that the specification uses, such as "PUBACK".
func (t Type) String() string {
	if t < TypeConnect || t > TypeAuth {
		return fmt.Sprintf("packet type %d", byte(t))
	}
	return typeNames[t]
}

// Packet is a pointer to one of the packet structs of this package.
type Packet interface {
	Type() Type
	// Append adds the whole packet to dst, encoded for version v.
	Append(dst []byte, v Version) []byte
}

type decodable interface {
	Packet
	Decode(f Frame, v Version) error
}

// Decode parses a frame of any type into a new packet. A CONNECT states its own
// version, so v is ignored for it. Every error is an [*Error].
//
// To avoid the allocation, call the Decode method of the packet's struct.
func Decode(f Frame, v Version) (Packet, error) {
	p := newPacket(f.Type())
	if p == nil {
		return nil, badHeader(f.Header)
	}
	if err := p.Decode(f, v); err != nil {
		return nil, err
	}
	return p, nil
}

func newPacket(t Type) decodable {
	switch t {
	case TypeConnect:
		return new(Connect)
	case TypeConnack:
		return new(Connack)
	case TypePublish:
		return new(Publish)
	case TypePuback, TypePubrec, TypePubrel, TypePubcomp:
		return new(Ack)
	case TypeSubscribe:
		return new(Subscribe)
	case TypeSuback:
		return new(Suback)
	case TypeUnsubscribe:
		return new(Unsubscribe)
	case TypeUnsuback:
		return new(Unsuback)
	case TypePingreq:
		return new(Pingreq)
	case TypePingresp:
		return new(Pingresp)
	case TypeDisconnect:
		return new(Disconnect)
	case TypeAuth:
		return new(Auth)
	}
	return nil
}

// Error says why bytes are not an acceptable packet.
type Error struct {
	Reason Reason // what an MQTT 5 peer is told in CONNACK or DISCONNECT
	Detail string // for people; text from the packet is quoted and shortened
}

func (e *Error) Error() string { return e.Reason.String() + ": " + e.Detail }

func errorf(reason Reason, format string, args ...any) error {
	return &Error{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// excerpt quotes the start of a peer's text, so that it can neither flood nor forge a log line.
func excerpt[T string | []byte](text T) string {
	const limit = 64
	if len(text) > limit {
		return fmt.Sprintf("%q...", string(text[:limit]))
	}
	return fmt.Sprintf("%q", string(text))
}

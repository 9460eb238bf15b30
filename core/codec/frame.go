package codec

import "slices"

// MaxPacketSize is the size of the largest packet that MQTT can frame, with its fixed header.
const MaxPacketSize = 268_435_460

// The flags in the first byte of a packet.
const (
	flagRetain = 0x01
	flagQoS1   = 0x02
	flagsQoS   = 0x06
	flagDup    = 0x08
)

// Frame is one packet, delimited but not parsed.
type Frame struct {
	Header byte   // type and flags
	Body   []byte // all that follows the Remaining Length
}

// Type returns the packet type that the header states.
func (f Frame) Type() Type { return Type(f.Header >> 4) }

// Split looks for a packet at the start of buf.
//
// If size is 0, the fixed header is incomplete. If size exceeds len(buf), the
// packet needs that many bytes. Otherwise frame aliases buf[:size].
//
// Split fails as soon as the bytes so far allow it: on a bad type, flags or
// length encoding, and with [PacketTooLarge] if size exceeds limit. It
// allocates only when it fails.
func Split(buf []byte, limit int) (frame Frame, size int, err error) {
	if len(buf) == 0 {
		return Frame{}, 0, nil
	}
	if !legalHeaders[buf[0]] {
		return Frame{}, 0, badHeader(buf[0])
	}
	length, width := varint(buf[1:])
	if width == 0 {
		return Frame{}, 0, nil
	}
	if width < 0 {
		return Frame{}, 0, errorf(MalformedPacket, "the Remaining Length is badly encoded")
	}
	size = 1 + width + length
	if size > limit {
		return Frame{}, 0, errorf(PacketTooLarge, "%v of %d bytes exceeds the limit of %d", Type(buf[0]>>4), size, limit)
	}
	if size > len(buf) {
		return Frame{}, size, nil
	}
	return Frame{Header: buf[0], Body: buf[1+width : size : size]}, size, nil
}

// legalHeaders marks the first bytes that at least one version allows.
var legalHeaders = func() (legal [256]bool) {
	for t := TypeConnect; t <= TypeAuth; t++ {
		legal[t.header()] = true
		if t.resendable() {
			legal[t.header()|flagDup] = true
		}
	}
	for flags := range byte(16) {
		qos := flags & flagsQoS >> 1
		// MQTT-3.3.1-4, MQTT-3.3.1-2
		legal[TypePublish.header()|flags] = qos != 3 && (qos != 0 || flags&flagDup == 0)
	}
	return legal
}()

// resendable reports whether t is one of the types that MQTT 3.1 sends "at QoS 1", and again with DUP.
// Later versions keep the QoS bit as a fixed flag.
func (t Type) resendable() bool {
	return t == TypePubrel || t == TypeSubscribe || t == TypeUnsubscribe
}

// header returns the first byte of a packet of type t, without the flags that a PUBLISH may add.
func (t Type) header() byte {
	if t.resendable() {
		return byte(t)<<4 | flagQoS1
	}
	return byte(t) << 4
}

// expect checks the type and the fixed flags of any packet but PUBLISH (MQTT-2.1.3-1).
func (f Frame) expect(t Type, v Version) error {
	if f.Header == t.header() || v == V31 && t.resendable() && f.Header == t.header()|flagDup {
		return nil
	}
	return f.mismatch(t)
}

// mismatch explains why f does not have a header that type t allows.
func (f Frame) mismatch(t Type) error {
	if f.Type() != t {
		return errorf(ProtocolError, "expected %v, got %v", t, f.Type())
	}
	return badHeader(f.Header)
}

func badHeader(header byte) error {
	if header>>4 == 0 {
		return errorf(MalformedPacket, "packet type 0 is reserved")
	}
	return errorf(MalformedPacket, "%v cannot have the flags %04b", Type(header>>4), header&0x0f)
}

// beginPacket appends a fixed header whose length endPacket fills in, and returns where the body starts.
func beginPacket(dst []byte, t Type) (out []byte, body int) {
	return append(dst, t.header(), 0), len(dst) + 2
}

// endPacket writes the length of dst[body:], and moves the body if that takes more than one byte.
func endPacket(dst []byte, body int) []byte {
	var scratch [5]byte
	return slices.Replace(dst, body-1, body, appendVarint(scratch[:0], len(dst)-body)...)
}

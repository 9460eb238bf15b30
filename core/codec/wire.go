package codec

import "encoding/binary"

const (
	maxFieldSize = 65_535
	maxVarint    = 268_435_455
)

// varint reads a Variable Byte Integer. The width is 0 if b ends too early, and negative if
// the encoding takes more than four bytes or more than the value needs (MQTT-1.5.5-1).
func varint(b []byte) (value, width int) {
	for i, digit := range b {
		value |= int(digit&0x7f) << (7 * uint(i))
		if digit < 0x80 && (digit != 0 || i == 0) {
			return value, i + 1
		}
		if digit == 0 || i == 3 {
			return 0, -1
		}
	}
	return 0, 0
}

func varintSize(n int) int {
	size := 1
	for ; n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

func appendVarint(dst []byte, n int) []byte {
	for ; n >= 0x80; n >>= 7 {
		dst = append(dst, byte(n)|0x80)
	}
	return append(dst, byte(n))
}

// fieldEnd returns where the length-prefixed field at b[start:] ends, or 0 if b ends first.
func fieldEnd(b []byte, start int) int {
	if len(b) < start+2 {
		return 0
	}
	if end := start + 2 + int(binary.BigEndian.Uint16(b[start:])); end <= len(b) {
		return end
	}
	return 0
}

// appendField appends a string or binary data behind its length.
func appendField[T string | []byte](dst []byte, field T) []byte {
	size := min(len(field), maxFieldSize)
	return append(append(dst, byte(size>>8), byte(size)), field[:size]...)
}

// reader takes the fields of a packet's body in turn. It keeps the first error and
// returns zero values from then on, so that a decoder checks only once, in finish.
type reader struct {
	packet  Type
	version Version
	rest    []byte
	err     error
}

// newReader starts on a frame that should be of type t.
func newReader(f Frame, t Type, v Version) reader {
	if err := f.expect(t, v); err != nil {
		return reader{err: err}
	}
	return reader{packet: t, version: v, rest: f.Body}
}

func (r *reader) more() bool { return len(r.rest) > 0 }

// check records err, unless it is nil or an earlier one stands.
func (r *reader) check(err error) {
	if err != nil && r.err == nil {
		r.err, r.rest = err, nil
	}
}

func (r *reader) failf(reason Reason, format string, args ...any) {
	if r.err == nil {
		r.check(errorf(reason, format, args...))
	}
}

func (r *reader) finish() error {
	if r.more() {
		r.failf(MalformedPacket, "%v has %d bytes too many", r.packet, len(r.rest))
	}
	return r.err
}

// take returns the next size bytes, or nil if the body ends first.
func (r *reader) take(size int, name string) []byte {
	if size > len(r.rest) {
		r.check(truncated(r.packet, name))
		return nil
	}
	taken := r.rest[:size:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *reader) uint8(name string) byte {
	if b := r.take(1, name); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) uint16(name string) uint16 {
	if b := r.take(2, name); b != nil {
		return binary.BigEndian.Uint16(b)
	}
	return 0
}

func (r *reader) data(name string) []byte {
	return r.take(int(r.uint16(name)), name)
}

func (r *reader) text(name string) string {
	text := r.data(name)
	if !validText(text) {
		r.check(badText(name, text))
	}
	return string(text)
}

func (r *reader) packetID() uint16 {
	id := r.uint16("packet identifier")
	if id == 0 {
		r.check(zeroPacketID(r.packet))
	}
	return id
}

// reason reads an MQTT 5 reason code that the packet may carry.
func (r *reader) reason() Reason {
	reason := Reason(r.uint8("reason code"))
	if reasons[reason].places&r.packet.place() == 0 {
		r.failf(ProtocolError, "%v cannot have the reason code 0x%02X", r.packet, byte(reason))
	}
	return reason
}

// properties reads the packet's own properties; below MQTT 5 there are none.
func (r *reader) properties() Properties { return r.propertiesOf(r.packet.place()) }

func (r *reader) propertiesOf(place places) Properties {
	if r.version < V5 || r.err != nil {
		return nil
	}
	properties, size, err := decodeProperties(r.rest, place)
	r.rest = r.rest[size:]
	r.check(err)
	return properties
}

// outcome reads the reason code and properties that end an MQTT 5 packet, where both may be left out.
func (r *reader) outcome() (reason Reason, properties Properties) {
	if r.version >= V5 && r.more() {
		reason = r.reason()
		if r.more() {
			properties = r.properties()
		}
	}
	return reason, properties
}

// appendOutcome appends the shortest form that [reader.outcome] reads.
func appendOutcome(dst []byte, reason Reason, properties Properties, v Version) []byte {
	switch {
	case v < V5:
		return dst
	case len(properties) > 0:
		return properties.appendTo(append(dst, byte(reason)), v)
	case reason != Success:
		return append(dst, byte(reason))
	}
	return dst
}

func truncated(t Type, field string) error {
	return errorf(MalformedPacket, "%v ends within its %s", t, field)
}

func zeroPacketID(t Type) error {
	return errorf(ProtocolError, "%v has the packet identifier 0", t)
}

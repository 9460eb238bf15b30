package mailbox

import (
	"encoding/binary"
	"math/bits"

	"github.com/weirmq/weir/core/internal/storage"
)

// recordOverhead is about what an entry takes up beyond its body.
const recordOverhead = 4

// A record starts with its size and these flags, in one number.
const (
	hasTag = 1 << iota
	hasTime
	hasSeparateBody
	hasRepeat
	hasNextTag
	flagBits = iota
)

// record is a stored entry. It has either a body or the ID of a separate one.
type record struct {
	point
	size     int
	tag      string
	body     []byte
	separate bodyID
}

// encoder writes records. Each leaves out what it has in common with the one
// before it: its time, and the starts of its tag and its body. A message starts
// with its time, sender and topic, so of a burst little but the payloads remains.
type encoder struct {
	at   int64
	tag  string
	body []byte
}

// append adds a record. It looks at size only if the body is separate.
func (e *encoder) append(to []byte, at int64, tag string, body []byte, size int, separate bodyID) []byte {
	lead, repeat := uint64(size)<<flagBits|hasSeparateBody, 0
	if separate == 0 {
		lead, repeat = uint64(len(body))<<flagBits, commonStart(body, e.body)
	}
	if repeat > 0 {
		lead |= hasRepeat
	}
	if at != e.at {
		lead |= hasTime
	}
	sameTag := commonStart([]byte(tag), []byte(e.tag))
	if sameTag != len(tag) || sameTag != len(e.tag) {
		lead |= hasTag
	}
	to = binary.AppendUvarint(to, lead)
	if lead&hasTag != 0 {
		to = binary.AppendUvarint(binary.AppendUvarint(to, uint64(sameTag)), uint64(len(tag)-sameTag))
		to, e.tag = append(to, tag[sameTag:]...), tag
	}
	if lead&hasTime != 0 {
		to, e.at = binary.AppendUvarint(to, uint64(at-e.at)), at
	}
	if separate != 0 {
		e.body = nil
		return binary.AppendUvarint(to, uint64(separate))
	}
	if e.body = body; repeat > 0 {
		to = binary.AppendUvarint(to, uint64(repeat))
	}
	return append(to, body[repeat:]...)
}

// appendSuccessor adds a record that has the time of the one before it, the next
// Tag of their Series, and so many of its first bytes.
func appendSuccessor(to, body []byte, repeat int) []byte {
	to = binary.AppendUvarint(to, uint64(len(body))<<flagBits|hasRepeat|hasNextTag)
	return append(binary.AppendUvarint(to, uint64(repeat)), body[repeat:]...)
}

// commonStart returns how many bytes a and b have in common at their start.
func commonStart(a, b []byte) (n int) {
	most := min(len(a), len(b))
	for ; n+8 <= most; n += 8 {
		if differ := binary.LittleEndian.Uint64(a[n:n+8]) ^ binary.LittleEndian.Uint64(b[n:n+8]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

// recordReader turns each record into the next, but for its Seq and offset.
type recordReader struct {
	record
	decoder decoder
	// joined holds a body that repeats the start of the one before it.
	joined []byte
}

func (r *recordReader) read() bool {
	d := &r.decoder
	lead := d.number()
	size, previous := lead>>flagBits, r.body
	r.size, r.body, r.separate = int(size), nil, 0
	if lead&hasTag != 0 {
		same := d.numberUpTo(uint64(len(r.tag)))
		r.tag = r.tag[:same] + string(d.bytes(d.number()))
	}
	if lead&hasNextTag != 0 {
		if len(r.tag) < 2 {
			*d = decoder{failed: true}
			return false
		}
		r.tag = string(storage.AppendLaterTag(make([]byte, 0, 32), r.tag, 1))
	}
	if lead&hasTime != 0 {
		r.at += int64(d.number())
	}
	switch {
	case lead&hasSeparateBody != 0:
		if r.separate = bodyID(d.number()); r.separate == 0 {
			*d = decoder{failed: true}
		}
	case lead&hasRepeat != 0:
		repeat := d.numberUpTo(min(size, uint64(len(previous))))
		r.joined = append(append(r.joined[:0], previous[:repeat]...), d.bytes(size-repeat)...)
		r.body = r.joined
	default:
		r.body = d.bytes(size)
	}
	return !d.failed
}

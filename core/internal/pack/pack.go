// Package pack writes and reads the fields of the broker's stored records:
// unsigned varints, byte strings behind a varint length, and 16-byte IDs.
package pack

import (
	"encoding/binary"
	"fmt"

	"github.com/weirmq/weir/core/internal/storage"
)

// Number appends n.
func Number[N ~int | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64](dst []byte, n N) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

// Bytes appends data behind its length.
func Bytes[S ~string | ~[]byte](dst []byte, data S) []byte {
	return append(Number(dst, len(data)), data...)
}

// Flag appends a boolean.
func Flag(dst []byte, set bool) []byte {
	if set {
		return append(dst, 1)
	}
	return append(dst, 0)
}

var errTruncated = fmt.Errorf("%w: a record ends early", storage.ErrCorrupt)

// Reader reads fields in order. After an error it returns zero values, so one
// call of Err at the end is enough.
type Reader struct {
	rest []byte
	err  error
}

// Read starts reading data.
func Read(data []byte) Reader { return Reader{rest: data} }

// ReadVersion starts reading a record whose first field must be version.
func ReadVersion(data []byte, version uint64) Reader {
	r := Read(data)
	if got := r.Number(); r.err == nil && got != version {
		r.Fail(fmt.Errorf("%w: a record has format %d, and this build reads format %d", storage.ErrCorrupt, got, version))
	}
	return r
}

// Err returns the first error. It matches storage.ErrCorrupt.
func (r *Reader) Err() error { return r.err }

// Fail ends the reading with err, unless it has failed already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.rest, r.err = nil, err
	}
}

// More reports whether any bytes are left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Unread returns what is left, and does not read it.
func (r *Reader) Unread() []byte { return r.rest }

// Number reads a number.
func (r *Reader) Number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.Fail(errTruncated)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Count reads the length of a list whose items take at least a byte each.
func (r *Reader) Count() int {
	n := r.Number()
	if n > uint64(len(r.rest)) {
		r.Fail(errTruncated)
		return 0
	}
	return int(n)
}

// Flag reads a boolean.
func (r *Reader) Flag() bool { return r.Number() != 0 }

// Fixed reads n bytes, which alias the record.
func (r *Reader) Fixed(n int) []byte {
	if n > len(r.rest) {
		r.Fail(errTruncated)
		return make([]byte, n)
	}
	data := r.rest[:n:n]
	r.rest = r.rest[n:]
	return data
}

// Bytes reads a byte string, which aliases the record.
func (r *Reader) Bytes() []byte { return r.Fixed(r.Count()) }

// Marked reads a byte string behind the byte mark, in one step. If that is not
// what comes next, it reads nothing.
func (r *Reader) Marked(mark byte) (data []byte, ok bool) {
	if len(r.rest) == 0 || r.rest[0] != mark {
		return nil, false
	}
	length, size := binary.Uvarint(r.rest[1:])
	if size <= 0 || length > uint64(len(r.rest)-1-size) {
		return nil, false
	}
	end := 1 + size + int(length)
	data, r.rest = r.rest[1+size:end:end], r.rest[end:]
	return data, true
}

// Text reads a byte string into a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// ID reads 16 bytes.
func (r *Reader) ID() [16]byte { return [16]byte(r.Fixed(16)) }

// Mailbox appends the name of a mailbox.
func Mailbox(dst []byte, m storage.Mailbox) []byte { return Number(append(dst, m.ID[:]...), m.Kind) }

// Mailbox reads the name of a mailbox.
func (r *Reader) Mailbox() storage.Mailbox {
	m := storage.Mailbox{ID: r.ID(), Kind: storage.Kind(r.Number())}
	if m.Kind > storage.Stream {
		r.Fail(fmt.Errorf("%w: a mailbox is of unknown kind %d", storage.ErrCorrupt, m.Kind))
	}
	return m
}

// Rest reads all that is left, which aliases the record.
func (r *Reader) Rest() []byte { return r.Fixed(len(r.rest)) }

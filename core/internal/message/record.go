package message

import (
	"encoding/binary"
	"fmt"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	recordVersion = 1
	recordHeader  = 1 + 8 + 8 // version, writer, serial

	// MaxItems is the most items in one record, so that an item's index fits
	// below its record's offset in a Position.
	MaxItems = 1<<16 - 1
)

// Position returns the place in its partition of a record's index-th item.
func Position(offset uint64, index int) uint64 { return offset<<16 | uint64(index+1) }

// ItemKind says what an Item asks of the dispatcher. The values are stored.
type ItemKind byte

// The kinds of Item.
const (
	// Plain is a message.
	Plain ItemKind = 1
	// Guarded is a message that is dropped if its Guard is already up, and puts
	// it up otherwise. That makes QoS 2 messages and wills safe to log again.
	Guarded ItemKind = 2
	// Release takes a Guard down.
	Release ItemKind = 3
	// Forget takes down every Guard of one Owner.
	Forget ItemKind = 4
	// ClientEvent is an Event, which only sinks get.
	ClientEvent ItemKind = 5
)

func (k ItemKind) hasGuard() bool { return k != Plain && k != ClientEvent }

// Guard identifies a message that may be logged more than once.
type Guard struct {
	// Owner is a session or a will.
	Owner    [16]byte
	PacketID uint16
}

// Item is one element of a record.
type Item struct {
	Kind  ItemKind
	Guard Guard
	// Body is an encoded message, for Plain, Guarded and ClientEvent.
	Body []byte
}

// NewRecord returns an empty record with room for size bytes of items.
func NewRecord(size int) []byte {
	record := make([]byte, recordHeader, recordHeader+size)
	record[0] = recordVersion
	return record
}

// ItemOverhead is the most that an item adds to its message's Size.
const ItemOverhead = 1 + 16 + 3 + 5

// AppendItem adds an item to a record. Plain and ClientEvent have no guard, and
// Release and Forget no message.
func AppendItem(record []byte, kind ItemKind, guard Guard, m *Message) []byte {
	record = append(record, byte(kind))
	if kind.hasGuard() {
		record = pack.Number(append(record, guard.Owner[:]...), guard.PacketID)
	}
	if m != nil {
		record = m.Append(pack.Number(record, m.Size()))
	}
	return record
}

// Stamp says who appends a record, and which of theirs it is. A reader knows
// by it when an append whose outcome was unknown has been made twice.
func Stamp(record []byte, writer, serial uint64) {
	binary.LittleEndian.PutUint64(record[1:], writer)
	binary.LittleEndian.PutUint64(record[9:], serial)
}

// RecordReader reads a record's items.
type RecordReader struct {
	Writer, Serial uint64
	fields         pack.Reader
}

// ReadRecord starts reading a record.
func ReadRecord(record []byte) RecordReader {
	r := RecordReader{fields: pack.ReadVersion(record, recordVersion)}
	r.Writer = binary.LittleEndian.Uint64(r.fields.Fixed(8))
	r.Serial = binary.LittleEndian.Uint64(r.fields.Fixed(8))
	return r
}

// Next reads the next item, and reports whether there was one.
func (r *RecordReader) Next(item *Item) bool {
	if body, ok := r.fields.Marked(byte(Plain)); ok {
		item.Kind, item.Body = Plain, body
		return true
	}
	if !r.fields.More() {
		return false
	}
	item.Kind, item.Body = ItemKind(r.fields.Fixed(1)[0]), nil
	if item.Kind < Plain || item.Kind > ClientEvent {
		r.fields.Fail(fmt.Errorf("%w: a record has an item of unknown kind %d", storage.ErrCorrupt, item.Kind))
	}
	if item.Kind.hasGuard() {
		item.Guard = Guard{Owner: r.fields.ID(), PacketID: uint16(r.fields.Number())}
	}
	if item.Kind != Release && item.Kind != Forget {
		item.Body = r.fields.Bytes()
	}
	return r.fields.Err() == nil
}

// Unread returns the items that Next has yet to read. A Plain one is laid out as
// in the More of a storage.Series.
func (r *RecordReader) Unread() []byte { return r.fields.Unread() }

// Err returns what stopped Next early.
func (r *RecordReader) Err() error { return r.fields.Err() }

package mailbox

import (
	"encoding/binary"

	"github.com/weirmq/weir/core/internal/storage"
)

// The first byte of each key says what it holds. The values are stored.
const (
	bodyPrefix   = 'b' // body ID: a body that is shared or large
	chunkPrefix  = 'c' // mailbox ID, last Seq: a range of entries
	flightPrefix = 'f' // mailbox ID, number: a group of entries in flight
	headerPrefix = 'h' // mailbox ID: a header
	countPrefix  = 'r' // body ID: how many entries refer to the body
	totalsPrefix = 't' // the totals
)

// Cuts sets the chunks of bulk mailboxes apart. They are written in rising order, so
// files that hold nothing else overlap no others, and are never compacted again.
func Cuts() [][]byte { return [][]byte{{chunkPrefix, storage.BulkID}, {chunkPrefix + 1}} }

func headerKey(id storage.MailboxID) []byte { return append([]byte{headerPrefix}, id[:]...) }

// chunkKey has the chunk's last Seq, so that seeking any Seq finds its chunk.
func chunkKey(id storage.MailboxID, last uint64) []byte { return entryKey(chunkPrefix, id, last) }

func flightKey(id storage.MailboxID, group uint64) []byte { return entryKey(flightPrefix, id, group) }

func entryKey(prefix byte, id storage.MailboxID, seq uint64) []byte {
	key := make([]byte, 1+len(id)+8)
	key[0] = prefix
	copy(key[1:], id[:])
	binary.BigEndian.PutUint64(key[1+len(id):], seq)
	return key
}

// header is a mailbox as it is stored. Its cursors are exact.
type header struct {
	ledger
	// references counts the entries from first up to end with a separate body.
	references uint64
	flights    []storedFlight
}

type storedFlight struct {
	seq      uint64
	size     int64
	separate bodyID
	group    uint64
}

// storedHeader decodes a header that is nil or has been decoded before.
func storedHeader(encoded []byte) header {
	h := header{ledger: emptyLedger()}
	if encoded != nil {
		h.decode(encoded)
	}
	return h
}

// size is the bytes of the entries, as if no body were shared.
func (h *header) size() int64 {
	size := h.end.offset - h.first.known.offset
	for _, f := range h.flights {
		size += f.size
	}
	return size
}

func (h *header) append(to []byte) []byte {
	to = binary.LittleEndian.AppendUint64(to, h.life)
	to = appendNumbers(to, uint64(h.kind), h.next, h.references)
	for _, p := range [...]point{h.first.known, h.head.known, h.end} {
		to = appendPoint(to, p)
	}
	to = appendNumbers(to, uint64(len(h.marks)))
	for _, m := range h.marks {
		to = appendNumbers(to, uint64(m.partition), m.position)
	}
	to = appendNumbers(to, uint64(len(h.flights)))
	var previous uint64
	for _, f := range h.flights {
		to = appendNumbers(to, f.seq-previous, uint64(f.size), uint64(f.separate), f.group)
		previous = f.seq
	}
	return append(to, h.state...)
}

// decode reuses the header's slices. The state aliases encoded.
func (h *header) decode(encoded []byte) bool {
	if len(encoded) < 8 {
		return false
	}
	h.life = binary.LittleEndian.Uint64(encoded)
	d := decoder{data: encoded[8:]}
	h.kind, h.next, h.references = storage.Kind(d.number()), d.number(), d.number()
	h.first, h.head, h.end = cursorAt(d.point()), cursorAt(d.point()), d.point()
	h.marks, h.flights, h.state = h.marks[:0], h.flights[:0], nil
	for count := d.number(); count > 0 && !d.failed; count-- {
		h.marks = append(h.marks, mark{int(d.number()), d.number()})
	}
	var seq uint64
	for count := d.number(); count > 0 && !d.failed; count-- {
		seq += d.number()
		h.flights = append(h.flights, storedFlight{seq, int64(d.number()), bodyID(d.number()), d.number()})
	}
	if len(d.data) > 0 {
		h.state = d.bytes(uint64(len(d.data)))
	}
	return !d.failed && h.exists() && h.kind <= storage.Stream && inOrder(point{}, h.first.known) && inOrder(h.first.known, h.head.known) && inOrder(h.head.known, h.end)
}

func inOrder(a, b point) bool { return a.seq <= b.seq && a.offset <= b.offset }

func appendNumbers(to []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		to = binary.AppendUvarint(to, number)
	}
	return to
}

func appendPoint(to []byte, p point) []byte {
	return appendNumbers(to, p.seq, uint64(p.offset), uint64(p.at))
}

// decoder yields zeros once it has failed.
type decoder struct {
	data   []byte
	failed bool
}

func (d *decoder) number() uint64 {
	number, n := binary.Uvarint(d.data)
	if n <= 0 {
		*d = decoder{failed: true}
		return 0
	}
	d.data = d.data[n:]
	return number
}

func (d *decoder) numberUpTo(most uint64) uint64 {
	number := d.number()
	if number > most {
		*d = decoder{failed: true}
		return 0
	}
	return number
}

func (d *decoder) bytes(size uint64) []byte {
	if size > uint64(len(d.data)) {
		*d = decoder{failed: true}
		return nil
	}
	taken := d.data[:size:size]
	d.data = d.data[size:]
	return taken
}

func (d *decoder) point() point { return point{d.number(), int64(d.number()), int64(d.number())} }

package mailbox

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

// point is the place of an entry. Seqs have no gaps, and offset adds up the
// sizes of all earlier entries, so two points give the count and the bytes
// between them without an index.
type point struct {
	seq    uint64
	offset int64
	// at is when the entry was appended, in Unix nanoseconds.
	at int64
}

// cursor is a Seq, and the last point at or before it that is known. Moving
// over stored entries reads nothing; the next flush works the point out.
type cursor struct {
	seq   uint64
	known point
}

func cursorAt(p point) cursor { return cursor{p.seq, p} }

func (c cursor) exact() bool { return c.seq == c.known.seq }

// mark is the last Position taken from a partition.
type mark struct {
	partition int
	position  uint64
}

// ledger is what a mailbox knows about itself, in memory and on disk alike.
type ledger struct {
	// life differs after a Delete. It is 0 for a mailbox that does not exist.
	life  uint64
	kind  storage.Kind
	next  uint64
	state []byte
	marks []mark
	// The entries from first up to head are a Stream's delivered ones, or copies
	// of those in flight. Those from head up to end are waiting.
	first, head cursor
	end         point
}

func emptyLedger() ledger {
	start := point{seq: 1}
	return ledger{first: cursorAt(start), head: cursorAt(start), end: start}
}

func (l *ledger) exists() bool { return l.life != 0 }

func (l *ledger) begin(kind storage.Kind) { l.life, l.kind = rand.Uint64()|1, kind }

// flight is an entry in flight. Unless inMemory, it is in a group
// once a flush has seen it, and in its chunk until then.
type flight struct {
	seq uint64
	// since is the version of the box that brought its contents into memory.
	since    uint64
	inMemory bool
	tag      string
	body     []byte
}

func findFlight(flights []flight, seq uint64) (int, bool) {
	return slices.BinarySearchFunc(flights, seq, func(f flight, seq uint64) int { return cmp.Compare(f.seq, seq) })
}

// box is a mailbox in use.
type box struct {
	ledger
	// The entries before stored are in the database, the next ones with the packer,
	// if there is one, and the rest in recent.
	stored uint64
	packer *packer
	recent runs
	// flushing is where the mailbox ended when a flush last looked at it.
	flushing uint64
	// shareable is at or beyond the last body that other mailboxes may share.
	shareable uint64

	flights []flight
	window  window
	// version counts the changes since the box was thawed.
	version uint64
}

func newBox() *box { return thaw(nil) }

// thaw makes a box of a header, which is nil or has been decoded before.
func thaw(encoded []byte) *box {
	h := storedHeader(encoded)
	b := &box{ledger: h.ledger, stored: h.end.seq}
	if len(h.flights) > 0 {
		b.flights = make([]flight, len(h.flights))
		for i, stored := range h.flights {
			b.flights[i].seq = stored.seq
		}
	}
	return b
}

// loose returns where the entries start that are not in chunks.
func (b *box) loose() point {
	if live := b.recent.live(); len(live) > 0 {
		return live[0].point
	}
	return b.end
}

// take ends the wait of the entries before seq.
func (b *box) take(seq uint64) {
	if b.kind == storage.Stream {
		b.move(&b.head, seq)
	} else {
		b.forget(seq)
	}
}

// forget removes the entries before seq, and returns how many were waiting.
func (b *box) forget(seq uint64) (waiting int) {
	b.move(&b.first, seq)
	if b.first.seq > b.head.seq {
		waiting = int(b.first.seq - b.head.seq)
		b.head = b.first
	}
	b.recent.dropBefore(b.first.known)
	return waiting
}

func (b *box) move(c *cursor, seq uint64) {
	switch {
	case seq <= c.seq:
	case seq >= b.end.seq:
		*c = cursorAt(b.end)
	case seq >= b.loose().seq:
		*c = cursorAt(b.recent.pointOf(seq))
	default:
		c.seq = seq
	}
}

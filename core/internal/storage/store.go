package storage

import (
	"context"
	"encoding/hex"
	"log/slog"
	"time"
)

// Store holds mailboxes: the backlog and in-flight state of persistent
// sessions and shared groups. A mailbox exists from its first write; a missing
// one reads as empty.
//
// Writes are visible at once but certain to survive a crash only after Sync or
// a durable Save. A crash takes each mailbox back to the state after some whole
// call, so its marks, entries and progress always agree.
//
// An entry is waiting while its Seq is at or beyond the saved Progress.Next,
// in flight while Progress.Keep lists it, and delivered otherwise.
type Store interface {
	// Append adds entries that came from one log partition, and fills in the
	// results of each Addition. A mailbox remembers the last Position it took
	// from each partition and passes over entries that are not beyond it, so a
	// repeat is harmless. The Store may keep the Entries slices.
	Append(ctx context.Context, partition int, now time.Time, additions []Addition) error
	// Load returns what a reader needs to resume, and fences off the Saves of
	// lower epochs.
	Load(ctx context.Context, mailbox Mailbox, epoch uint64) (Contents, error)
	// Read returns the waiting entries at or after from, and for a Stream the
	// delivered ones that it still has. It stops once it has maxEntries or
	// maxBytes. next is the Seq to read from next; with no entries it is the
	// mailbox's end.
	Read(ctx context.Context, mailbox Mailbox, from uint64, maxEntries, maxBytes int) (entries []Entry, next uint64, err error)
	// Save records readers' progress, in order, and sets each Fenced. If
	// durable, it returns once those mailboxes would survive a power cut.
	Save(ctx context.Context, progress []Progress, durable bool) error
	// Delete removes a mailbox with its marks and its progress.
	Delete(ctx context.Context, mailbox Mailbox) error
	// Sync returns once every write that returned before it would survive a
	// power cut.
	Sync(ctx context.Context) error

	// Size returns the bytes that all entries take up, as of the last Sync or
	// later. It is cheap. A body that mailboxes share may count only once.
	Size(ctx context.Context) (int64, error)
	// List returns the usage of every mailbox.
	List(ctx context.Context) ([]Usage, error)
	// Measure returns the usage of one mailbox, without its Oldest.
	Measure(ctx context.Context, mailbox Mailbox) (Usage, error)
	// Shed removes a mailbox's oldest entries, never those in flight, and
	// returns how many waiting ones it dropped.
	Shed(ctx context.Context, mailbox Mailbox, what Shedding) (dropped int, err error)
}

// WriteBehind is a Store that keeps its writes in memory until Sync.
type WriteBehind interface {
	// Unsynced estimates the bytes that a Sync would write now: those that may yet be
	// acknowledged first, and those of backlogs, which a later Sync would write too.
	Unsynced() (passing, backlogs int64)
}

// MailboxID identifies one life of a session or shared group.
type MailboxID [16]byte

// LogValue implements slog.LogValuer.
func (id MailboxID) LogValue() slog.Value { return slog.StringValue(hex.EncodeToString(id[:])) }

// BulkID is the first byte in the IDs of the few mailboxes that may take all of a
// broker's traffic for hours. A Store may keep those apart from the others.
const BulkID = 0xff

// Kind says what a mailbox does with delivered entries. The values are stored.
type Kind byte

// The kinds of mailbox.
const (
	// Device forgets entries once they are delivered.
	Device Kind = 0
	// Stream keeps them until they are shed.
	Stream Kind = 1
)

// Mailbox names a mailbox. An ID is only ever used with one Kind.
type Mailbox struct {
	ID   MailboxID
	Kind Kind
}

// Entry is one message in one mailbox. Its size is len(Body).
type Entry struct {
	// Seq is its place in the mailbox. Seqs start at 1 or above, rise, may leave
	// gaps and stay below FirstHeld.
	Seq uint64
	// Position is its place in the log partition that it came from, above 0.
	// Only Append looks at it.
	Position uint64
	// Tag is a few bytes that say how to deliver it to this reader.
	Tag  string
	Body []byte
}

// FirstHeld is the lowest Seq that a reader may give to an entry of its own.
const FirstHeld uint64 = 1 << 63

// Capacity bounds a mailbox's waiting entries. Zero means no bound.
type Capacity struct {
	Entries int
	Bytes   int64
}

// Addition is the part of an Append that goes to one mailbox, atomically.
type Addition struct {
	Mailbox Mailbox
	// Beyond Capacity the oldest waiting entries are dropped, but never the
	// newest one. It is zero for a Stream.
	Capacity Capacity
	// Entries have rising Positions and a zero Seq.
	Entries []Entry
	// Series may stand in for Entries. A Store may Unroll them, and keeps no part of
	// this slice itself. It may copy their small bodies rather than share them.
	Series []Series

	// End is beyond every Seq in the mailbox. The Entries whose Seq was set are
	// exactly those given a Seq from Start up to End, and a reader that has
	// everything before Start may use them without a Read. A Store that cannot
	// tell sets no Seq and makes Start equal End.
	Start, End uint64
	// Dropped counts the entries that Capacity pushed out.
	Dropped int
	// Epoch is the highest that has loaded the mailbox. A reader whose Load did
	// not yet see these entries is thus never one that the caller has not heard of.
	Epoch uint64
}

// Progress is how far a mailbox's one reader has come.
type Progress struct {
	Mailbox Mailbox
	Epoch   uint64
	// Next is beyond every entry that the reader has taken. It never falls.
	Next uint64
	// Keep lists, in rising order, the entries in flight: Seqs below Next that
	// were waiting or in flight until now, and held ones. Any other is ignored.
	Keep []uint64
	// Hold adds in-flight messages that did not come through the mailbox. Their
	// Seqs are FirstHeld or above, and they stay as long as Keep lists them.
	Hold []Entry
	// State is the reader's own.
	State []byte

	// Fenced reports that a later epoch has loaded the mailbox, and that nothing
	// was saved.
	Fenced bool
}

// Contents is a mailbox as its reader left it.
type Contents struct {
	// Next and State are as last saved, or zero.
	Next  uint64
	State []byte
	// Kept are the entries in flight, in rising order.
	Kept []Entry
	// End is beyond every Seq in the mailbox, and is the Start of the next
	// Addition. It is 0 or 1 for a mailbox that never had an entry.
	End uint64
}

// Usage is what one mailbox holds, apart from entries in flight. For a Stream of
// more than a few megabytes the numbers may be estimates.
type Usage struct {
	Mailbox        Mailbox
	Waiting        int
	WaitingBytes   int64
	DeliveredBytes int64
	// Oldest is when its oldest entry was appended, or up to AgeSlack later. It
	// is zero if there is none.
	Oldest time.Time
}

// AgeSlack is how much younger than it is a Store may take an entry to be.
const AgeSlack = time.Minute

// Shedding says what Shed removes: all that any of its fields asks for.
type Shedding struct {
	// Before removes entries appended before it, if it is not zero.
	Before time.Time
	// DeliveredBytes removes at least that much of the delivered entries.
	DeliveredBytes int64
	// WaitingBytes removes the fewest waiting entries that add up to that much,
	// and with them every delivered one.
	WaitingBytes int64
}

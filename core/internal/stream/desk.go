// Package stream reads a mailbox on behalf of a session or a shared group: it
// keeps the read-ahead, and decides when progress is saved. It does no I/O;
// calls to the Store are effects whose answers come back later.
package stream

import (
	"time"

	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// compactDelay is how long read-ahead may pin the batches that it came in.
	compactDelay = time.Second

	// The Store counts unsaved entries against a mailbox's capacity, so a reader
	// saves at the latest after this much, or a quarter of the capacity.
	saveEntries = 4096
	saveBytes   = 4 << 20
)

// Store is storage.Store as effects. Each done is called later, on the same
// event loop. Failures that can pass are retried, so an error means damage. A
// Load or Delete comes after the Saves that were asked for before it.
type Store interface {
	Load(mailbox storage.Mailbox, epoch uint64, done func(storage.Contents, error))
	Read(mailbox storage.Mailbox, from uint64, maxEntries, maxBytes int, done func(entries []storage.Entry, next uint64, err error))
	Save(progress storage.Progress, durable bool, done func(error))
	// Delete removes a mailbox and counts its backlog as dropped for name.
	Delete(mailbox storage.Mailbox, name string)
	// After calls done after the answers to every earlier Load and Save.
	After(done func())
}

// Desk gathers the saves of all Cursors on one event loop into batches.
type Desk struct {
	// Published, if set, counts the messages that the event loop has taken in.
	Published *int64

	store     Store
	clock     *alarm.Clock
	saveDelay time.Duration
	// A Cursor that has taken this much saves at the end of the turn.
	saveEntries, saveBytes int
	// So does one that has taken anything, once its mailbox holds this many: the
	// Store must know what is in flight before it drops the oldest.
	crowded uint64

	urgent, lazy, lingering []*Cursor
	lazyAlarm, lingerAlarm  alarm.Alarm
}

// NewDesk returns a Desk for mailboxes of the given capacity. Progress that
// nothing waits for goes unsaved for saveDelay: the cost of losing it is a
// repeated QoS 1 message.
func NewDesk(store Store, clock *alarm.Clock, capacity storage.Capacity, saveDelay time.Duration) *Desk {
	d := &Desk{
		store: store, clock: clock, saveDelay: saveDelay,
		crowded:     uint64(capacity.Entries / 4),
		saveEntries: min(saveEntries, capacity.Entries/4),
		saveBytes:   int(min(saveBytes, capacity.Bytes/4)),
	}
	d.lazyAlarm.Ring = d.SaveAll
	d.lingerAlarm.Ring = func() {
		drain(&d.lingering, func(c *Cursor) {
			c.lingering = false
			c.ahead.compact()
			c.wake()
		})
	}
	return d
}

// EndTurn starts the saves that should not wait.
func (d *Desk) EndTurn() {
	drain(&d.urgent, func(c *Cursor) {
		c.urgent = false
		c.save()
	})
}

// Busy reports whether EndTurn has work.
func (d *Desk) Busy() bool { return len(d.urgent) > 0 }

// SaveAll starts saving all unsaved progress.
func (d *Desk) SaveAll() {
	drain(&d.lazy, func(c *Cursor) {
		c.lazy = false
		c.save()
	})
}

// Delete removes a mailbox whose Cursor, if it had one, is closed.
func (d *Desk) Delete(mailbox storage.Mailbox, name string) { d.store.Delete(mailbox, name) }

// After calls done once the Store has all that closed Cursors have saved.
func (d *Desk) After(done func()) { d.store.After(done) }

func (d *Desk) enlist(list *[]*Cursor, c *Cursor, a *alarm.Alarm, delay time.Duration) {
	*list = append(*list, c)
	if !a.IsSet() {
		d.clock.Set(a, delay)
	}
}

// drain visits and removes the cursors on a list, which visit may add to.
func drain(list *[]*Cursor, visit func(*Cursor)) {
	n := len(*list)
	for i := range n {
		visit((*list)[i])
	}
	rest := copy(*list, (*list)[n:])
	clear((*list)[rest:])
	*list = (*list)[:rest]
}

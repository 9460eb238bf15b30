package stream

import (
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

// Reader is the session or group that a Cursor serves.
type Reader interface {
	// Describe fills in Keep, Hold and State for a save.
	Describe(progress *storage.Progress)
	// Wake says that there may be entries to take, or a newly secured Ticket.
	Wake()
	// Fail says that the mailbox is damaged.
	Fail(err error)
}

// Ticket names a durable save. The zero Ticket is always secured.
type Ticket uint64

// Cursor is a reader's place in one mailbox.
type Cursor struct {
	desk    *Desk
	reader  Reader // nil once closed
	mailbox storage.Mailbox
	epoch   uint64

	ahead ahead
	// end is where the mailbox is known to end.
	end uint64
	// reached is the furthest Place before a Rewind, or before this reader came.
	reached uint64
	// The entries and bytes taken since the last save.
	takenEntries, takenBytes int
	// wanted >= started >= secured count durable saves.
	wanted, started, secured Ticket
	// rewound is the save that reads wait for after a Rewind.
	rewound Ticket
	// pace is nil unless it is far behind.
	pace *pace

	loaded, reading, halted, unsaved, saving bool
	// These say which of the Desk's lists it is on.
	urgent, lazy, lingering bool
}

// Open returns a Cursor on a mailbox. If that has had a reader before, nothing
// can be taken and nothing is saved until Load is done.
func (d *Desk) Open(mailbox storage.Mailbox, epoch uint64, reader Reader, used bool) *Cursor {
	return &Cursor{desk: d, reader: reader, mailbox: mailbox, epoch: epoch, ahead: ahead{limit: 1}, loaded: !used}
}

// Load resumes where the last reader left off.
func (c *Cursor) Load(done func(storage.Contents)) {
	c.desk.store.Load(c.mailbox, c.epoch, func(contents storage.Contents, err error) {
		switch {
		case c.reader == nil:
		case err != nil:
			c.reader.Fail(err)
		default:
			c.loaded, c.ahead.limit, c.end = true, max(1, contents.Next), max(c.end, contents.End)
			c.reached = c.ahead.limit
			done(contents)
		}
	})
}

// Added takes news of the mailbox.
func (c *Cursor) Added(news dispatch.Added) {
	c.end = max(c.end, news.End)
	if news.Shed {
		c.ahead = ahead{limit: c.Place()}
	}
	if c.loaded && !c.ahead.full() {
		c.ahead.extend(news.Start, news.End, news.Entries)
	}
}

// End returns where the mailbox is known to end.
func (c *Cursor) End() uint64 { return c.end }

// Place returns a Seq beyond every entry taken, and not beyond any other.
func (c *Cursor) Place() uint64 { return c.ahead.place() }

// Peek returns the next entry, or nil if none is at hand.
func (c *Cursor) Peek() *storage.Entry { return c.ahead.peek() }

// Take moves past the entry that Peek returned. Unless the reader lists it in
// Keep from now on, it counts as delivered.
func (c *Cursor) Take() {
	c.takenEntries++
	c.takenBytes += len(c.ahead.take().Body)
	c.Touch()
}

// Rest ends a round of taking. room is how many more entries the reader could
// take now or soon; if there is any, the Cursor reads on.
func (c *Cursor) Rest(room int) {
	if c.reader == nil || !c.loaded {
		return
	}
	if c.takenEntries > 0 && c.overdue() {
		c.hurry()
	}
	if room > 0 && !c.reading && c.ahead.limit < c.end && c.ahead.count < room && c.ahead.low() && c.mayRead() {
		if c.Repeating() {
			room = aheadEntries // the reader may pass over most
		}
		c.readOn(min(max(4*room, compactEntries), aheadEntries/2))
	}
	if c.ahead.count > 0 && c.ahead.fresh && !c.lingering {
		c.lingering = true
		c.desk.enlist(&c.desk.lingering, c, &c.desk.lingerAlarm, compactDelay)
	}
}

func (c *Cursor) mayRead() bool { return !c.halted && c.Secured(c.rewound) }

func (c *Cursor) overdue() bool {
	d := c.desk
	return c.takenEntries >= d.saveEntries || c.takenBytes >= d.saveBytes ||
		c.mailbox.Kind == storage.Device && c.end+uint64(c.takenEntries) >= c.Place()+d.crowded
}

func (c *Cursor) read(maxEntries int) {
	c.reading = true
	from, end := c.ahead.limit, c.end
	c.desk.store.Read(c.mailbox, from, maxEntries, aheadBytes/2, func(entries []storage.Entry, next uint64, err error) {
		c.reading = false
		switch {
		case c.reader == nil:
		case err != nil:
			c.reader.Fail(err)
		default:
			if len(entries) == 0 {
				next = max(next, end) // nothing is there, so there is no use in asking again
			}
			c.ahead.extend(from, next, entries)
			c.reader.Wake()
		}
	})
}

// Touch says that the reader's state has changed, and should be saved soon.
func (c *Cursor) Touch() {
	c.unsaved = true
	if !c.lazy {
		c.lazy = true
		c.desk.enlist(&c.desk.lazy, c, &c.desk.lazyAlarm, c.desk.saveDelay)
	}
}

// Secure asks for the reader's state to be saved durably, and returns the Ticket
// of the save that will have it.
func (c *Cursor) Secure() Ticket {
	c.wanted, c.unsaved = c.started+1, true
	c.hurry()
	return c.wanted
}

// Secured reports whether a Ticket's save has been confirmed.
func (c *Cursor) Secured(t Ticket) bool { return t <= c.secured }

func (c *Cursor) hurry() {
	if !c.urgent {
		c.urgent = true
		c.desk.urgent = append(c.desk.urgent, c)
	}
}

// save starts the save that is due. While a durable one is under way, changes
// gather for the next.
func (c *Cursor) save() {
	if c.reader == nil || !c.loaded || !c.unsaved || c.started > c.secured {
		return
	}
	if c.wanted == c.started {
		c.saveLazily()
		return
	}
	c.started = c.wanted
	c.desk.store.Save(c.progress(), true, func(err error) {
		if err != nil {
			c.fail(err)
			return
		}
		c.secured = c.started
		if c.unsaved {
			c.hurry()
		}
		c.wake()
	})
}

// saveLazily too has one save under way at most, so that none pile up while the
// Store is away.
func (c *Cursor) saveLazily() {
	if c.saving {
		return
	}
	c.saving = true
	c.desk.store.Save(c.progress(), false, func(err error) {
		if err != nil {
			c.fail(err)
		} else if c.saving = false; c.unsaved {
			c.Touch()
			if c.takenEntries > 0 && c.overdue() {
				c.hurry()
			}
		}
	})
}

func (c *Cursor) progress() storage.Progress {
	c.unsaved, c.takenEntries, c.takenBytes = false, 0, 0
	progress := storage.Progress{Mailbox: c.mailbox, Epoch: c.epoch, Next: max(c.reached, c.Place())}
	c.reader.Describe(&progress)
	return progress
}

func (c *Cursor) wake() {
	if c.reader != nil {
		c.reader.Wake()
	}
}

func (c *Cursor) fail(err error) {
	if c.reader != nil {
		c.reader.Fail(err)
	}
}

// Close saves what is unsaved, and calls done once every Ticket is secured, or the
// mailbox has proved damaged. Secured then tells which.
func (c *Cursor) Close(done func()) {
	defer c.Abandon()
	durable := c.wanted > c.secured
	if c.loaded && (c.unsaved || durable) {
		c.desk.store.Save(c.progress(), durable, func(err error) {
			if err == nil {
				c.secured = c.wanted
			}
			done()
		})
	} else {
		done()
	}
}

// Abandon closes the Cursor without saving.
func (c *Cursor) Abandon() { c.reader, c.ahead = nil, ahead{} }

// Halt stops reading from the Store for good. Progress is still saved.
func (c *Cursor) Halt() { c.halted = true }

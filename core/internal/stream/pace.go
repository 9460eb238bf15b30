package stream

import (
	"time"

	"github.com/weirmq/weir/core/internal/alarm"
)

const (
	// leastPaced is the fewest entries in a read that can crowd out live traffic.
	leastPaced = 1024
	// longestPause costs a reader that is slow for reasons of its own next to nothing.
	longestPause = 5 * time.Millisecond
)

// pace makes the drain of a long backlog give way to heavy live traffic, which has
// the same event loop but waits for the disk, and so would get less than half of it.
type pace struct {
	// These are as of the start of the last read.
	at        time.Duration
	published int64
	place     uint64
	end       uint64

	alarm alarm.Alarm
}

// readOn starts a read, after as long again as the last stretch took if it has to give way.
func (c *Cursor) readOn(maxEntries int) {
	d := c.desk
	if c.end-c.ahead.limit < leastPaced || d.Published == nil {
		c.pace = nil
		c.read(maxEntries)
		return
	}
	if c.pace == nil {
		c.pace = &pace{place: c.ahead.limit}
	}
	p := c.pace
	start := func() {
		// A pause may have seen a Rewind, whose save will wake the reader.
		if c.reading = false; c.reader != nil && c.mayRead() {
			p.at, p.published, p.place, p.end = d.clock.Elapsed(), *d.Published, c.ahead.limit, c.end
			c.read(maxEntries)
		}
	}
	// A reader that gets much of the live traffic itself has to outrun it.
	stretch, live, own := int64(c.ahead.limit-p.place), *d.Published-p.published, int64(c.end-p.end)
	pause := min(d.clock.Elapsed()-p.at, longestPause)
	if stretch < leastPaced || live < stretch/2 || own > stretch/8 || pause <= 0 {
		start()
		return
	}
	c.reading, p.alarm.Ring = true, start
	d.clock.Set(&p.alarm, pause)
}

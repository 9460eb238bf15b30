// Package alarm gives step functions the time and timers without a clock: their
// driver tells a Clock what time it is.
package alarm

import (
	"container/heap"
	"time"

	"github.com/weirmq/weir/core/internal/timeline"
)

// Clock is one event loop's view of time. Alarms run on elapsed time, which a
// change of the system's date does not disturb.
type Clock struct {
	// Timeline gives the stamps, from the next Advance on.
	Timeline *timeline.Line

	start   time.Time
	now     time.Time
	elapsed time.Duration
	millis  int64
	pending alarms
}

// Alarm calls Ring when it is due. It is not set at first.
type Alarm struct {
	Ring  func()
	due   time.Duration
	place int // in the heap, plus one; 0 when not set
}

// NewClock returns a Clock that reads now.
func NewClock(now time.Time) *Clock {
	c := &Clock{start: now}
	c.Advance(now)
	return c
}

// Advance sets the time. It rings nothing.
func (c *Clock) Advance(now time.Time) {
	c.now, c.elapsed, c.millis = now, now.Sub(c.start), c.Timeline.Stamp(now)
}

// Now returns the date.
func (c *Clock) Now() time.Time { return c.now }

// Millis returns the time as it is stored: as a stamp of the Timeline.
func (c *Clock) Millis() int64 { return c.millis }

// Elapsed returns the time since the Clock was made.
func (c *Clock) Elapsed() time.Duration { return c.elapsed }

// Set makes a due after the given time, whether or not it was set before.
func (c *Clock) Set(a *Alarm, after time.Duration) {
	const century = 100 * 365 * 24 * time.Hour // keeps the sum from overflowing
	a.due = c.elapsed + min(after, 2*century)
	if a.IsSet() {
		heap.Fix(&c.pending, a.place-1)
	} else {
		heap.Push(&c.pending, a)
	}
}

// Cancel unsets a, if it is set.
func (c *Clock) Cancel(a *Alarm) {
	if a.IsSet() {
		heap.Remove(&c.pending, a.place-1)
	}
}

// IsSet reports whether a has yet to ring.
func (a *Alarm) IsSet() bool { return a.place != 0 }

// RingDue rings the alarms that are due, earliest first.
func (c *Clock) RingDue() {
	for len(c.pending) > 0 && c.pending[0].due <= c.elapsed {
		a := c.pending[0]
		c.Cancel(a)
		a.Ring()
	}
}

// Next returns the elapsed time at which the next alarm is due.
func (c *Clock) Next() (due time.Duration, ok bool) {
	if len(c.pending) == 0 {
		return 0, false
	}
	return c.pending[0].due, true
}

type alarms []*Alarm

func (h alarms) Len() int           { return len(h) }
func (h alarms) Less(i, j int) bool { return h[i].due < h[j].due }

func (h alarms) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *alarms) Push(x any) {
	a := x.(*Alarm)
	*h = append(*h, a)
	a.place = len(*h)
}

func (h *alarms) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], a.place = nil, 0
	*h = (*h)[:last]
	return a
}

package conformance

import (
	"time"
	"unsafe"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/timeline"
)

const year = 365 * 24 * time.Hour

var launch = time.Now()

// reading returns what time.Now does at now on a system whose date is off by skew.
// Package time offers no way to move the date without the monotonic reading.
func reading(now time.Time, skew time.Duration) time.Time {
	type layout struct {
		date      uint64
		monotonic time.Duration
		location  *time.Location
	}
	t := launch.Add(now.Sub(launch) + skew)
	if t != t.Round(0) { // only == tells whether it has a monotonic reading
		(*layout)(unsafe.Pointer(&t)).monotonic -= skew
	}
	return t
}

// setDate is an administrator or NTP setting the system's clock. No time passes.
// It returns once a running broker has noticed, and stored that.
func (b *broker) setDate(date time.Time) {
	b.t.Helper()
	before, stamp := b.now(), b.resumedStamp()
	b.skew.Add(int64(date.Round(0).Sub(before)))
	if now := b.now(); now.Sub(before) != 0 || now.UnixMilli() != date.UnixMilli() {
		b.t.Fatalf("the rig's clock went from %v to %v, and not to %v", before, now, date)
	}
	b.advance(0)
	b.await("the jump is stored", func() bool { return b.resumedStamp() == stamp })
}

// resumedStamp returns where a start would go on now. It is 0 if that would doubt
// the date, or if the broker is down.
func (b *broker) resumedStamp() int64 {
	b.t.Helper()
	if b.process == nil {
		return 0
	}
	record, err := b.storage.Seams().Table.Get(b.t.Context(), storage.Cursors, "clock")
	b.must("read the timeline", err)
	line, jump, err := timeline.Resume(record, b.now())
	if b.must("resume the timeline", err); jump != 0 {
		return 0
	}
	return line.Stamp(b.now())
}

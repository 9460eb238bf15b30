package stream

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

// endless is a Store that has every entry, and a Reader that does nothing.
type endless struct {
	Store
	Reader
	answer func()
}

func (e *endless) Wake() {}

func (e *endless) Read(_ storage.Mailbox, from uint64, maxEntries, _ int, done func([]storage.Entry, uint64, error)) {
	entries := make([]storage.Entry, maxEntries)
	for i := range entries {
		entries[i].Seq = from + uint64(i)
	}
	e.answer = func() { done(entries, from+uint64(maxEntries), nil) }
}

func TestDrainGivesWayOnlyToHeavyTrafficForOthers(t *testing.T) {
	const backlog, took = 1_000_000, 2 * time.Millisecond
	for name, c := range map[string]struct {
		live, own int
		pauses    bool
	}{
		"heavy traffic":    {4000, 0, true},
		"light traffic":    {100, 0, false},
		"its own catch-up": {4000, 4000, false},
	} {
		var published int64
		store, clock := &endless{}, alarm.NewClock(time.Unix(0, 0))
		desk := NewDesk(store, clock, storage.Capacity{}, time.Hour)
		desk.Published = &published
		cursor := desk.Open(storage.Mailbox{}, 1, store, false)
		cursor.Added(dispatch.Added{Start: backlog, End: backlog})
		cursor.Rest(1024)
		store.answer()
		for store.answer = nil; cursor.Peek() != nil; {
			cursor.Take()
		}
		published += int64(c.live)
		cursor.Added(dispatch.Added{Start: backlog, End: backlog + uint64(c.own)})
		clock.Advance(clock.Now().Add(took))
		if cursor.Rest(1024); (store.answer == nil) != c.pauses {
			t.Errorf("%s: paused is not %v", name, c.pauses)
		}
		clock.Advance(clock.Now().Add(took))
		if clock.RingDue(); store.answer == nil {
			t.Errorf("%s: it never read on", name)
		}
	}
}

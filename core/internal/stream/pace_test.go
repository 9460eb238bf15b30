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
	answer, saved func()
}

func (e *endless) Wake()                      {}
func (e *endless) Describe(*storage.Progress) {}
func (e *endless) Save(_ storage.Progress, _ bool, done func(error)) {
	e.saved = func() { done(nil) }
}

func (e *endless) Read(_ storage.Mailbox, from uint64, maxEntries, _ int, done func([]storage.Entry, uint64, error)) {
	entries := make([]storage.Entry, maxEntries)
	for i := range entries {
		entries[i].Seq = from + uint64(i)
	}
	e.answer = func() { done(entries, from+uint64(maxEntries), nil) }
}

const stretchTime = 2 * time.Millisecond

// afterAStretch returns a Cursor that has taken one read of a long backlog, beside
// live messages of which some were its own, and has then asked for more.
func afterAStretch(live, own int) (*Cursor, *endless, *alarm.Clock) {
	const backlog = 1_000_000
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
	published += int64(live)
	cursor.Added(dispatch.Added{Start: backlog, End: backlog + uint64(own)})
	clock.Advance(clock.Now().Add(stretchTime))
	cursor.Rest(1024)
	return cursor, store, clock
}

func TestDrainGivesWayOnlyToHeavyTrafficForOthers(t *testing.T) {
	for name, c := range map[string]struct {
		live, own int
		pauses    bool
	}{
		"heavy traffic":    {4000, 0, true},
		"light traffic":    {100, 0, false},
		"its own catch-up": {4000, 4000, false},
	} {
		_, store, clock := afterAStretch(c.live, c.own)
		if (store.answer == nil) != c.pauses {
			t.Errorf("%s: paused is not %v", name, c.pauses)
		}
		clock.Advance(clock.Now().Add(stretchTime))
		if clock.RingDue(); store.answer == nil {
			t.Errorf("%s: it never read on", name)
		}
	}
}

func TestARewindInAPauseIsSavedBeforeTheNextRead(t *testing.T) {
	cursor, store, clock := afterAStretch(4000, 0)
	cursor.Rewind(1)
	cursor.desk.EndTurn()
	clock.Advance(clock.Now().Add(stretchTime))
	if clock.RingDue(); store.answer != nil {
		t.Fatal("it read before the save, and would miss what has landed since the last")
	}
	store.saved()
	if cursor.Rest(1024); store.answer == nil {
		t.Error("it never read on")
	}
}

func TestHaltOutlastsAPauseAndARead(t *testing.T) {
	for _, live := range []int{4000, 0} {
		cursor, store, clock := afterAStretch(live, 0)
		if cursor.Halt(); store.answer != nil {
			store.answer()
		}
		for store.answer = nil; cursor.Peek() != nil; {
			cursor.Take()
		}
		clock.Advance(clock.Now().Add(stretchTime))
		clock.RingDue()
		if cursor.Rest(1024); store.answer != nil {
			t.Errorf("beside %d live messages, it read on", live)
		}
	}
}

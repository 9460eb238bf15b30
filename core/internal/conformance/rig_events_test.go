package conformance

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// journal keeps every event of a broker, across restarts.
type journal struct {
	mu     sync.Mutex
	events []control.Event
}

func (j *journal) record(e control.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, e)
}

func (j *journal) all() []control.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.events)
}

// transcript keeps what a broker has logged.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(line []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(line)
}

func (t *transcript) has(part string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Contains(t.text.String(), part)
}

// eventually reports whether a condition came true before the time-out.
func eventually(condition func() bool) bool {
	every := time.Millisecond
	if clustered { // nothing there is as quick
		every *= 5
	}
	poll := time.NewTicker(every)
	defer poll.Stop()
	for deadline := time.Now().Add(wire.Timeout); !condition(); <-poll.C {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (b *broker) await(what string, condition func() bool) {
	b.t.Helper()
	if !eventually(condition) {
		b.t.Fatalf("waited in vain until %s; stats: %+v", what, b.stats())
	}
}

// awaitEvent returns the first matching event, passing over the first skip.
func (b *broker) awaitEvent(what string, skip int, matches func(control.Event) bool) (event control.Event) {
	b.t.Helper()
	b.await(what, func() bool {
		events := b.events.all()[skip:]
		i := slices.IndexFunc(events, matches)
		if i >= 0 {
			event = events[i]
		}
		return i >= 0
	})
	return event
}

func (b *broker) awaitSessionEnd(id string, cause control.Cause) {
	b.t.Helper()
	b.awaitEvent("the session of "+id+" ends with "+string(cause), 0, func(e control.Event) bool {
		return e.Kind == control.SessionEnded && e.ClientID == id && e.Cause == cause
	})
}

// expectDropped requires exactly that many drops since the last boot.
func (b *broker) expectDropped(cause control.Cause, want int) {
	b.t.Helper()
	b.expectCount("dropped for "+string(cause), want, func() int64 { return b.stats().Dropped[cause] })
}

// expectEnded requires exactly that many closed connections since the last boot.
func (b *broker) expectEnded(cause control.Cause, want int) {
	b.t.Helper()
	b.expectCount("closed for "+string(cause), want, func() int64 { return b.stats().Closed[cause] })
}

func (b *broker) expectCount(what string, want int, count func() int64) {
	b.t.Helper()
	if !eventually(func() bool { return count() == int64(want) }) {
		b.t.Fatalf("%s: counted %d, want %d; stats: %+v", what, count(), want, b.stats())
	}
}

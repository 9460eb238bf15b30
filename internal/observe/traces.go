package observe

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/internal/control"
)

const (
	mostTraces = 8
	// traceRate is the entries in a second, and the most that wait to be read.
	traceRate = 1000
	// traceLease ends a trace whose reader has gone without a word. It outlasts a
	// reader's wait for a node that does not answer.
	traceLease = 15 * time.Second
)

// ErrTooManyTraces refuses one more.
var ErrTooManyTraces = fmt.Errorf("%d traces are running, which is the limit; end one", mostTraces)

// TraceSpec says what to trace. Its ID tells it from every other trace.
type TraceSpec struct {
	ID       string `json:"id"`
	ClientID string `json:"client_id"`
	Filter   string `json:"filter"`
	// Payload is how many bytes of each to keep.
	Payload int `json:"payload"`
}

// Traced is an entry whose texts and payload are cut to their limits.
type Traced struct {
	control.TraceEntry
	Time time.Time
	// Size is that of the whole payload.
	Size int
}

// Traces are those that run on this node.
type Traces struct {
	broker control.Watching

	mu   sync.Mutex
	taps map[string]*tap
}

func newTraces(broker control.Watching) *Traces {
	return &Traces{broker: broker, taps: map[string]*tap{}}
}

// Read begins a trace or renews its lease, and returns what has happened since the
// last Read. skipped counts the entries beyond the rate.
func (t *Traces) Read(spec TraceSpec) (entries []Traced, skipped int64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.taps[spec.ID]
	if found != nil {
		found.lease.Reset(traceLease)
		entries, skipped = found.drain()
		return entries, skipped, nil
	}
	if len(t.taps) >= mostTraces {
		return nil, 0, ErrTooManyTraces
	}
	made := &tap{payload: spec.Payload, refilled: time.Now()}
	made.room.Store(traceRate)
	if made.stop, err = t.broker.Trace(spec.ClientID, spec.Filter, made); err == nil {
		made.lease, t.taps[spec.ID] = time.AfterFunc(traceLease, func() { t.End(spec.ID) }), made
	}
	return nil, 0, err
}

// End ends a trace, if it runs, and is its last Read.
func (t *Traces) End(id string) (entries []Traced, skipped int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.taps[id]
	if found == nil {
		return nil, 0
	}
	delete(t.taps, id)
	found.lease.Stop()
	found.stop()
	return found.drain()
}

// tap is a control.Tap. Only its reader makes room, which bounds both rate and memory.
type tap struct {
	payload       int
	room, skipped atomic.Int64
	stop          func()
	lease         *time.Timer
	refilled      time.Time

	mu      sync.Mutex
	entries []Traced
}

func (t *tap) Admit() bool {
	for room := t.room.Load(); room > 0; room = t.room.Load() {
		if t.room.CompareAndSwap(room, room-1) {
			return true
		}
	}
	t.skipped.Add(1)
	return false
}

func (t *tap) Take(e control.TraceEntry) {
	e.ClientID, e.Topic, e.Detail = Clip(e.ClientID), Clip(e.Topic), clipTo(e.Detail, detailLimit)
	traced := Traced{TraceEntry: e, Time: time.Now()}
	if m := e.Message; m != nil {
		traced.Size = len(m.Payload)
		m.Payload = bytes.Clone(m.Payload[:min(len(m.Payload), t.payload)])
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries = append(t.entries, traced)
}

func (t *tap) drain() (entries []Traced, skipped int64) {
	t.mu.Lock()
	entries, t.entries = t.entries, nil
	t.mu.Unlock()
	skipped = t.skipped.Swap(0)
	earned := int64(time.Since(t.refilled).Seconds() * traceRate)
	t.room.Add(min(earned, traceRate-t.room.Load()))
	t.refilled = time.Now()
	return entries, skipped
}

package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

const (
	longestReason = 1 << 10
	// complainEvery is the least time between two lines about one integration.
	complainEvery = 10 * time.Second
)

// Ledger has the counts of each integration. It may outlast an engine, and its zero
// value is ready for use.
type Ledger struct{ tallies sync.Map }

type tally struct {
	delivered, retried, rejected, dropped atomic.Int64
	running, restarts                     atomic.Int64
	// failing counts the couriers and loops that wait to try again.
	failing    atomic.Int64
	lastError  atomic.Pointer[lastError]
	complaints rate.Sometimes
	// credit is by how much deliveries have lately outnumbered rejections.
	credit atomic.Int64
}

type lastError struct {
	text string
	at   time.Time
}

func (l *Ledger) of(name string) *tally {
	t, ok := l.tallies.Load(name)
	if !ok {
		t, _ = l.tallies.LoadOrStore(name, &tally{complaints: rate.Sometimes{Interval: complainEvery}})
	}
	return t.(*tally)
}

// noteDelivered bounds the credit, so that a long good past excuses little.
func (t *tally) noteDelivered(count int) {
	if t.delivered.Add(int64(count)); t.credit.Add(int64(count)) > largestBatch {
		t.credit.Store(largestBatch)
	}
}

// spendCredit reports whether there was any.
func (t *tally) spendCredit() bool {
	for credit := t.credit.Load(); credit > 0; credit = t.credit.Load() {
		if t.credit.CompareAndSwap(credit, credit-1) {
			return true
		}
	}
	return false
}

func (t *tally) noteFailing(failing bool) {
	if failing {
		t.failing.Add(1)
	} else {
		t.failing.Add(-1)
	}
}

func (t *tally) noteError(text string, at time.Time) {
	t.lastError.Store(&lastError{shorten(text), at})
}

func (m *Manager) noteTrouble(name, what, reason string) {
	t := m.Ledger.of(name)
	t.noteError(reason, m.Now())
	t.complaints.Do(func() { m.Logger.Warn(what, "integration", name, "error", shorten(reason)) })
}

func shorten(text string) string {
	if len(text) > longestReason {
		text = text[:longestReason] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}

// Integrations implements control.Integrations.
func (m *Manager) Integrations() []control.Integration {
	s := m.state.Load()
	names := s.declared()
	for _, e := range slices.Concat(s.view.Sinks, s.view.Sources) {
		names = append(names, e.Name)
	}
	slices.Sort(names)
	var all []control.Integration
	for _, name := range slices.Compact(names) {
		all = append(all, m.status(s, name))
	}
	return all
}

func (m *Manager) status(s *state, name string) control.Integration {
	t, sink := m.Ledger.of(name), s.configured(name, sdk.Hook_DELIVER)
	status := control.Integration{
		Name: name, Sink: s.sinks[name] != nil, Source: s.configured(name, sdk.Hook_RUN) != nil, State: control.Running,
		Delivered: t.delivered.Load(), Retried: t.retried.Load(), Rejected: t.rejected.Load(), Dropped: t.dropped.Load(),
		Running: t.running.Load() > 0, Restarts: t.restarts.Load(),
	}
	wanted := s.sinks[name].joined()
	if sink != nil {
		wanted = declarationOf(sink)
	} else if status.Sink {
		status.ReclaimTime = m.Timeline.ByPresentClock(s.sinks[name].reclaimTime())
	}
	status.Topics = wanted.topics
	for kind := range sdk.EventKind(len(sdk.EventKind_name)) {
		if wanted.events.Has(kind) {
			status.Events = append(status.Events, eventName(kind))
		}
	}
	switch {
	case sink == nil && !status.Source:
		status.State = control.Removed
	case s.paused[name] || s.view.Get(name).Paused:
		status.State = control.Paused
	case t.failing.Load() > 0:
		status.State = control.Retrying
	}
	if last := t.lastError.Load(); last != nil {
		status.LastError, status.LastErrorTime = last.text, last.at
	}
	// A source that reconnects by itself never returns from Run, and tells only Tick.
	if e := s.view.Get(name); e != nil && status.State == control.Running {
		if problem, at := e.Health(); problem != "" {
			status.State, status.LastError, status.LastErrorTime = control.Retrying, problem, at
		}
	}
	m.dead.with(name, func(s *shelf) { status.DeadLetters = int64(len(s.letters)) })

	m.mu.Lock()
	defer m.mu.Unlock()
	for partition := range m.Partitions {
		if r := m.readers[lane{name, partition}]; r != nil {
			count, oldest := r.lag()
			if status.Lag += count; oldest > 0 {
				status.LagAge = max(status.LagAge, time.Duration(m.stamp()-oldest)*time.Millisecond)
			}
		}
	}
	return status
}

// Pause implements control.Integrations.
func (m *Manager) Pause(ctx context.Context, name string, paused bool) error {
	s := m.state.Load()
	if s.sinks[name] == nil && s.configured(name, sdk.Hook_RUN) == nil {
		return notFound("integration", name)
	}
	if e := s.view.Get(name); e != nil && e.Paused && !paused {
		return control.Conflict(fmt.Sprintf("%q is paused by its configuration; remove paused: true there", name))
	}
	change := storage.Change{Space: storage.Settings, Key: pausedPrefix + name}
	if paused {
		change.Value = []byte{recordVersion}
	}
	return m.write(ctx, []storage.Change{change})
}

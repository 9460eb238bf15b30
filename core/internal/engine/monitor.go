package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/internal/control"
)

// monitor is the engine's side of control.Engine.
type monitor struct {
	observers atomic.Pointer[[]*func(control.Event)]

	mu              sync.Mutex
	closed, dropped map[control.Cause]int64
	troubles        map[string]*trouble
}

// trouble is a part of storage that is failing for some callers.
type trouble struct {
	err     error
	callers int
}

// Observe implements control.Engine.
func (e *Engine) Observe(observe func(control.Event)) (stop func()) {
	m := &e.monitor
	change := func(edit func([]*func(control.Event)) []*func(control.Event)) {
		m.mu.Lock()
		defer m.mu.Unlock()
		observers := edit(slices.Clone(m.currentObservers()))
		m.observers.Store(&observers)
	}
	change(func(all []*func(control.Event)) []*func(control.Event) { return append(all, &observe) })
	return func() {
		change(func(all []*func(control.Event)) []*func(control.Event) {
			return slices.DeleteFunc(all, func(o *func(control.Event)) bool { return o == &observe })
		})
	}
}

func (m *monitor) currentObservers() []*func(control.Event) {
	if observers := m.observers.Load(); observers != nil {
		return *observers
	}
	return nil
}

func (e *Engine) emit(event control.Event) {
	e.node.Traces.Event(event)
	e.emitUntraced(event)
}

func (e *Engine) emitUntraced(event control.Event) {
	m := &e.monitor
	switch event.Kind {
	case control.Refused, control.Disconnected:
		m.count(&m.closed, event.Cause, 1)
	case control.Dropped:
		m.count(&m.dropped, event.Cause, event.Count)
	}
	for _, observe := range m.currentObservers() {
		(*observe)(event)
	}
}

func (e *Engine) emitDrop(name string, cause control.Cause, topic string, count int) {
	if count > 0 {
		e.emit(control.Event{Kind: control.Dropped, Time: e.config.Now(), ClientID: name, Topic: topic, Cause: cause, Count: count})
	}
}

func (m *monitor) count(counts *map[control.Cause]int64, cause control.Cause, n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if *counts == nil {
		*counts = map[control.Cause]int64{}
	}
	(*counts)[cause] += int64(n)
}

// Stats implements control.Engine.
func (e *Engine) Stats() control.Stats {
	stats := control.Stats{BacklogBytes: e.keeper.size.Load(), BacklogBudget: e.keeper.gained.Load()}
	for _, budget := range e.config.Budgets {
		stats.BacklogBudget += budget.Bytes
	}
	for _, s := range e.shards {
		s.countsMu.Lock()
		counts := s.counts
		s.countsMu.Unlock()
		stats.Connections += counts.Connections
		stats.Sessions += counts.Sessions
		stats.Subscriptions += counts.Subscriptions
		stats.MessagesIn += counts.MessagesIn
		stats.MessagesOut += counts.MessagesOut
		stats.Add(&counts.Throughput)
	}
	now := e.stampTime()
	for _, p := range e.partitions {
		stats.DispatchLag = max(stats.DispatchLag, p.lag.at(now))
	}
	e.monitor.mu.Lock()
	defer e.monitor.mu.Unlock()
	stats.Closed, stats.Dropped = maps.Clone(e.monitor.closed), maps.Clone(e.monitor.dropped)
	return stats
}

// Ready implements control.Engine.
func (e *Engine) Ready() error {
	if e.admitting.Err() != nil {
		return ErrStopped
	}
	m := &e.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	var errs []error
	if e.config.Drain.active() {
		errs = append(errs, errDraining)
	}
	for _, what := range slices.Sorted(maps.Keys(m.troubles)) {
		errs = append(errs, fmt.Errorf("waiting for %s: %w", what, m.troubles[what].err))
	}
	return errors.Join(errs...)
}

func (m *monitor) troubled() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.troubles) > 0
}

// beginTrouble makes the engine unready until end is called. However many callers
// meet one outage, it is logged once.
func (e *Engine) beginTrouble(what string, err error) (end func()) {
	m := &e.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.troubles[what]
	if t == nil {
		if m.troubles == nil {
			m.troubles = map[string]*trouble{}
		}
		t = &trouble{err: err}
		m.troubles[what] = t
		e.log.Error("storage is failing; clients that need it wait", "part", what, "error", err)
	}
	t.callers++
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if t.callers--; t.callers == 0 {
			delete(m.troubles, what)
			if e.ctx.Err() == nil {
				e.log.Info("storage works again", "part", what)
			}
		}
	}
}

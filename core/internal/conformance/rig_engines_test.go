package conformance

import (
	"errors"
	"sync"

	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/internal/control"
)

// engines are a broker's nodes, with nil for one that is down.
type engines []*engine.Engine

func (all engines) running(yield func(*engine.Engine) bool) {
	for _, e := range all {
		if e != nil && !yield(e) {
			return
		}
	}
}

// each calls f for all running nodes at once.
func (all engines) each(f func(*engine.Engine) error) error {
	return atOnce(len(all), func(i int) error {
		if all[i] == nil {
			return nil
		}
		return f(all[i])
	})
}

func atOnce(n int, f func(i int) error) error {
	errs := make([]error, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { errs[i] = f(i) })
	}
	calls.Wait()
	return errors.Join(errs...)
}

func (all engines) Ready() error { return all.each((*engine.Engine).Ready) }

func (all engines) Tick() { _ = all.each(func(e *engine.Engine) error { e.Tick(); return nil }) }

// stats adds up the nodes', and what no node of a cluster has in memory.
func (b *broker) stats() control.Stats {
	sum := control.Stats{Closed: map[control.Cause]int64{}, Dropped: map[control.Cause]int64{}}
	sweeper := b.engine[0]
	if clustered {
		sweeper = b.engine[max(0, b.nodeLeading(0))]
	}
	for e := range b.engine.running {
		s := e.Stats()
		sum.Connections += s.Connections
		sum.Sessions += s.Sessions
		sum.Subscriptions += s.Subscriptions
		sum.MessagesIn += s.MessagesIn
		sum.MessagesOut += s.MessagesOut
		if e == sweeper { // the backlogs are the whole cluster's
			sum.BacklogBytes, sum.BacklogBudget = s.BacklogBytes, s.BacklogBudget
		}
		for cause, n := range s.Closed {
			sum.Closed[cause] += n
		}
		for cause, n := range s.Dropped {
			sum.Dropped[cause] += n
		}
	}
	if clustered {
		sessions, subscriptions := b.site.countStored()
		sum.Sessions, sum.Subscriptions = max(sum.Sessions, sessions), max(sum.Subscriptions, subscriptions)
	}
	return sum
}

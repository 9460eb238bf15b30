package node

import (
	"context"
	"fmt"
	"maps"

	"github.com/weirmq/weir/internal/control"
)

type observer struct {
	observe func(control.Event)
	stop    func() // ends its observing of the current engine
}

// Observe implements control.Engine.
func (n *Node) Observe(observe func(control.Event)) (stop func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	o := &observer{observe, n.current.Load().Observe(observe)}
	n.observers[o] = struct{}{}
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.observers, o)
		o.stop()
	}
}

// Ready implements control.Engine.
func (n *Node) Ready() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch l := n.current.Load(); {
	case !l.dead():
		return l.Ready()
	case n.failure != nil:
		return fmt.Errorf("%w: %w", errRejoining, n.failure)
	default:
		return errRejoining
	}
}

// Stats implements control.Engine.
func (n *Node) Stats() control.Stats {
	n.mu.Lock()
	defer n.mu.Unlock()
	l := n.current.Load()
	stats := addCounts(n.earlier, l.Stats())
	if l.dead() {
		stats.Connections, stats.Sessions, stats.Subscriptions, stats.DispatchLag = 0, 0, 0, 0
	}
	return stats
}

// addCounts returns the sizes of later, with the counts of both.
func addCounts(earlier, later control.Stats) control.Stats {
	later.MessagesIn += earlier.MessagesIn
	later.MessagesOut += earlier.MessagesOut
	later.Add(&earlier.Throughput)
	later.Closed, later.Dropped = sum(earlier.Closed, later.Closed), sum(earlier.Dropped, later.Dropped)
	return later
}

func sum(a, b map[control.Cause]int64) map[control.Cause]int64 {
	total := map[control.Cause]int64{}
	maps.Copy(total, a)
	for cause, count := range b {
		total[cause] += count
	}
	return total
}

// Undispatched returns how many records of the log lie beyond the stored cursors.
func (n *Node) Undispatched(ctx context.Context) (int64, error) {
	return n.current.Load().Undispatched(ctx)
}

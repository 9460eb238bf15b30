package memory

import (
	"cmp"
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

// lane is a part of a space's keys, whose changes have one order. Routes has one
// lane and the other spaces two, which a node follows at different speeds.
type lane struct {
	changes []storage.Change
	// compacted stands for changes[:compactedTo] in the view of a new node.
	compacted   []storage.Change
	compactedTo int
	grown       news
}

type laneID struct {
	space storage.Space
	index uint64
}

func lanesOf(space storage.Space) []laneID {
	if space == storage.Routes {
		return []laneID{{space, 0}}
	}
	return []laneID{{space, 0}, {space, 1}}
}

// live returns the last change of each key that has a value, in their order.
func (l *lane) live() (live []storage.Change) {
	seen := map[string]bool{}
	for _, change := range slices.Backward(l.changes) {
		if !seen[change.Key] && len(change.Value) > 0 {
			live = append(live, change)
		}
		seen[change.Key] = true
	}
	slices.Reverse(live)
	return live
}

// Compact hides from the nodes that are opened later all that has been replaced
// or deleted so far.
func (c *Cluster) Compact() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lanes {
		l.compacted, l.compactedTo = l.live(), len(l.changes)
	}
}

// Keys returns those of a space, in order.
func (c *Cluster) Keys(space storage.Space) (keys []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range lanesOf(space) {
		for _, change := range c.lanes[id].live() {
			keys = append(keys, change.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

type table struct{ *Node }

func (t table) Write(ctx context.Context, changes []storage.Change) error {
	if len(changes) == 0 {
		return ctx.Err()
	}
	// Only Routes keeps an order among keys, so a part is not always the start of changes.
	changes = slices.Clone(changes)
	turn := uint64(t.dice("order", 0))
	rank := func(change storage.Change) uint64 {
		if change.Space == storage.Routes {
			return turn
		}
		return Roll(turn, change.Key, uint64(change.Space))
	}
	slices.SortStableFunc(changes, func(a, b storage.Change) int { return cmp.Compare(rank(a), rank(b)) })
	c, first := t.cluster, changes[0]
	return t.write(ctx, Kafka, "write "+first.Key, uint64(first.Space), len(changes), func(parts int) error {
		if err := t.mayWrite(""); err != nil {
			return err
		}
		for _, change := range changes[:parts] {
			l := c.lanes[laneOf(change)]
			l.changes = append(l.changes, change)
			l.grown.raise()
		}
		if parts == len(changes) {
			t.confirmed++
		}
		return nil
	})
}

func laneOf(change storage.Change) laneID {
	lanes := lanesOf(change.Space)
	return lanes[Roll(0, change.Key)%uint64(len(lanes))]
}

// CatchUp brings no more than it has to: what was there when it was called.
func (t table) CatchUp(ctx context.Context, space storage.Space) error {
	v := t.views[space]
	upTo := make([][]storage.Change, len(v.followers))
	t.cluster.mu.Lock()
	for i, f := range v.followers {
		upTo[i] = f.lane.changes
	}
	t.cluster.mu.Unlock()
	if err := t.read(ctx, Kafka, "catch up", uint64(space), func() error { return nil }); err != nil {
		return err
	}
	for i, f := range v.followers {
		v.advance(f, upTo[i])
	}
	return nil
}

func (t table) Get(ctx context.Context, space storage.Space, key string) ([]byte, error) {
	if err := t.Awake.Await(ctx); err != nil {
		return nil, err
	}
	v := t.views[space]
	v.mu.Lock()
	defer v.mu.Unlock()
	value, _ := v.values.Get(key)
	return value, nil
}

func (t table) Scan(ctx context.Context, space storage.Space, use func(storage.Iterator) error) error {
	if err := t.Awake.Await(ctx); err != nil {
		return err
	}
	return use(&iterator{view: t.views[space]})
}

func (t table) Watch(ctx context.Context, space storage.Space, apply func(storage.Change)) error {
	v := t.views[space]
	v.mu.Lock()
	defer v.mu.Unlock()
	for key, value := range v.values.Scan {
		apply(storage.Change{Space: space, Key: key, Value: value})
	}
	v.watchers = append(v.watchers, func(change storage.Change) {
		if ctx.Err() == nil {
			apply(change)
		}
	})
	return ctx.Err()
}

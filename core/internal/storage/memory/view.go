package memory

import (
	"context"
	"sync"

	"github.com/tidwall/btree"

	"github.com/weirmq/weir/core/internal/storage"
)

// view is one node's copy of a space.
type view struct {
	followers []*follower

	mu       sync.Mutex
	values   btree.Map[string, []byte]
	watchers []func(storage.Change)
}

// follower is how far a view has come in one lane.
type follower struct {
	id   laneID
	lane *lane
	// start is what compaction left of the changes before next, until it is applied.
	start []storage.Change
	next  int
}

// follow keeps a view trailing a lane.
func (n *Node) follow(ctx context.Context, v *view, f *follower) {
	c := n.cluster
	for {
		c.mu.Lock()
		changes, grown := f.lane.changes, f.lane.grown.next()
		c.mu.Unlock()
		lag := c.faults.delay(n.dice("follow", uint64(f.id.space)<<8|f.id.index), "lag", c.faults.Lag)
		if n.awaitKafka(ctx) != nil || n.travel(ctx, lag) != nil {
			return
		}
		v.advance(f, changes)
		if await(ctx, grown) != nil {
			return
		}
	}
}

// advance applies those of a lane's changes that are new to the view.
func (v *view) advance(f *follower, changes []storage.Change) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, change := range f.start {
		v.apply(change)
	}
	for f.start = nil; f.next < len(changes); f.next++ {
		v.apply(changes[f.next])
	}
}

func (v *view) apply(change storage.Change) {
	if len(change.Value) > 0 {
		v.values.Set(change.Key, change.Value)
	} else {
		v.values.Delete(change.Key)
	}
	for _, watch := range v.watchers {
		watch(change)
	}
}

// iterator is no snapshot: it sees the changes ahead of it.
type iterator struct {
	view  *view
	key   string
	value []byte
}

func (it *iterator) Seek(key string) (found bool) {
	v := it.view
	v.mu.Lock()
	defer v.mu.Unlock()
	v.values.Ascend(key, func(key string, value []byte) bool {
		it.key, it.value, found = key, value, true
		return false
	})
	return found
}

func (it *iterator) Next() bool    { return it.Seek(it.key + "\x00") }
func (it *iterator) Key() []byte   { return []byte(it.key) }
func (it *iterator) Value() []byte { return it.value }

// Package cluster is how identical nodes work together through storage alone.
//
// Members says who is alive, and fences the dead. Claims gives a client ID or a
// partition to one node at a time. Mirror keeps every node's subscriptions in
// memory. Post carries deliveries and groups' notes between nodes. Steward finds
// the offline clients for which something is due.
//
// Safety rests on fencing, not on clocks: once a node is out of Members, nothing
// that it still writes has any effect. Time only decides when to give up on it.
package cluster

import (
	"bytes"
	"context"
	"log/slog"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
)

const recordVersion = 1

// Env is what every part of a node works with.
type Env struct {
	storage.Seams
	// Self is this start of this node.
	Self   uint64
	Logger *slog.Logger
	// Retry repeats a call to storage until it succeeds or ctx ends.
	Retry func(ctx context.Context, call func() error) error
	// Go runs a goroutine that ends with the node.
	Go func(func())
	// Yield lets other goroutines run.
	Yield func()
}

func (e *Env) write(ctx context.Context, changes ...storage.Change) error {
	if len(changes) == 0 {
		return nil
	}
	return e.Retry(ctx, func() error { return e.Table.Write(ctx, changes) })
}

// CatchUp brings the local view of some spaces up to date.
func (e *Env) CatchUp(ctx context.Context, spaces ...storage.Space) error {
	return flow.Each(len(spaces), func(i int) error {
		return e.Retry(ctx, func() error { return e.Table.CatchUp(ctx, spaces[i]) })
	})
}

// Each calls visit with the records of the local view whose keys have a prefix.
func (e *Env) Each(ctx context.Context, space storage.Space, prefix string, visit func(key, value []byte)) error {
	return e.Table.Scan(ctx, space, func(keys storage.Iterator) error {
		for ok := keys.Seek(prefix); ok && bytes.HasPrefix(keys.Key(), []byte(prefix)); ok = keys.Next() {
			visit(keys.Key(), keys.Value())
		}
		return nil
	})
}

// watch follows a space. A record that apply cannot read is reported, and stops
// nothing else.
func (e *Env) watch(ctx context.Context, space storage.Space, apply func(storage.Change) error) error {
	return e.Table.Watch(ctx, space, func(change storage.Change) {
		if err := apply(change); err != nil {
			e.Logger.Error("passing over a record that cannot be read", "space", space, "key", change.Key, "error", err)
		}
	})
}

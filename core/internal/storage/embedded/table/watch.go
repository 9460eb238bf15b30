package table

import (
	"bytes"
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

type watcher struct {
	ctx   context.Context
	space storage.Space
	apply func(storage.Change)
}

// Watch implements storage.Table. Writes wait during its first part.
func (t *Table) Watch(ctx context.Context, space storage.Space, apply func(storage.Change)) error {
	return t.db.Update(ctx, func(*kv.Batch) error {
		err := t.Scan(ctx, space, func(keys storage.Iterator) error {
			for keys.Next() {
				apply(storage.Change{Space: space, Key: string(keys.Key()), Value: bytes.Clone(keys.Value())})
			}
			return nil
		})
		if err == nil {
			t.add(watcher{ctx, space, apply})
		}
		return err
	})
}

func (t *Table) add(w watcher) {
	t.watchers = append(slices.DeleteFunc(t.watchers, watcher.ended), w)
}

func (w watcher) ended() bool { return w.ctx.Err() != nil }

func (t *Table) isWatched(space storage.Space) bool {
	return slices.ContainsFunc(t.watchers, func(w watcher) bool { return w.space == space && !w.ended() })
}

func (t *Table) notify(changes []storage.Change) {
	for _, w := range t.watchers {
		for _, change := range changes {
			if change.Space == w.space && !w.ended() {
				w.apply(change)
			}
		}
	}
}

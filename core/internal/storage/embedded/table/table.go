// Package table is the storage.Table of one node. A stored key is the space's
// byte followed by the key, and the local view never trails a Write.
package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

const maxKey = 128 << 10

// Table implements storage.Table.
type Table struct {
	db *kv.DB
	// watchers belongs to whoever has the database's turn.
	watchers []watcher
}

// New returns the table that db holds.
func New(db *kv.DB) *Table { return &Table{db: db} }

// Write implements storage.Table.
func (t *Table) Write(ctx context.Context, changes []storage.Change) error {
	if len(changes) == 0 {
		return t.db.Err(ctx)
	}
	var freed int64
	for _, change := range changes {
		if len(change.Key) == 0 || len(change.Key) > maxKey {
			return fmt.Errorf("a table key has 1 to %d bytes, not %d", maxKey, len(change.Key))
		}
		if len(change.Value) == 0 {
			key := appendKey(nil, change.Space, change.Key)
			err := t.db.Peek(ctx, key, func(value []byte) { freed += int64(len(key) + len(value)) })
			if err != nil && !errors.Is(err, storage.ErrCorrupt) { // a damaged value can still be deleted
				return err
			}
		}
	}
	return t.db.Update(ctx, func(batch *kv.Batch) error {
		batch.Frees(freed)
		t.stage(batch, changes)
		return nil
	})
}

// stage puts changes in a durable batch, and has the watchers told when it applies.
func (t *Table) stage(batch *kv.Batch, changes []storage.Change) {
	batch.Durable = true
	var key []byte
	var watched []storage.Change
	for _, change := range changes {
		key = appendKey(key[:0], change.Space, change.Key)
		if len(change.Value) == 0 {
			batch.Delete(key)
		} else {
			batch.Set(key, change.Value)
		}
		if t.isWatched(change.Space) {
			watched = append(watched, change)
		}
	}
	if len(watched) > 0 {
		batch.Applied = func() { t.notify(watched) }
	}
}

// CatchUp implements storage.Table.
func (t *Table) CatchUp(ctx context.Context, _ storage.Space) error { return t.db.Err(ctx) }

// Get implements storage.Table.
func (t *Table) Get(ctx context.Context, space storage.Space, key string) ([]byte, error) {
	return t.db.Get(ctx, appendKey(nil, space, key))
}

// Scan implements storage.Table.
func (t *Table) Scan(ctx context.Context, space storage.Space, use func(storage.Iterator) error) error {
	var upper []byte
	if space < 0xff {
		upper = []byte{byte(space) + 1}
	}
	keys, err := t.db.Iterate(ctx, []byte{byte(space)}, upper)
	if err != nil {
		return err
	}
	defer keys.Close()
	if err := use(&iterator{Iter: keys, space: space}); err != nil {
		return err
	}
	return keys.Err()
}

type iterator struct {
	*kv.Iter
	space  storage.Space
	sought []byte
}

func (i *iterator) Seek(key string) bool {
	i.sought = appendKey(i.sought[:0], i.space, key)
	return i.Iter.Seek(i.sought)
}

func (i *iterator) Next() bool {
	if i.sought == nil {
		return i.Seek("")
	}
	return i.Iter.Next()
}

func (i *iterator) Key() []byte { return i.Iter.Key()[1:] }

func appendKey(to []byte, space storage.Space, key string) []byte {
	return append(append(to, byte(space)), key...)
}

package table

import (
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

// purgeStride is how many keys Purge looks at between deletes.
const purgeStride = 4096

// Purge implements storage.Purger.
func (t *Table) Purge(ctx context.Context, space storage.Space, dead func(value []byte) bool) (err error) {
	for from := ""; ; {
		if from, err = t.purgeFrom(ctx, space, from, dead); err != nil || from == "" {
			return err
		}
	}
}

// purgeFrom purges one stride, and returns where the next starts if there is one.
func (t *Table) purgeFrom(ctx context.Context, space storage.Space, from string, dead func([]byte) bool) (next string, err error) {
	// Writes go on while dead is asked, so note which keys they touch.
	rewritten := map[string]bool{}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	err = t.db.Update(ctx, func(*kv.Batch) error {
		t.add(watcher{watching, space, func(change storage.Change) { rewritten[change.Key] = true }})
		return nil
	})
	if err != nil {
		return "", err
	}

	var deletes []storage.Change
	var freed int64
	err = t.Scan(ctx, space, func(keys storage.Iterator) error {
		for seen, found := 0, keys.Seek(from); found; seen, found = seen+1, keys.Next() {
			if seen == purgeStride {
				next = string(keys.Key())
				break
			}
			if dead(keys.Value()) {
				deletes = append(deletes, storage.Change{Space: space, Key: string(keys.Key())})
				freed += int64(len(keys.Key()) + len(keys.Value()))
			}
		}
		return nil
	})
	if err != nil || len(deletes) == 0 {
		return next, err
	}
	return next, t.db.Update(ctx, func(batch *kv.Batch) error {
		stop()
		batch.Frees(freed)
		t.stage(batch, slices.DeleteFunc(deletes, func(change storage.Change) bool { return rewritten[change.Key] }))
		return nil
	})
}

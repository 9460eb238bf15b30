package core

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
)

// backend is where a broker keeps its state. It holds the data folder's lock
// until it is closed.
type backend interface {
	// provide gives one engine its storage, until release is called.
	provide(ctx context.Context, c *engine.Config) (release func() error, err error)
	// Stalled returns what storage is waiting for without the engine's knowing.
	Stalled() error
	Close() error
}

func openBackend(o Options) (backend, error) {
	if o.Cluster != nil {
		lock, err := claimClusterFolder(o.DataDir)
		if err != nil {
			return nil, folderError(o.DataDir, err)
		}
		return clustered{Closer: lock, cluster: o.Cluster.withDefaults(), dir: o.DataDir}, nil
	}
	if err := refuseClusterFolder(o.DataDir); err != nil {
		return nil, err
	}
	folder, err := embedded.Open(embedded.Options{Dir: o.DataDir, FS: o.files, Logger: o.Logger})
	if err != nil {
		return nil, err
	}
	return alone{folder}, nil
}

// alone is the backend of a one-node broker.
type alone struct{ *embedded.Storage }

func (a alone) provide(ctx context.Context, c *engine.Config) (release func() error, err error) {
	c.Seams = a.Seams()
	if c.Limits.BacklogBudget == 0 {
		c.Remeasure = func() int64 {
			capacity, _ := a.Capacity() // 0 leaves the budget as it is
			return capacity / 2
		}
	}
	c.Limits.BacklogBudget, err = room{
		key: "limits.backlog_budget", place: "the data folder's disk", store: c.Seams.Store,
		capacity: func(context.Context) (int64, error) { return a.Capacity() },
	}.budget(ctx, c.Limits.BacklogBudget, c.Logger)
	return func() error { return nil }, err
}

// room is a place for backlogs, whose budget a key sets.
type room struct {
	key, place string
	store      storage.Store
	capacity   func(context.Context) (int64, error)
}

// budget leaves, by default, half of the room for the log, for the store's own
// overhead, and for whatever else is there.
func (r room) budget(ctx context.Context, configured int64, log *slog.Logger) (int64, error) {
	capacity, err := r.capacity(ctx)
	if configured > 0 {
		if err == nil && configured > capacity {
			log.Warn(r.key+" is more than "+r.place+" has room for; publishers wait once it is full", "budget", configured, "room", capacity)
		}
		return configured, nil
	}
	// A place that something else has filled must not cost stored messages.
	stored, sizeErr := r.store.Size(ctx)
	if err := errors.Join(err, sizeErr); err != nil {
		return 0, fmt.Errorf("measure %s, which setting %s avoids: %w", r.place, r.key, err)
	}
	return max(1, capacity/2, stored), nil
}

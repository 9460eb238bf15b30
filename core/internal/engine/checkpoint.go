package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// A checkpoint comes this often, or after this much. It bounds the replay after
// a crash, the size of the log and what the Store holds in memory. An idle
// broker writes nothing.
const (
	checkpointEvery  = time.Second
	checkpointWeight = 32 << 20
)

// keeper does the engine's housekeeping: checkpoints (here) and sweeps (sweep.go).
type keeper struct {
	engine *Engine
	// hurry asks for a checkpoint, and measured for a look at the budget.
	hurry, measured chan struct{}
	// checkpointing is a lock whose wait can be given up.
	checkpointing chan struct{}
	size          atomic.Int64

	sweeping             sync.Mutex
	lastSweep, lastPurge time.Time
}

func (k *keeper) init(e *Engine) {
	k.engine = e
	k.hurry, k.measured, k.checkpointing = make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{}, 1)
	k.lastPurge = e.config.Now()
}

func (k *keeper) checkpointAlways() {
	ctx := k.engine.ctx
	ticker := time.NewTicker(checkpointEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-k.hurry:
		case <-ctx.Done():
			return
		}
		if k.checkpoint(ctx) != nil {
			return
		}
		nudge(k.measured)
	}
}

// checkpoint makes the mailboxes durable, then the cursors that rely on them, and
// only then lets go of the log behind those. It fails only if ctx ends.
func (k *keeper) checkpoint(ctx context.Context) error {
	e := k.engine
	select {
	case k.checkpointing <- struct{}{}:
		defer func() { <-k.checkpointing }()
	case <-ctx.Done():
		return ctx.Err()
	}

	type cursor struct {
		partition      *partition
		offset, weight uint64
	}
	var (
		cursors []cursor
		changes []storage.Change
	)
	for _, p := range e.partitions {
		p.mu.Lock()
		if next := p.dispatcher.Next(); next > p.savedOffset && !p.halted {
			cursors = append(cursors, cursor{p, next, p.weight})
			changes = append(changes, storage.Change{Space: storage.Cursors, Key: cursorKey(p.index), Value: p.dispatcher.Checkpoint()})
		}
		p.mu.Unlock()
	}
	if err := k.syncStore(ctx); err != nil {
		return err
	}
	if err := e.writeTable(ctx, changes); err != nil {
		return err
	}
	for _, c := range cursors {
		p := c.partition
		p.savedOffset = c.offset
		p.savedWeight.raise(c.weight)
		if err := p.log.Trim(ctx, c.offset); err != nil && ctx.Err() == nil {
			e.log.Warn("the message log was not trimmed; the next checkpoint tries again", "error", err)
		}
	}
	return ctx.Err()
}

func (k *keeper) syncStore(ctx context.Context) error {
	return k.engine.retry(ctx, theStore, func() error { return k.engine.config.Seams.Store.Sync(ctx) })
}

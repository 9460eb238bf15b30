package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
)

// A checkpoint comes this often, or after this much. It bounds the replay after
// a crash, the size of the log and what the Store holds in memory. One that finds
// nothing new writes nothing, except the time after recordTimeEvery.
const (
	checkpointEvery  = time.Second
	checkpointWeight = 32 << 20
)

// keeper does the engine's housekeeping: checkpoints (here) and sweeps (sweep.go).
type keeper struct {
	engine *Engine
	// hurry asks for a checkpoint, and measured for a look at the budget.
	hurry, measured flow.Signal
	checkpointing   flow.Lock
	size            atomic.Int64
	// gained is what Config.Remeasure has added to the budget.
	gained       atomic.Int64
	timeRecorded atomic.Pointer[time.Time]

	sweeping                           flow.Lock
	lastSweep, lastPurge, lastMeasured time.Time
	// ownerless says since when sweeps have found each of these mailboxes without an owner.
	ownerless map[storage.MailboxID]time.Time
}

func (k *keeper) init(e *Engine) {
	k.engine = e
	k.hurry, k.measured, k.checkpointing, k.sweeping = flow.NewSignal(), flow.NewSignal(), flow.NewLock(), flow.NewLock()
	now := e.config.Now()
	k.lastPurge = now
	k.timeRecorded.Store(&now)
}

func (k *keeper) checkpointAlways() {
	ctx := k.engine.ctx
	ticker := time.NewTicker(checkpointEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-k.hurry:
			ticker.Reset(checkpointEvery)
		case <-ctx.Done():
			return
		}
		if k.checkpoint(ctx) != nil {
			return
		}
		k.measured.Nudge()
	}
}

// checkpoint makes mailboxes and letters durable, then the cursors that rely on
// them, and only then lets go of the log behind those. It fails only if ctx ends.
func (k *keeper) checkpoint(ctx context.Context) error {
	e := k.engine
	if err := k.checkpointing.Take(ctx); err != nil {
		return err
	}
	defer k.checkpointing.Give()

	type cursor struct {
		partition      *partition
		offset, weight uint64
	}
	var (
		cursors []cursor
		changes []storage.Change
	)
	for _, p := range e.partitions {
		if err := p.stepping.Take(ctx); err != nil {
			return err
		}
		if p.dispatcher != nil && p.dispatcher.Next() > p.savedOffset.Load() {
			cursors = append(cursors, cursor{p, p.dispatcher.Next(), p.weight})
			p.takenWeight.Store(p.weight)
			changes = append(changes, storage.Change{Space: storage.Cursors, Key: cursorKey(p.index), Value: p.dispatcher.Checkpoint()})
		}
		p.stepping.Give()
	}
	changes = k.recordTime(changes)
	// A lone node's Store would write all that it has not heard is delivered.
	if e.cluster == nil && len(cursors) > 0 {
		err := e.onEachShard(ctx, func(s *shard, done func()) {
			s.desk.SaveAll()
			s.After(done)
		})
		if err != nil {
			return err
		}
	}
	if err := k.syncStore(ctx); err != nil {
		return err
	}
	if e.cluster != nil {
		if err := e.cluster.post.Flush(ctx); err != nil {
			return err
		}
	}
	if err := e.writeTable(ctx, changes); err != nil {
		return err
	}
	for _, c := range cursors {
		p := c.partition
		p.savedOffset.Store(c.offset)
		p.savedWeight.Raise(c.weight)
		if err := p.log.Trim(ctx, c.offset); err != nil && ctx.Err() == nil {
			e.log.Warn("the message log was not trimmed; the next checkpoint tries again", "error", err)
		}
	}
	return ctx.Err()
}

func (k *keeper) syncStore(ctx context.Context) error {
	return k.engine.retry(ctx, theStore, func() error { return k.engine.config.Seams.Store.Sync(ctx) })
}

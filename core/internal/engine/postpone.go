package engine

import (
	"context"

	"github.com/weirmq/weir/core/internal/storage"
)

// A checkpoint writes whatever is on its way to subscribers, although that will be
// acknowledged a moment later. With large messages or a wide fan-out, that is much
// of checkpointWeight. So while the Store holds less than mostHeld, a checkpoint
// waits until it covers worthwhile times what it has to write of those. For a backlog,
// waiting would spare nothing, and take memory and new log files.
const (
	worthwhile    = 16
	mostHeld      = 7 * checkpointWeight / 8
	mostPostponed = 5 * checkpointWeight
	lookAgain     = checkpointWeight / 2
)

// paceCheckpoints asks for a checkpoint if one is due at a weight, and waits while
// they are too far behind.
func (p *partition) paceCheckpoints(ctx context.Context, weight uint64) error {
	taken := p.takenWeight.Load()
	if pending := weight - taken; pending >= checkpointWeight && weight >= p.postponedAt+lookAgain {
		store, holds := p.engine.config.Seams.Store.(storage.WriteBehind)
		if holds && taken == p.savedWeight.Load() && premature(pending, store) {
			p.postponedAt = weight
		} else {
			p.engine.keeper.hurry.Nudge()
		}
	}
	if weight < p.postponedAt+2*checkpointWeight {
		return nil
	}
	return p.savedWeight.AwaitWithin(ctx, weight, 3*checkpointWeight)
}

func premature(pending uint64, store storage.WriteBehind) bool {
	passing, backlogs := store.Unsynced()
	return passing+backlogs < mostHeld && pending < min(worthwhile*uint64(passing), mostPostponed)
}

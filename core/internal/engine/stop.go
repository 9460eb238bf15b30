package engine

import (
	"context"
	"fmt"
	"time"
)

// drainTime is how long clients stay connected at a stop, for the answers to
// what they have already sent.
const drainTime = 3 * time.Second

// Stop acknowledges and delivers what was taken, closes the connections, stores
// their wills and saves all progress. If ctx ends first it gives that up, and
// the next Start recovers as from a crash.
func (e *Engine) Stop(ctx context.Context) error {
	defer e.Abort()
	e.endAdmitting()

	draining, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	// A failure here means only that some clients will send a message again.
	_ = e.settle(draining, func(s *shard) { s.hub.Drain() })

	err := e.settle(ctx, func(s *shard) { s.hub.Shutdown() })
	if err == nil { // groups have now heard that their members left
		err = e.settle(ctx, func(s *shard) { s.desk.SaveAll() })
	}
	if err == nil {
		err = e.keeper.checkpoint(ctx)
	}
	if err != nil {
		return fmt.Errorf("storage did not confirm the last writes, which the next start recovers: %w", err)
	}
	_ = e.onEachShard(ctx, func(s *shard, done func()) {
		s.when(func() bool { return s.loop.Links() == 0 }, done)
	})
	return nil
}

// settle takes a step on every shard, and waits until all that follows from it
// is stored, dispatched and handed to the shards.
func (e *Engine) settle(ctx context.Context, step func(*shard)) error {
	err := e.onEachShard(ctx, func(s *shard, done func()) {
		step(s)
		s.when(s.quiet, done)
	})
	for _, p := range e.partitions {
		if err == nil {
			err = p.dispatched.await(ctx, p.appended.Load())
		}
	}
	if err != nil {
		return err
	}
	return e.onEachShard(ctx, func(s *shard, done func()) { s.when(s.quiet, done) })
}

// Abort stops at once and starts no further write, as a crash would.
func (e *Engine) Abort() {
	e.cancel()
	for _, s := range e.shards {
		s.abort()
	}
	e.running.Wait()
}

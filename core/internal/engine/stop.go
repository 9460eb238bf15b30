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
	// Sources first, while what they have in hand can still be published.
	finishing, finished := context.WithTimeout(ctx, drainTime)
	defer finished()
	e.integrations.Stop(finishing)
	e.draining.Store(true)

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
	if err == nil && e.cluster != nil {
		err = e.cluster.finish(ctx)
	}
	if err != nil {
		return fmt.Errorf("storage did not confirm the last writes, which are recovered as after a crash: %w", err)
	}
	_ = e.onEachShard(ctx, func(s *shard, done func()) {
		s.when(func() bool { return s.loop.Links() == 0 }, done)
	})
	if e.cluster != nil {
		return e.cluster.leave(ctx)
	}
	return nil
}

// settle takes a step on every shard, and waits until all that follows from it
// is stored and, on a lone node, dispatched and handed to the shards.
func (e *Engine) settle(ctx context.Context, step func(*shard)) error {
	err := e.onEachShard(ctx, func(s *shard, done func()) {
		step(s)
		s.when(s.quiet, done)
	})
	for _, p := range e.partitions {
		if err == nil && e.cluster == nil {
			err = p.dispatched.Await(ctx, p.appended.Load())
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
	e.visitors.Lock()
	defer e.visitors.Unlock()
}

// Dead is closed when a node of a cluster finds that the others have declared it
// dead. It has then closed its clients, and only Abort is left to call. To go on,
// it must start again on storage that is opened anew.
func (e *Engine) Dead() <-chan struct{} { return e.dead }

func (e *Engine) die(cause error) {
	e.dying.Do(func() {
		e.log.Error("this node is out of the cluster, and closes its clients", "error", cause)
		e.cancel()
		for _, s := range e.shards {
			s.loop.Post(func() { s.stopped = true })
		}
		close(e.dead)
	})
}

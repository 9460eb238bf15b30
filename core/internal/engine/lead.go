package engine

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
)

// lead dispatches one partition, and runs its groups, whenever it falls to this node.
type lead struct {
	*member
	index      int
	reassigned flow.Signal
	// serving says that this node leads the partition now.
	serving atomic.Bool
	// doubted is the offset before which a dead lead may have dispatched.
	doubted atomic.Uint64

	// receiving guards received: the last position whose deliveries this node has
	// taken, from any lead. A new lead starts from a checkpoint, and so repeats some.
	receiving flow.Lock
	received  uint64
}

func (l *lead) run() {
	for l.await(l.working, true) {
		// Not a child of working, as those end in an order that a simulation cannot repeat.
		wanted, cancel := context.WithCancel(l.engine.ctx)
		watching := make(chan struct{})
		go func() {
			defer close(watching)
			l.await(wanted, false)
			cancel()
		}()
		name, answer := cluster.LeadName(l.index), make(chan bool, 1)
		l.claims.Acquire(cluster.Claim{Name: name, Answer: func(granted bool) { answer <- granted }})
		select {
		case granted := <-answer:
			if granted && l.serve(wanted) != nil {
				cancel()
				return // the engine has stopped, and the claim ends with the node
			}
		case <-wanted.Done():
		}
		l.claims.Release(name)
		cancel()
		<-watching
	}
}

// await waits until the partition is, or is not, assigned here. It reports false
// if ctx, or the node's work, ends first.
func (l *lead) await(ctx context.Context, assigned bool) bool {
	for l.members.Assigned(l.index) != assigned && cmp.Or(ctx.Err(), l.working.Err()) == nil {
		select {
		case <-l.reassigned:
		case <-ctx.Done():
		case <-l.working.Done():
		}
	}
	return cmp.Or(ctx.Err(), l.working.Err()) == nil
}

// serve leads while wanted lasts, and then stores all that the next lead needs.
func (l *lead) serve(wanted context.Context) error {
	e, p := l.engine, l.engine.partitions[l.index]
	err := e.retry(wanted, theLog, func() error {
		// What the last lead sent before its checkpoint comes before what this one will.
		return cmp.Or(p.resume(wanted), l.env.CatchUp(wanted, storage.Routes), l.findDoubt(wanted), l.post.Drain(wanted))
	})
	if err != nil {
		return e.ctx.Err()
	}
	l.serving.Store(true) // before a write, which fails if it has lost the partition since
	// The shards have the term before the members hear of it, so no Join is early.
	term := l.mirror.Lead(l.index).Epoch + 1
	if err := cmp.Or(l.setTerm(term), l.mirror.Announce(e.ctx, l.index, dispatch.Presence{Node: l.env.Self, Epoch: term})); err != nil {
		return err
	}
	// The last lead may have had other authorizers, or not have finished a recheck.
	e.auditor.request(audit{partition: l.index})
	// Dispatch goes on until the integrations have let go, so a slow one holds up nobody.
	leading, resign := context.WithCancel(e.ctx)
	e.running.Go(func() {
		defer resign()
		e.integrations.Lead(wanted, l.index, term)
		<-wanted.Done()
		l.awaitCertainty()
	})
	p.dispatchUntil(leading)
	l.serving.Store(false)
	// What members have settled, and the groups have yet to hear of, would be lent again.
	return cmp.Or(e.keeper.checkpoint(e.ctx), l.post.Drain(e.ctx), l.setTerm(0), l.post.Flush(e.ctx))
}

func (l *lead) setTerm(term uint64) error {
	return l.engine.onEachShard(l.engine.ctx, func(s *shard, done func()) {
		s.remote.terms[l.index] = term
		s.groups.Resign()
		s.After(done)
	})
}

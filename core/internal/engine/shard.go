package engine

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/link"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/stream"
)

// A lone node's Store writes at a checkpoint all that it has not heard is
// delivered, so it is told soon. In a cluster the telling is what costs.
const (
	saveDelayAlone     = 50 * time.Millisecond
	saveDelayInCluster = 500 * time.Millisecond
)

// shard is one event loop. It is the Host of its sessions and groups.
type shard struct {
	engine  *Engine
	index   int32
	loop    *link.Loop
	clock   *alarm.Clock
	desk    *stream.Desk
	hub     *session.Hub
	groups  *group.Groups
	matcher *dispatch.Matcher
	ids     *rand.PCG
	// remote is nil for a lone node.
	remote *remote

	writes *worker[tableWrite]
	reads  *worker[tableRead]
	// stores keeps saves and loads in order. Reads need not wait for its syncs, and
	// nothing for the deletion of a long backlog.
	stores, backlogs, deletions *worker[storeCall]
	workers                     []runner
	// unanswered counts the calls to storage that are under way.
	unanswered    int
	confirmations []confirmation
	// deferred are the answers that were known at once.
	deferred   []func()
	outboxes   []*parcel // by shard
	broadcasts uint64
	drops      map[dropKey]dropCount
	waiters    []waiter

	dispatched []uint64 // by partition, as of the start of the turn
	timer      *time.Timer
	timerDue   time.Duration
	started    bool
	stopped    bool

	// messages and packets are the counts at the end of the last turn.
	messages, packets int64

	countsMu sync.Mutex
	counts   session.Counts
}

type waiter struct {
	holds func() bool
	done  func()
}

func newShard(e *Engine, index int) *shard {
	s := &shard{
		engine: e, index: int32(index), loop: link.NewLoop(), clock: alarm.NewClock(e.config.Now()),
		matcher:    e.routes.NewMatcher(),
		ids:        e.newIDSource(),
		outboxes:   make([]*parcel, e.node.Shards),
		drops:      map[dropKey]dropCount{},
		dispatched: make([]uint64, e.node.Partitions),
		timer:      time.NewTimer(0),
	}
	s.clock.Timeline = e.timeline
	s.clock.Advance(s.clock.Now())
	s.writes, s.reads = newWorker(s, s.writeTable), newWorker(s, s.readTable)
	s.stores, s.backlogs, s.deletions = newWorker(s, s.callStore), newWorker(s, s.callStore), newWorker(s, s.callStore)
	var cluster session.Cluster
	saveDelay := saveDelayAlone
	if e.cluster != nil {
		s.remote = newRemote(s)
		cluster, saveDelay = s.remote, saveDelayInCluster
	}
	s.desk = stream.NewDesk(s, s.clock, e.mailboxCapacity(), saveDelay)
	s.hub = session.NewHub(&e.node, index, s, cluster, s.clock, s.desk)
	s.desk.Published = &s.hub.Counts.MessagesIn
	s.groups = &group.Groups{
		Host: s, Clock: s.clock, Desk: s.desk, Routes: e.routes,
		Limits: &e.node.Limits, Queues: &e.node.Queues, Strategy: group.Strategy(e.config.SharedStrategy),
	}
	return s
}

func (s *shard) start() {
	s.started, s.counts = true, s.hub.Counts
	running := &s.engine.running
	for _, w := range s.workers {
		running.Go(w.run)
	}
	running.Go(func() {
		defer s.timer.Stop()
		defer s.loop.Close()
		for !s.stopped {
			s.turn()
			s.wait()
		}
	})
}

func (s *shard) abort() {
	if s.started {
		s.loop.Post(func() { s.stopped = true })
	} else {
		s.loop.Close()
	}
}

func (s *shard) turn() {
	e := s.engine
	// Read before Gather, so that the deliveries up to here are among what it finds.
	for i, p := range e.partitions {
		s.dispatched[i] = p.dispatched.Load()
	}
	s.loop.Gather()
	s.clock.Advance(e.config.Now())
	s.loop.RunPosted()
	s.confirm()
	for i, next := range s.dispatched {
		s.hub.Dispatched(i, next)
	}
	if e.inTransit.Load() < maxInTransit {
		s.loop.Read()
	}
	s.clock.RingDue()
	s.finishLocally()

	// Unlogged messages leave first: what was logged after them must not overtake.
	s.postOutboxes()
	s.remote.postLetters()
	s.hub.EndTurn()
	s.desk.EndTurn()
	for _, w := range s.workers {
		w.submit()
	}
	s.report()
	s.loop.Flush()
	s.claimRation()

	if len(s.waiters) > 0 {
		s.waiters = slices.DeleteFunc(s.waiters, waiter.try)
	}
}

// finishLocally does what this turn has left for this same shard.
func (s *shard) finishLocally() {
	for i := 0; i < len(s.deferred); i++ {
		s.deferred[i]()
	}
	s.deferred = flow.Emptied(s.deferred)
	s.unpackOwn()
	s.groups.EndTurn()
	s.unpackOwn()
}

// busy reports whether the next turn has work even if nothing arrives. Flush
// comes last in a turn, and can leave any kind.
func (s *shard) busy() bool {
	return s.loop.Busy() || s.hub.Busy() || s.desk.Busy() || s.groups.Busy() || s.remote.busy() ||
		len(s.deferred)+len(s.drops) > 0 || slices.ContainsFunc(s.workers, runner.busy) ||
		slices.ContainsFunc(s.outboxes, func(p *parcel) bool { return p != nil })
}

func (s *shard) wait() {
	if s.stopped {
		return
	}
	if s.busy() {
		s.engine.config.Yield() // on one processor, the workers get their turn only so
		return
	}
	now := s.clock.Elapsed()
	if due, ok := s.clock.Next(); ok && (due < s.timerDue || s.timerDue <= now) {
		s.timerDue = due
		s.timer.Reset(due - now + time.Duration(s.index)) // so that a simulation has no two at once
	}
	if s.loop.Wait(s.timer.C) {
		s.timerDue = 0
	}
	// The first answer of an extension wakes the loop ahead of the calls that are
	// about to give theirs. Letting those finish puts all in one turn, and one sync.
	// Likewise, on one processor, the log's confirmation comes just ahead of its deliveries.
	if s.hub.Screening() || len(s.engine.shards) == 1 && s.engine.dispatchDue() {
		s.engine.config.Yield()
	}
}

func (s *shard) quiet() bool {
	return s.unanswered == 0 && !s.busy() && !s.hub.Screening() && (s.remote == nil || s.remote.loading.Load() == 0)
}

// when calls done at the end of the first turn in which holds is true.
func (s *shard) when(holds func() bool, done func()) {
	s.waiters = append(s.waiters, waiter{holds, done})
}

func (w waiter) try() bool {
	if !w.holds() {
		return false
	}
	w.done()
	return true
}

// Package engine puts the broker together and does its I/O.
//
// Shards are event loops, one a core, that own the sessions and groups. What
// they publish goes to a partition, whose appender stores it and whose
// dispatcher reads it back, adds it to mailboxes and hands it to the shards.
// Whatever can block runs on a worker, which posts its answer back to the loop.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/integration"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/timeline"
	"github.com/weirmq/weir/core/internal/trace"
)

// messageLog names the Log of accepted messages.
const messageLog = "messages"

// ErrStopped is the answer of an engine that has been told to stop.
var ErrStopped = errors.New("the broker is stopping")

// Engine is a running broker without its listeners.
type Engine struct {
	config Config
	log    *slog.Logger
	node   session.Node

	shards     []*shard
	partitions []*partition
	// routes is what dispatchers match in.
	routes *dispatch.Routes
	// timeline is nil for a node of a cluster, whose stamps must agree with the others'.
	timeline *timeline.Line
	// cluster is nil for a lone node.
	cluster *member
	calls   *cluster.Calls
	keeper  keeper
	// refusals bounds those that sinks hear of.
	refusals     *rate.Limiter
	integrations *integration.Manager
	monitor      monitor
	auditor      auditor
	bouncer      bouncer

	// ctx ends all work; admitting ends only the taking of new connections.
	ctx, admitting       context.Context
	cancel, endAdmitting context.CancelFunc
	running              sync.WaitGroup
	// askers wait for extensions, so that no shard does.
	askers *flow.Crew
	// draining ends Publish, once the sources have had their time.
	draining atomic.Bool
	// visitors is held for reading by other goroutines while they use storage.
	visitors sync.RWMutex
	dead     chan struct{}
	dying    sync.Once

	sockets    atomic.Int64
	maxSockets int64
	// longConnects is the bytes held for long CONNECTs that are still arriving.
	longConnects atomic.Int64
	onReleased   func()
	// inTransit is the bytes of unlogged messages between shards.
	inTransit atomic.Int64
}

// Start returns once a lone node has recovered what is stored, or once a node of
// a cluster has joined it and caught up. ctx bounds only that.
func Start(ctx context.Context, c Config) (*Engine, error) {
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.Yield == nil {
		c.Yield = runtime.Gosched
	}
	e := &Engine{config: c, log: cmp.Or(c.Logger, slog.Default()), dead: make(chan struct{})}
	e.ctx, e.cancel = context.WithCancel(context.WithoutCancel(ctx))
	e.admitting, e.endAdmitting = context.WithCancel(e.ctx)
	e.askers = flow.NewCrew(e.ctx, &e.running)
	e.onReleased = func() { e.sockets.Add(-1) }
	e.auditor.engine, e.auditor.wake = e, flow.NewSignal()
	e.node.Traces, e.node.Sys = cmp.Or(c.Traces, new(trace.Set)), c.Sys
	e.config.Drain = cmp.Or(c.Drain, NewDrain())
	e.node.Gate, e.node.Rates = c.Gate, c.Rates
	e.node.Limits = limits.WithDefaults(c.Limits)
	if c.Budgets == nil {
		e.config.Budgets = []Budget{{c.Seams.Store, c.Limits.BacklogBudget}}
	}
	e.node.Shards = cmp.Or(c.Shards, runtime.GOMAXPROCS(0))
	e.fitConnections(cmp.Or(c.OpenFiles, openFileLimit()))
	e.keeper.init(e)
	if err := e.start(ctx); err != nil {
		e.Abort()
		return nil, err
	}
	return e, nil
}

func (e *Engine) start(ctx context.Context) error {
	logs, err := e.config.Seams.Log.Open(ctx, messageLog, cmp.Or(e.config.Partitions, 1))
	if err != nil {
		return fmt.Errorf("open the message log: %w", err)
	}
	e.node.Partitions = len(logs)
	desk := cmp.Or(e.config.Desk, &cluster.Desk{Name: e.config.NodeName})
	if e.config.Seams.Shared == nil {
		if err := e.resumeTimeline(ctx); err != nil {
			return err
		}
		e.calls = cluster.NewCalls(nil, desk)
		e.routes = dispatch.NewRoutes()
		e.node.Routes = e.routes
	} else {
		e.cluster = newMember(e)
		e.calls = cluster.NewCalls(e.cluster.post, desk)
	}
	e.prepareIntegrations()
	for i := range e.node.Shards {
		e.shards = append(e.shards, newShard(e, i))
	}
	for i, log := range logs {
		e.partitions = append(e.partitions, newPartition(e, i, log))
	}
	e.running.Go(e.keeper.checkpointAlways)
	if e.cluster == nil {
		err = e.recover(ctx)
	} else {
		err = e.cluster.join(ctx)
	}
	if err == nil {
		err = e.startRechecks()
	}
	if err == nil {
		err = cmp.Or(e.followBlocks(ctx), e.startQuota(desk))
	}
	if err != nil {
		return err
	}
	for _, p := range e.partitions {
		e.running.Go(func() { p.appends.Run(e.ctx, p.append) })
	}
	e.running.Go(e.keeper.sweepAlways)
	random := rand.New(e.newIDSource())
	e.running.Go(func() { e.drainWhenTold(random) })
	return e.integrations.Start(ctx)
}

func (e *Engine) shardOf(name string) *shard { return e.shards[dispatch.Place(name, len(e.shards))] }

// Tick is for tests that have moved Config.Now. It rings the alarms that are due
// and sweeps the backlogs, and returns when that is done.
func (e *Engine) Tick() {
	_ = e.onEachShard(e.ctx, func(s *shard, done func()) {
		s.clock.Advance(e.config.Now())
		s.clock.RingDue()
		s.desk.SaveAll()
		s.After(done)
	})
	if e.cluster != nil {
		e.cluster.tick()
	}
	if e.keeper.syncStore(e.ctx) == nil {
		e.keeper.sweep(true)
	}
}

// onEachShard calls f on every shard's loop, and waits until each has called done.
func (e *Engine) onEachShard(ctx context.Context, f func(s *shard, done func())) error {
	finished := make(chan struct{}, len(e.shards))
	for _, s := range e.shards {
		s.loop.Post(func() { f(s, func() { finished <- struct{}{} }) })
	}
	for range e.shards {
		select {
		case <-finished:
		case <-ctx.Done():
			return ctx.Err()
		case <-e.ctx.Done():
			return ErrStopped
		}
	}
	return nil
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/storage"
)

const defaultLease = 6 * time.Second

// member is the part of an Engine that only a node of a cluster has.
type member struct {
	engine  *Engine
	env     *cluster.Env
	members *cluster.Members
	claims  *cluster.Claims
	mirror  *cluster.Mirror
	post    *cluster.Post
	steward *cluster.Steward
	purger  *cluster.Purger

	leads        []*lead
	nodesChanged flow.Signal
	// recounts wait for the other nodes to say anew how many sessions they have.
	recounts *flow.Queue[func()]
	// working ends the leads, and beating the heartbeats.
	working, beating       context.Context
	endWorking, endBeating context.CancelFunc
	leading, beats         sync.WaitGroup
}

func newMember(e *Engine) *member {
	c := e.config
	m := &member{engine: e, nodesChanged: flow.NewSignal(), recounts: flow.NewQueue[func()]()}
	m.working, m.endWorking = context.WithCancel(e.ctx)
	m.beating, m.endBeating = context.WithCancel(e.ctx)
	m.env = &cluster.Env{
		Seams: c.Seams, Self: c.Seams.Shared.Writer(), Logger: e.log, Go: e.running.Go, Yield: c.Yield,
		Retry: func(ctx context.Context, call func() error) error { return e.retry(ctx, theCluster, call) },
	}
	m.members = cluster.NewMembers(m.env, c.NodeName, cmp.Or(c.Lease, defaultLease), []string{messageLog}, m.nodesChanged.Nudge)
	m.claims = cluster.NewClaims(m.env, m.members)
	m.purger = cluster.NewPurger(m.env, m.members)
	m.mirror = cluster.NewMirror(m.env, e.node.Shards, e.node.Partitions)
	m.mirror.LeftGroup, m.mirror.LeadChanged = m.leftGroup, m.leadChanged
	m.mirror.Declared = func(change storage.Change) error { return e.integrations.Apply(change) }
	m.post = cluster.NewPost(e.ctx, m.env, m.members, m.receive)
	m.steward = &cluster.Steward{
		Env: m.env, Members: m.members, Limits: &e.node.Limits, Partitions: e.node.Partitions, Now: c.Now, Visit: m.visit,
	}
	for i := range e.node.Partitions {
		m.leads = append(m.leads, &lead{member: m, index: i, reassigned: flow.NewSignal(), receiving: flow.NewLock()})
	}
	e.routes, e.node.Routes, e.node.Self = m.mirror.Routes, dispatch.NewRegistry(), m.env.Self
	return m
}

// join enters the cluster, and takes work only once it has caught up.
func (m *member) join(ctx context.Context) error {
	e := m.engine
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	for _, s := range e.shards {
		s.start()
	}
	if err := m.members.Join(ctx, e.ctx); err != nil {
		return fmt.Errorf("join the cluster: %w", err)
	}
	m.run(&m.beats, func() { m.members.Run(m.beating) })
	if err := m.members.AwaitRoom(ctx); err != nil {
		return errors.Join(fmt.Errorf("join the cluster: %w", err), m.resign(ctx))
	}
	for _, start := range []func() error{
		func() error { return m.post.Start(ctx) },
		func() error { return m.env.Table.Watch(e.ctx, storage.Cursors, m.noteCursor) },
		func() error { return m.env.CatchUp(ctx, storage.Cursors) },
		func() error {
			m.mirror.Passed(m.passed())
			return m.mirror.Start(e.ctx)
		},
		func() error { return m.claims.Start(e.ctx) },
		func() error { return m.steward.Start(e.ctx) },
		func() error { return m.purger.Start(ctx, e.ctx) },
		func() error {
			return m.env.CatchUp(ctx, storage.Routes, storage.Claims, storage.Sessions, storage.Wills, storage.Retained)
		},
		// Or one that has stood aside would come back too soon.
		func() error { return m.env.Retry(ctx, func() error { return m.probeLog(ctx) }) },
	} {
		if err := start(); err != nil {
			return fmt.Errorf("catch up with the cluster: %w", err)
		}
	}
	for _, l := range m.leads {
		m.run(&m.leading, l.run)
	}
	e.running.Go(m.followNodes)
	e.running.Go(m.standAside)
	m.members.SetWorking(true)
	return nil
}

// run starts a goroutine that can be waited for apart from the others.
func (m *member) run(among *sync.WaitGroup, f func()) {
	among.Add(1)
	m.engine.running.Go(func() {
		defer among.Done()
		f()
	})
}

// noteCursor lets appenders see how far another node's dispatch has come.
func (m *member) noteCursor(change storage.Change) {
	i, err := strconv.Atoi(strings.TrimPrefix(change.Key, messageLog+"/"))
	if partitions := m.engine.partitions; err == nil && uint(i) < uint(len(partitions)) {
		partitions[i].dispatched.Raise(dispatch.CheckpointOffset(change.Value))
	}
}

// passed returns where this node will never dispatch below. A lead that has yet to
// hear of its death may be behind its successor's cursor, so a lead goes by its own.
func (m *member) passed() dispatch.Ends {
	ends := make(dispatch.Ends, len(m.leads))
	for i, p := range m.engine.partitions {
		if ends[i] = p.dispatched.Load(); m.leads[i].serving.Load() {
			ends[i] = p.savedOffset.Load()
		}
	}
	return ends
}

func (m *member) followNodes() {
	e := m.engine
	tidy := flow.NewSignal()
	e.running.Go(func() { m.tidyAlways(tidy) })
	for {
		select {
		case <-m.nodesChanged:
		case <-e.ctx.Done():
			return
		}
		for _, l := range m.leads {
			l.reassigned.Nudge()
		}
		m.claims.Reconsider()
		m.steward.NodesChanged()
		m.purger.NodesChanged()
		e.integrations.Tidy()
		m.post.NodesChanged(e.ctx)
		tidy.Nudge()
		// A node that left has said in its last letters which loans it took.
		if m.post.Drain(e.ctx) != nil {
			return
		}
		for _, s := range e.shards {
			s.loop.Post(s.groups.NodesChanged)
		}
	}
}

func (m *member) visit(clientID string, done func(ok bool)) {
	s := m.engine.shardOf(clientID)
	s.loop.Post(func() { s.hub.Visit(clientID, done) })
}

func (m *member) leftGroup(d *dispatch.Destination) {
	s := m.engine.shards[d.Shard]
	s.loop.Post(func() { s.groups.Note(group.Note{Group: d, Kind: group.Unsubscribe}) })
}

func (m *member) leadChanged(partition int) {
	for _, s := range m.engine.shards {
		s.loop.Post(func() {
			s.hub.Reseat(func(name string) bool { return dispatch.Place(name, len(m.leads)) == partition })
		})
	}
}

// tick is the cluster's part of Tick.
func (m *member) tick() {
	ctx := m.engine.ctx
	// The Steward's own loop reports a failure.
	_ = cmp.Or(m.steward.AwaitVisits(ctx), m.env.CatchUp(ctx, storage.Sessions, storage.Wills), m.steward.Look(ctx), m.steward.AwaitVisits(ctx))
}

// finish hands over the partitions, and waits for this node's last writes.
func (m *member) finish(ctx context.Context) error {
	// Its clients' last notes first, as they are for the leads that are about to change.
	if err := m.post.Flush(ctx); err != nil {
		return err
	}
	m.members.SetWorking(false)
	m.endWorking()
	if err := cmp.Or(waitFor(ctx, &m.leading), m.purger.Close(ctx)); err != nil {
		return err
	}
	// A claim that was granted in the meantime is loaded and let go again.
	return cmp.Or(m.claims.Close(ctx), m.engine.settle(ctx, func(*shard) {}), m.claims.Close(ctx), m.post.Flush(ctx))
}

// leave takes the node out of the cluster, which then need not wait for its lease.
func (m *member) leave(ctx context.Context) error {
	if err := m.resign(ctx); err != nil {
		return err
	}
	m.engine.Abort()
	if err := m.post.RemoveOwn(ctx); err != nil {
		m.engine.log.Warn("this node's inbox is left for another node to remove", "error", err)
	}
	return nil
}

// resign gives up this node's place. No write of its own may follow.
func (m *member) resign(ctx context.Context) error {
	m.endBeating()
	if err := cmp.Or(waitFor(ctx, &m.beats), m.members.Leave(ctx)); err != nil {
		return fmt.Errorf("leave the cluster, which goes on once this node's lease ends: %w", err)
	}
	return nil
}

func waitFor(ctx context.Context, group *sync.WaitGroup) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		group.Wait()
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Package integration runs the extensions that are sinks and sources.
//
// A sink's stream is one mailbox for each log partition, which the partition's
// dispatcher fills and its lead reads. That shares the work among a cluster's
// nodes, moves it when one dies, and keeps each publisher's order. What goes into
// the streams is declared in the Table, so it holds before any extension is loaded.
package integration

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/timeline"
	"github.com/weirmq/weir/internal/control"
)

// Engine is what a Manager needs of the broker around it. Each call that takes a
// context repeats itself while storage fails.
type Engine interface {
	// OnStore and OnTable repeat a call until it succeeds, ctx ends or it meets damage.
	OnStore(ctx context.Context, call func() error) error
	OnTable(ctx context.Context, call func() error) error
	Write(ctx context.Context, changes []storage.Change) error
	Save(ctx context.Context, progress storage.Progress, durable bool) error
	// AwaitDispatch returns once no replay can reach what has been logged so far.
	AwaitDispatch(ctx context.Context) error
	// DeleteMailbox counts what was left in it as dropped for name.
	DeleteMailbox(mailbox storage.Mailbox, name string)
	Drop(name string, cause control.Cause, count int)
	// Sweeps reports whether this is the node that tidies up for all.
	Sweeps() bool
	// Gone reports whether a start of a node has ended.
	Gone(ctx context.Context, node uint64) (bool, error)
	// ConfirmLease fails if this node has been declared dead.
	ConfirmLease(ctx context.Context) error
	Go(func())
}

// Config is what a Manager works with.
type Config struct {
	Engine     Engine
	Seams      storage.Seams
	Extensions *extension.Set
	Routes     *dispatch.Routes
	Limits     *limits.Limits
	// Self is this start of this node, and 0 on a lone node.
	Self       uint64
	Partitions int
	Ledger     *Ledger
	// Now and Timeline stamp messages. Back-off is in real time.
	Now      func() time.Time
	Timeline *timeline.Line
	Logger   *slog.Logger
}

func (c *Config) stamp() int64 { return c.Timeline.Stamp(c.Now()) }

// Manager runs one engine's integrations. It is safe for concurrent use.
type Manager struct {
	Config
	// life ends with the engine, and working when it begins to stop.
	life, working context.Context
	endWorking    context.CancelFunc
	supervisors   sync.WaitGroup

	state     atomic.Pointer[state]
	dead      deadLetters
	declaring flow.Lock
	untidy    flow.Signal

	// mu orders changes of state, and guards readers and the start of supervisors.
	mu      sync.Mutex
	readers map[lane]*reader
}

// lane is the part of a sink's stream that comes from one partition.
type lane struct {
	sink      string
	partition int
}

// New returns a Manager that is ready for Apply. Its work ends with life.
func New(life context.Context, c Config) *Manager {
	m := &Manager{Config: c, life: life, declaring: flow.NewLock(), untidy: flow.NewSignal(), readers: map[lane]*reader{}}
	m.working, m.endWorking = context.WithCancel(life)
	m.state.Store(&state{view: &extension.View{}, replaced: make(chan struct{})})
	m.dead.init()
	return m
}

func (m *Manager) clustered() bool { return m.Seams.Shared != nil }

// Start follows the extensions, once Apply has had the stored declarations.
func (m *Manager) Start(ctx context.Context) error {
	if err := m.Seams.Table.Watch(m.life, storage.Settings, m.applySetting); err != nil {
		return fmt.Errorf("read the integrations' settings: %w", err)
	}
	if err := m.catchUp(ctx, storage.Settings); err != nil {
		return err
	}
	if err := m.Sync(ctx); err != nil {
		return err
	}
	m.Engine.Go(m.syncAlways)
	m.Engine.Go(m.tidyAlways)
	m.Engine.Go(func() { m.supervise(m.working, (*state).sourcesOnEachNode, m.runOnEachNode) })
	return nil
}

// Lead does a partition's share of the work until ctx ends or the Manager stops,
// and returns once the next lead can take it up. term rises with each lead.
func (m *Manager) Lead(ctx context.Context, partition int, term uint64) {
	var parts sync.WaitGroup
	defer parts.Wait()
	parts.Go(func() {
		m.supervise(ctx, (*state).declared, func(ctx context.Context, name string) { m.read(ctx, lane{name, partition}, term) })
	})
	if partition == 0 {
		parts.Go(func() { m.supervise(ctx, (*state).declared, m.redeliver) })
	}
	m.supervise(ctx, func(s *state) []string {
		return slices.DeleteFunc(s.sourcesOnOneNode(), func(name string) bool { return dispatch.Place(name, m.Partitions) != partition })
	}, m.runOnOneNode)
}

// supervise keeps one call of work running for each name that is wanted.
func (m *Manager) supervise(ctx context.Context, wanted func(*state) []string, work func(ctx context.Context, name string)) {
	m.mu.Lock()
	if m.working.Err() != nil {
		m.mu.Unlock()
		return
	}
	m.supervisors.Add(1)
	m.mu.Unlock()
	defer m.supervisors.Done()
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	stops, ends := map[string]context.CancelFunc{}, map[string]chan struct{}{}
	for {
		s := m.state.Load()
		names := wanted(s)
		for name, stop := range stops {
			if !slices.Contains(names, name) {
				stop()
				delete(stops, name)
			}
		}
		for _, name := range names {
			if stops[name] != nil {
				continue
			}
			own, stop := context.WithCancel(ctx)
			before, ended := ends[name], make(chan struct{})
			stops[name], ends[name] = stop, ended
			workers.Go(func() {
				defer close(ended)
				if before != nil {
					<-before
				}
				work(own, name)
			})
		}
		select {
		case <-s.replaced:
		case <-ctx.Done():
			return
		case <-m.working.Done():
			return
		}
	}
}

// Stop ends the sources and the deliveries, and waits while ctx lasts for them to
// finish and for their progress to be saved.
func (m *Manager) Stop(ctx context.Context) {
	m.mu.Lock()
	m.endWorking()
	m.mu.Unlock()
	stopped := make(chan struct{})
	m.Engine.Go(func() {
		defer close(stopped)
		m.supervisors.Wait()
	})
	select {
	case <-stopped:
	case <-ctx.Done():
	}
}

func (m *Manager) catchUp(ctx context.Context, space storage.Space) error {
	return m.Engine.OnTable(ctx, func() error { return m.Seams.Table.CatchUp(ctx, space) })
}

// write returns once this node has seen its own changes, which are all to one space.
func (m *Manager) write(ctx context.Context, changes []storage.Change) error {
	if len(changes) == 0 {
		return nil
	}
	if err := m.Engine.Write(ctx, changes); err != nil {
		return err
	}
	space := changes[0].Space
	if space == storage.Routes && !m.clustered() { // which has no mirror to tell it
		for _, change := range changes {
			_ = m.Apply(change) // it was encoded a moment ago
		}
	}
	return m.catchUp(ctx, space)
}

// DropName is what a sink is called in the events about its drops.
func DropName(sink string) string { return "$integration/" + sink }

// Drop counts messages or events that a sink will never get.
func (m *Manager) Drop(sink string, cause control.Cause, count int) {
	if count > 0 {
		m.Ledger.of(sink).dropped.Add(int64(count))
		m.Engine.Drop(DropName(sink), cause, count)
	}
}

package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/integration"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/node"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trace"
	"github.com/weirmq/weir/core/internal/transport"
)

// stopTime bounds a graceful stop. What is unsaved then is recovered from the log.
const stopTime = 10 * time.Second

// Broker is an MQTT broker. Its methods are safe for concurrent use.
type Broker struct {
	limits    limits.Limits
	log       *slog.Logger
	listeners map[string]*transport.Listener
	backend   backend
	gate      *access.Gate
	node      *node.Node
	desk      cluster.Desk
	traces    trace.Set
	sys       session.Sys
	ledger    integration.Ledger
	drain     *engine.Drain
	ration    *flow.Ration
	ran       atomic.Bool

	reloading sync.Mutex
	// bound are the listeners as they were bound, which a reload does not change.
	bound []Listener
}

// New locks and opens the data folder, binds the listeners, recovers what is
// stored or joins the cluster, and starts the extensions. ctx bounds only that.
// Run must follow: it releases everything.
func New(ctx context.Context, o Options) (*Broker, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	o.DataDir, o.Logger = cmp.Or(o.DataDir, "weir-data"), o.logger()
	b := &Broker{limits: limits.WithDefaults(limits.Limits(o.Limits)), log: o.Logger, listeners: map[string]*transport.Listener{}, bound: slices.Clone(o.Listeners)}
	b.drain, b.ration = engine.NewDrain(), flow.NewRation(runtime.GOMAXPROCS(0))
	if err := b.open(ctx, o); err != nil {
		if ctx.Err() != nil { // whatever was cut short may not say why
			err = fmt.Errorf("the start was given up: %w", ctx.Err())
		}
		return nil, errors.Join(err, b.release())
	}
	return b, nil
}

func (b *Broker) open(ctx context.Context, o Options) (err error) {
	if b.backend, err = openBackend(o); err != nil {
		return err
	}

	throttle := transport.NewThrottle(o.Rates.ListenerConnects, o.Rates.AddressConnects, o.Rates.Refuse)
	for _, l := range o.Listeners {
		config := l.transport()
		config.Throttle, config.Ration = throttle, b.ration
		listener, err := transport.Listen(config, b.limits.ConnectTimeout, o.Logger)
		if err != nil {
			return l.optionError(err)
		}
		b.listeners[l.Name] = listener
	}
	b.desk.Name = cmp.Or(o.nodeName(), DefaultCluster().NodeID)
	b.gate = access.NewGate(o.access(), extension.NewSet(o.nodeName(), o.Logger))

	b.node, err = node.Start(ctx, func(ctx context.Context) (node.Engine, func() error, error) { return b.begin(ctx, o) }, o.Logger)
	switch {
	case err == nil:
		// Extensions come last, as their Init may use storage.
		if err := o.apply(ctx, b.gate.Extensions(), services{b.node, b}, b.log); err != nil {
			return errors.Join(err, b.stopNode(ctx))
		}
		if err := b.node.SyncIntegrations(ctx); err != nil {
			return errors.Join(err, b.stopNode(ctx))
		}
		return nil
	case !errors.Is(err, storage.ErrCorrupt) || o.Salvage:
		return err
	case o.Cluster != nil:
		return fmt.Errorf("%w\nStart once with --salvage to go on without what is damaged", err)
	default:
		return fmt.Errorf("%w\nRestore %s from a backup, or start once with --salvage to go on without what is damaged", err, o.DataDir)
	}
}

// begin starts an engine: once on one node, and in a cluster again whenever the
// others have declared this node dead.
func (b *Broker) begin(ctx context.Context, o Options) (node.Engine, func() error, error) {
	config := engine.Config{Gate: b.gate, Limits: limits.Limits(o.Limits), SharedStrategy: o.SharedStrategy, Salvage: o.Salvage, Ledger: &b.ledger, Desk: &b.desk, Logger: o.Logger}
	config.Traces, config.Sys = &b.traces, &b.sys
	config.Rates, config.Drain, config.Ration = limits.Rates(o.Rates), b.drain, b.ration
	config.OpenFiles = o.openFiles
	release, err := b.backend.provide(ctx, &config)
	if err != nil {
		return nil, nil, err
	}
	e, err := engine.Start(ctx, config)
	if err != nil {
		return nil, nil, errors.Join(err, release())
	}
	return e, release, nil
}

// Run serves clients until ctx ends. It then acknowledges what it has taken,
// disconnects the clients, saves all progress and releases everything. It returns
// nil after such a stop, and can be called once.
func (b *Broker) Run(ctx context.Context) error {
	if b.ran.Swap(true) {
		return errors.New("the broker has been run already")
	}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	var (
		work     sync.WaitGroup
		failures = make(chan error, len(b.listeners)+1)
	)
	work.Go(func() { b.node.Sustain(serving) })
	for name, l := range b.listeners {
		work.Go(func() {
			if err := l.Serve(serving, b.node); err != nil && serving.Err() == nil {
				failures <- fmt.Errorf("listener %s: %w", name, err)
				stop()
			}
		})
	}
	<-serving.Done()
	work.Wait()
	failures <- nil
	return errors.Join(<-failures, b.stopNode(ctx), b.release())
}

func (b *Broker) stopNode(ctx context.Context) error {
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	return b.node.Stop(stopping)
}

func (b *Broker) release() error {
	var errs []error
	for _, l := range b.listeners {
		_ = l.Close() // Serve has closed it, if it ran
	}
	if b.gate != nil {
		errs = append(errs, b.gate.Extensions().Close())
	}
	if b.backend != nil {
		errs = append(errs, b.backend.Close())
	}
	return errors.Join(errs...)
}

// Addr returns the address that a listener is bound to, or nil if there is none
// of that name.
func (b *Broker) Addr(listener string) net.Addr {
	if l := b.listeners[listener]; l != nil {
		return l.Addr()
	}
	return nil
}

// Reload applies the Extensions, Applications, AllowIdentityChange and Auth of o,
// and the Auth of its Listeners, with no connection or message dropped. It passes
// over the rest of o. Once it has returned, a sink gets all that is published on
// its new topics. After an error, everything runs on as it was, unless the error
// says otherwise.
func (b *Broker) Reload(ctx context.Context, o Options) error {
	b.reloading.Lock()
	defer b.reloading.Unlock()
	listeners := slices.Clone(b.bound)
	for i, bound := range listeners {
		if at := slices.IndexFunc(o.Listeners, func(l Listener) bool { return l.Name == bound.Name }); at >= 0 {
			listeners[i].Auth = o.Listeners[at].Auth
		}
	}
	o = Options{Listeners: listeners, Auth: o.Auth, Extensions: o.Extensions, Applications: o.Applications, AllowIdentityChange: o.AllowIdentityChange}
	if err := o.Check(); err != nil {
		return err
	}
	if err := o.apply(ctx, b.gate.Extensions(), services{b.node, b}, b.log); err != nil {
		return err
	}
	b.gate.Configure(o.access())
	b.bound = listeners
	if err := b.node.SyncIntegrations(ctx); err != nil {
		return fmt.Errorf("it is applied, but new topics reach their sinks only once storage has confirmed them: %w", err)
	}
	return nil
}

// ReloadCertificates rereads the listeners' TLS files now, which also happens by
// itself when they change. A listener whose files are bad keeps its old ones.
func (b *Broker) ReloadCertificates() error {
	var errs []error
	for name, l := range b.listeners {
		if err := l.Reload(); err != nil {
			errs = append(errs, Listener{Name: name}.optionError(err))
		}
	}
	return errors.Join(errs...)
}

package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
)

// stopTime bounds a graceful stop. What is unsaved then is recovered from the log.
const stopTime = 10 * time.Second

// Broker is an MQTT broker. Its methods are safe for concurrent use.
type Broker struct {
	limits    Limits
	listeners map[string]*transport.Listener
	storage   *embedded.Storage
	gate      *access.Gate
	engine    *engine.Engine
	ran       atomic.Bool
}

// New locks and opens the data folder, recovers what it holds, starts the
// extensions and binds the listeners. Run must follow: it releases all of that.
func New(o Options) (*Broker, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	b := &Broker{limits: limits.WithDefaults(o.Limits), listeners: map[string]*transport.Listener{}}
	if err := b.open(context.Background(), o); err != nil {
		return nil, errors.Join(err, b.release())
	}
	return b, nil
}

func (b *Broker) open(ctx context.Context, o Options) (err error) {
	dir := cmp.Or(o.DataDir, "weir-data")
	if b.storage, err = embedded.Open(embedded.Options{Dir: dir, Logger: o.Logger}); err != nil {
		return err
	}
	if o.Limits.BacklogBudget, err = b.backlogBudget(o); err != nil {
		return err
	}

	gate := access.Config{
		Extensions: map[string]access.Extension{}, Listeners: map[string]access.Policy{},
		Applications: o.Applications, Logger: o.Logger,
	}
	for name, extension := range o.Extensions {
		gate.Extensions[name] = access.Extension(extension)
	}
	for _, l := range o.Listeners {
		gate.Listeners[l.Name] = o.policy(l)
		listener, err := transport.Listen(l.transport(), b.limits.ConnectTimeout, o.Logger)
		if err != nil {
			return l.optionError(err)
		}
		b.listeners[l.Name] = listener
	}
	if b.gate, err = access.Start(ctx, gate); err != nil {
		return err
	}

	b.engine, err = engine.Start(ctx, engine.Config{
		Seams: b.storage.Seams(), Gate: b.gate, Limits: o.Limits,
		SharedStrategy: o.SharedStrategy, Salvage: o.Salvage, Logger: o.Logger,
	})
	if errors.Is(err, storage.ErrCorrupt) && !o.Salvage {
		return fmt.Errorf("%w\nRestore %s from a backup, or start once with --salvage to go on without what is damaged", err, dir)
	}
	return err
}

// backlogBudget leaves, by default, half of the room for the log, for the store's
// own rewriting, and for whatever else is on the disk.
func (b *Broker) backlogBudget(o Options) (int64, error) {
	capacity, err := b.storage.Capacity()
	switch budget := o.Limits.BacklogBudget; {
	case err != nil:
		return 0, fmt.Errorf("measure the data folder's disk: %w", err)
	case budget == 0:
		// A disk that something else has filled must not cost stored messages.
		stored, err := b.storage.Seams().Store.Size(context.Background())
		return max(1, capacity/2, stored), err
	case budget > capacity:
		o.Logger.Warn("limits.backlog_budget is more than the disk has room for; publishers wait once it is full",
			"budget", budget, "room", capacity)
	}
	return o.Limits.BacklogBudget, nil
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
		listeners sync.WaitGroup
		failures  = make(chan error, len(b.listeners)+1)
	)
	for name, l := range b.listeners {
		listeners.Go(func() {
			if err := l.Serve(serving, b.engine); err != nil && serving.Err() == nil {
				failures <- fmt.Errorf("listener %s: %w", name, err)
				stop()
			}
		})
	}
	<-serving.Done()
	listeners.Wait()
	failures <- nil

	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	return errors.Join(<-failures, b.engine.Stop(stopping), b.release())
}

func (b *Broker) release() error {
	var errs []error
	for _, l := range b.listeners {
		_ = l.Close() // Serve has closed it, if it ran
	}
	if b.gate != nil {
		errs = append(errs, b.gate.Close(context.Background()))
	}
	if b.storage != nil {
		errs = append(errs, b.storage.Close())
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

// Control is how the weir program sees its broker. Its result is not part of the
// stable API.
func (b *Broker) Control() control.Engine { return operated{b.engine, b.storage} }

type operated struct {
	*engine.Engine
	storage *embedded.Storage
}

func (o operated) Ready() error { return errors.Join(o.Engine.Ready(), o.storage.Stalled()) }

package node

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

// fake is an engine that counts what it is asked to do.
type fake struct {
	Engine                      // nil: what the tests never call
	dead, aborted               chan struct{}
	abort                       sync.Once
	stalled, stopped, released  atomic.Bool
	sockets, handled, published atomic.Int64
	observe                     atomic.Pointer[func(control.Event)]
}

func (f *fake) Dead() <-chan struct{}         { return f.dead }
func (f *fake) Ready() error                  { return nil }
func (f *fake) Abort()                        { f.abort.Do(func() { close(f.aborted) }) }
func (f *fake) Stop(context.Context) error    { f.stopped.Store(true); return nil }
func (f *fake) Abandon(transport.Peer, error) { f.sockets.Add(-1) }
func (f *fake) Handle(transport.Accepted)     { f.handled.Add(1) }

func (f *fake) Admit() bool {
	select {
	case <-f.aborted:
		return false
	default:
		return f.sockets.Add(1) > 0
	}
}

func (f *fake) Observe(observe func(control.Event)) func() {
	f.observe.Store(&observe)
	return func() { f.observe.Store(nil) }
}

func (f *fake) Stats() control.Stats {
	return control.Stats{Connections: f.sockets.Load(), MessagesIn: f.published.Load(), Closed: map[control.Cause]int64{control.TakenOver: 1}}
}

func (f *fake) Publish(context.Context, string, []message.Message) error {
	if f.stalled.Load() {
		<-f.aborted
		return errors.New("aborted")
	}
	f.published.Add(1)
	return nil
}

var errAway = errors.New("storage is away")

type rig struct {
	*Node
	latest atomic.Pointer[fake]
	away   atomic.Bool
	stop   func() error
}

func inBubble(t *testing.T, test func(*testing.T, *rig)) {
	bubble.Test(t, func(t *testing.T) {
		r := &rig{}
		var err error
		r.Node, err = Start(t.Context(), func(context.Context) (Engine, func() error, error) {
			if r.away.Load() {
				return nil, nil, errAway
			}
			f := &fake{dead: make(chan struct{}), aborted: make(chan struct{})}
			if old := r.latest.Swap(f); old != nil && !old.released.Load() {
				t.Error("an engine began before the last one's storage was closed")
			}
			return f, func() error { f.released.Store(true); return nil }, nil
		}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		var sustaining sync.WaitGroup
		sustaining.Go(func() { r.Sustain(ctx) })
		r.stop = sync.OnceValue(func() error {
			cancel()
			sustaining.Wait()
			return r.Stop(context.Background())
		})
		defer r.stop() //nolint:errcheck // the tests that care have asked before
		test(t, r)
	})
}

// die leaves the node between two engines, until revive.
func (r *rig) die() {
	r.away.Store(true)
	close(r.latest.Load().dead)
	synctest.Wait()
}

func (r *rig) revive() {
	r.away.Store(false)
	time.Sleep(longestPause)
	synctest.Wait()
}

func (r *rig) publish(qos byte) <-chan error {
	result := make(chan error, 1)
	go func() { result <- r.Publish(context.Background(), "", []message.Message{{QoS: qos}}) }()
	synctest.Wait()
	return result
}

func TestOperatorsSeeOneBrokerAcrossADeath(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		stopObserving := r.Observe(func(control.Event) {})
		<-r.publish(1)
		r.Admit()
		r.die()
		if err := r.Ready(); !errors.Is(err, errRejoining) || !errors.Is(err, errAway) {
			t.Errorf("Ready between engines: %v", err)
		}
		if stats := r.Stats(); r.Admit() || stats.Connections != 0 || stats.MessagesIn != 1 {
			t.Errorf("a dead node admits a client, or has the stats %+v", stats)
		}

		r.revive()
		<-r.publish(1)
		if stats := r.Stats(); r.Ready() != nil || stats.MessagesIn != 2 || stats.Closed[control.TakenOver] != 2 {
			t.Errorf("Ready: %v; stats: %+v", r.Ready(), stats)
		}
		if r.latest.Load().observe.Load() == nil {
			t.Error("the observer was left behind")
		}
		if stopObserving(); r.latest.Load().observe.Load() != nil {
			t.Error("the observer was not stopped")
		}
		if err := r.stop(); err != nil || !r.latest.Load().stopped.Load() || !r.latest.Load().released.Load() {
			t.Errorf("the second engine was not stopped and released: %v", err)
		}
	})
}

func TestAHandshakeThatOutlivesItsEngineIsCountedByTheNext(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.Admit()
		r.Admit()
		r.die()
		r.revive()
		r.Admit()
		r.Handle(transport.Accepted{})
		r.Abandon(transport.Peer{}, nil)
		r.Handle(transport.Accepted{})
		if f := r.latest.Load(); f.sockets.Load() != 2 || f.handled.Load() != 2 {
			t.Errorf("%d sockets are counted for %d connections", f.sockets.Load(), f.handled.Load())
		}
	})
}

func TestPublishRepeatsOnlyWhatMayBeRepeated(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.latest.Load().stalled.Store(true)
		repeatable, doubtful := r.publish(1), r.publish(2)
		r.die()
		later := r.publish(2)
		if err := <-doubtful; err == nil {
			t.Error("a QoS 2 message in doubt is reported as stored")
		}
		r.revive()
		if err := errors.Join(<-repeatable, <-later); err != nil || r.latest.Load().published.Load() != 2 {
			t.Errorf("%d of 2 were published: %v", r.latest.Load().published.Load(), err)
		}
	})
}

func TestStoppingBetweenEngines(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.die()
		waiting := r.publish(1)
		if err := r.stop(); err != nil || r.latest.Load().stopped.Load() {
			t.Errorf("a dead engine was asked to hand over its work: %v", err)
		}
		if err := <-waiting; !errors.Is(err, errStopped) {
			t.Errorf("Publish: %v", err)
		}
	})
}

// Package node makes one broker out of a succession of engines. A cluster node
// that was declared dead cannot go on with the engine it has, so it starts
// another, behind the same listeners, observers and counters.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
)

var (
	errRejoining = errors.New("rejoining the cluster, which declared this node dead")
	errStopped   = errors.New("the broker has stopped")
)

// Engine is what a Node needs of an engine.
type Engine interface {
	transport.Adopter
	control.Engine
	control.Guard
	control.Integrations
	watched
	control.Sessions
	control.Retained
	Undispatched(ctx context.Context) (records int64, err error)
	SyncIntegrations(ctx context.Context) error
	Publish(ctx context.Context, origin string, messages []message.Message) error
	Recheck(ctx context.Context, who *sdk.RecheckRequest) error
	ReadSettings(ctx context.Context, from string, visit func(key, value []byte) bool) error
	WriteSetting(ctx context.Context, key string, value []byte) error
	Ask(ctx context.Context, topic string, question []byte, nodes ...string) []control.Reply
	Dead() <-chan struct{}
	Stop(ctx context.Context) error
	// Abort leaves an Engine that refuses connections, and still counts them.
	Abort()
}

// Begin starts an engine. release is called once that has ended.
type Begin func(ctx context.Context) (e Engine, release func() error, err error)

// Node is a transport.Adopter and a control.Engine.
type Node struct {
	begin Begin
	log   *slog.Logger
	// current stays in place after its death, until there is another. It changes
	// only under mu.
	current atomic.Pointer[life]
	stopped chan struct{}

	mu        sync.Mutex
	failure   error // of the latest try to begin again
	earlier   control.Stats
	observers map[*observer]struct{}
}

// life is one engine's.
type life struct {
	Engine
	release  func() error
	replaced chan struct{}
	// admitted counts its Admits that no Handle or Abandon has followed yet.
	admitted atomic.Int64
}

func (l *life) dead() bool {
	select {
	case <-l.Dead():
		return true
	default:
		return false
	}
}

// Start begins the first engine. Stop must follow.
func Start(ctx context.Context, begin Begin, log *slog.Logger) (*Node, error) {
	n := &Node{begin: begin, log: log, stopped: make(chan struct{}), observers: map[*observer]struct{}{}}
	if err := n.beginLife(ctx); err != nil {
		return nil, err
	}
	return n, nil
}

func (n *Node) beginLife(ctx context.Context) error {
	e, release, err := n.begin(ctx)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.failure = err; err != nil {
		return err
	}
	if old := n.current.Swap(&life{Engine: e, release: sync.OnceValue(release), replaced: make(chan struct{})}); old != nil {
		n.earlier = addCounts(n.earlier, old.Stats())
		close(old.replaced)
	}
	for o := range n.observers {
		o.stop()
		o.stop = e.Observe(o.observe)
	}
	return nil
}

// Sustain replaces each engine that dies, until ctx ends.
func (n *Node) Sustain(ctx context.Context) {
	for ctx.Err() == nil {
		l := n.current.Load()
		select {
		case <-ctx.Done():
		case <-l.Dead():
			n.log.Warn("the cluster declared this node dead; it disconnects its clients and joins again")
			l.Abort()
			if err := l.release(); err != nil {
				n.log.Warn("storage did not close cleanly", "error", err)
			}
			n.rejoin(ctx)
		}
	}
}

func (n *Node) rejoin(ctx context.Context) {
	var logged time.Time
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		err := n.beginLife(ctx)
		if err == nil {
			n.log.Info("this node has joined the cluster again")
			return
		}
		if ctx.Err() == nil && time.Since(logged) >= time.Minute {
			logged = time.Now()
			n.log.Error("this node cannot join the cluster yet, and keeps trying", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// Stop stops the engine gracefully, once Sustain has returned. A dead one has
// nothing to hand over: the other nodes have taken its work.
func (n *Node) Stop(ctx context.Context) error {
	defer close(n.stopped)
	l := n.current.Load()
	if l.dead() {
		l.Abort()
		_ = l.release() // nothing that it holds can be written any more
		return nil
	}
	return errors.Join(l.Stop(ctx), l.release())
}

// Publish waits for a living engine. If that dies during the call, the messages
// may or may not be stored, so it sends them again only if QoS 1 allows a repeat.
func (n *Node) Publish(ctx context.Context, origin string, messages []message.Message) error {
	for {
		l := n.current.Load()
		if !l.dead() {
			err := l.Publish(ctx, origin, messages)
			if err == nil || !l.dead() {
				return err
			}
			if slices.ContainsFunc(messages, func(m message.Message) bool { return m.QoS != 1 }) {
				return fmt.Errorf("the cluster declared this node dead, and the messages may or may not be delivered: %w", err)
			}
		}
		if err := n.awaitSuccessor(ctx, l); err != nil {
			return err
		}
	}
}

func (n *Node) awaitSuccessor(ctx context.Context, l *life) error {
	select {
	case <-l.replaced:
		return nil
	case <-n.stopped:
		return errStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

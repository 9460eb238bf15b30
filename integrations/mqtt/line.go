package mqtt

import (
	"context"
	"sync/atomic"
)

// lock is a mutex that can be given up on.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) take(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lock) release() { <-l }

// line is the connection of one client ID. It is made only when a call of Deliver
// begins or while Run lasts. A version of the bridge that a reload has replaced
// gets neither, so it never takes the ID back from its successor.
type line struct {
	bridge     *bridge
	suffix     string
	persistent bool

	lock    lock
	current atomic.Pointer[conn]
}

// open returns the live connection, or else a new one.
func (l *line) open(ctx context.Context) (*conn, error) {
	if err := l.lock.take(ctx); err != nil {
		return nil, err
	}
	defer l.lock.release()
	if c := l.current.Load(); c != nil && c.alive() {
		return c, nil
	}
	id, err := l.bridge.memory.clientID(ctx)
	if err != nil {
		return nil, err
	}
	c, err := l.bridge.connect(ctx, id+l.suffix, l.persistent)
	if err == nil {
		l.current.Store(c)
		l.bridge.host.Logger().Info("connected", "broker", l.bridge.dialer.address, "client_id", c.clientID, "version", c.version)
	}
	return c, err
}

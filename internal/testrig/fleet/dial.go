package fleet

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
)

// Dial connects to the broker, and waits while there is none. An error ends
// the run.
type Dial func(ctx context.Context) (net.Conn, error)

// TCP dials one address.
func TCP(address string) Dial {
	return func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
}

// AnyOf dials one of the nodes of a cluster, at random.
func AnyOf(nodes ...Dial) Dial {
	return func(ctx context.Context) (net.Conn, error) { return nodes[rand.IntN(len(nodes))](ctx) }
}

// Switch leads to the broker that is alive now. It keeps clients from dialling
// the port of a dead one, which by then may be another program's.
type Switch struct {
	mu   sync.RWMutex
	dial Dial
	// changed is closed by the next call to Set.
	changed chan struct{}
}

// NewSwitch returns a Switch that leads nowhere.
func NewSwitch() *Switch { return &Switch{changed: make(chan struct{})} }

// Set chooses the broker, or none if dial is nil. It returns once nobody is
// dialling the one before.
func (s *Switch) Set(dial Dial) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.dial, s.changed = dial, make(chan struct{})
}

// Dial is a Dial.
func (s *Switch) Dial(ctx context.Context) (net.Conn, error) {
	for {
		s.mu.RLock()
		if s.dial != nil {
			defer s.mu.RUnlock()
			return s.dial(ctx)
		}
		changed := s.changed
		s.mu.RUnlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

package memory

import (
	"context"
	"sync"
)

// Gate holds its callers up while it is shut. The zero value is open.
type Gate struct {
	mu sync.Mutex
	// opened is nil while it is open.
	opened chan struct{}
}

// Set opens or shuts the Gate.
func (g *Gate) Set(open bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if open && g.opened != nil {
		close(g.opened)
		g.opened = nil
	} else if !open && g.opened == nil {
		g.opened = make(chan struct{})
	}
}

// IsOpen reports whether Await would return at once.
func (g *Gate) IsOpen() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened == nil
}

// Await returns once the Gate has opened or ctx has ended.
func (g *Gate) Await(ctx context.Context) error {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	return await(ctx, opened)
}

// await returns at once for a nil channel.
func await(ctx context.Context, closed <-chan struct{}) error {
	if closed != nil {
		select {
		case <-closed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// news tells readers that there is more. The Cluster's lock guards it.
type news struct{ raised chan struct{} }

func (n *news) next() <-chan struct{} {
	if n.raised == nil {
		n.raised = make(chan struct{})
	}
	return n.raised
}

func (n *news) raise() {
	if n.raised != nil {
		close(n.raised)
		n.raised = nil
	}
}

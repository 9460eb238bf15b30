package node

import (
	"context"

	"github.com/weirmq/weir/internal/control"
)

// SyncIntegrations returns once the sinks that are configured now get all that is
// published from then on. It waits for a living engine.
func (n *Node) SyncIntegrations(ctx context.Context) error {
	for {
		l := n.current.Load()
		if err := l.SyncIntegrations(ctx); err == nil || !l.dead() {
			return err
		}
		if err := n.awaitSuccessor(ctx, l); err != nil {
			return err
		}
	}
}

// Integrations implements control.Integrations.
func (n *Node) Integrations() []control.Integration { return n.current.Load().Integrations() }

// PauseIntegration implements control.Integrations.
func (n *Node) PauseIntegration(ctx context.Context, name string, paused bool) error {
	return n.current.Load().PauseIntegration(ctx, name, paused)
}

// DiscardIntegration implements control.Integrations.
func (n *Node) DiscardIntegration(ctx context.Context, name string) error {
	return n.current.Load().DiscardIntegration(ctx, name)
}

// DeadLetters implements control.Integrations.
func (n *Node) DeadLetters(ctx context.Context, name, from string, limit int) ([]control.DeadLetter, string, error) {
	return n.current.Load().DeadLetters(ctx, name, from, limit)
}

// RetryDeadLetters implements control.Integrations.
func (n *Node) RetryDeadLetters(ctx context.Context, name string, which control.Selection) (int, error) {
	return n.current.Load().RetryDeadLetters(ctx, name, which)
}

// DeleteDeadLetters implements control.Integrations.
func (n *Node) DeleteDeadLetters(ctx context.Context, name string, which control.Selection) (int, error) {
	return n.current.Load().DeleteDeadLetters(ctx, name, which)
}

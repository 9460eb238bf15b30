package node

import (
	"context"

	"github.com/weirmq/weir/internal/control"
)

// RetainedMessages implements control.Retained.
func (n *Node) RetainedMessages(ctx context.Context, q control.RetainedQuery) ([]control.Message, string, error) {
	return n.current.Load().RetainedMessages(ctx, q)
}

// RetainedLevels implements control.Retained.
func (n *Node) RetainedLevels(ctx context.Context, prefix, from string, limit int) ([]control.Level, string, error) {
	return n.current.Load().RetainedLevels(ctx, prefix, from, limit)
}

// DeleteRetained implements control.Retained.
func (n *Node) DeleteRetained(ctx context.Context, filter string) (int, error) {
	return n.current.Load().DeleteRetained(ctx, filter)
}

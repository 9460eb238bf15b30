package node

import (
	"context"

	"github.com/weirmq/weir/internal/control"
)

// ListSessions implements control.Sessions.
func (n *Node) ListSessions(ctx context.Context, from control.Source, span control.Span, filter control.SessionFilter) (control.Stretch[control.Session], error) {
	return n.current.Load().ListSessions(ctx, from, span, filter)
}

// ListSubscriptions implements control.Sessions.
func (n *Node) ListSubscriptions(ctx context.Context, from control.Source, span control.Span, filter control.SubscriptionFilter) (control.Stretch[control.Subscription], error) {
	return n.current.Load().ListSubscriptions(ctx, from, span, filter)
}

// DescribeSession implements control.Sessions.
func (n *Node) DescribeSession(ctx context.Context, from control.Source, clientID string) (*control.SessionDetail, error) {
	return n.current.Load().DescribeSession(ctx, from, clientID)
}

// PeekBacklog implements control.Sessions.
func (n *Node) PeekBacklog(ctx context.Context, from control.Source, peek control.Peek) (*control.BacklogPage, error) {
	return n.current.Load().PeekBacklog(ctx, from, peek)
}

// ChangeSession implements control.Sessions.
func (n *Node) ChangeSession(ctx context.Context, change control.SessionChange) error {
	return n.current.Load().ChangeSession(ctx, change)
}

// ListGroups implements control.Sessions.
func (n *Node) ListGroups(ctx context.Context, span control.Span, contains string) (control.Stretch[control.Group], error) {
	return n.current.Load().ListGroups(ctx, span, contains)
}

// GroupSeats implements control.Sessions.
func (n *Node) GroupSeats(ctx context.Context, names []string) (map[string]control.Seats, error) {
	return n.current.Load().GroupSeats(ctx, names)
}

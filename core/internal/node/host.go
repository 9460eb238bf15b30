package node

import (
	"context"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

// Recheck implements extension.Broker.
func (n *Node) Recheck(ctx context.Context, who *sdk.RecheckRequest) error {
	return n.current.Load().Recheck(ctx, who)
}

// ReadSettings implements extension.Broker.
func (n *Node) ReadSettings(ctx context.Context, from string, visit func(key, value []byte) bool) error {
	return n.current.Load().ReadSettings(ctx, from, visit)
}

// WriteSetting implements extension.Broker.
func (n *Node) WriteSetting(ctx context.Context, key string, value []byte) error {
	return n.current.Load().WriteSetting(ctx, key, value)
}

// Ask implements control.Peers.
func (n *Node) Ask(ctx context.Context, topic string, question []byte, nodes ...string) []control.Reply {
	return n.current.Load().Ask(ctx, topic, question, nodes...)
}

package node

import (
	"context"

	"github.com/weirmq/weir/internal/control"
)

// Block implements control.Guard.
func (n *Node) Block(ctx context.Context, b control.Block) (control.Block, error) {
	return n.current.Load().Block(ctx, b)
}

// Unblock implements control.Guard.
func (n *Node) Unblock(ctx context.Context, kind control.BlockKind, value string) error {
	return n.current.Load().Unblock(ctx, kind, value)
}

// EnforceBlocks implements control.Guard.
func (n *Node) EnforceBlocks(ctx context.Context, kind control.BlockKind, value string) (int64, error) {
	return n.current.Load().EnforceBlocks(ctx, kind, value)
}

// Blocks implements control.Guard.
func (n *Node) Blocks(ctx context.Context, kind control.BlockKind, value string, visit func(control.Block) bool) error {
	return n.current.Load().Blocks(ctx, kind, value, visit)
}

// DrainNode implements control.Guard.
func (n *Node) DrainNode(rate int) { n.current.Load().DrainNode(rate) }

// NodeState implements control.Guard.
func (n *Node) NodeState() control.NodeState { return n.current.Load().NodeState() }

package node

import (
	"context"

	"github.com/weirmq/weir/internal/control"
)

// watched is the part of control.Watching that is each engine's own.
type watched interface {
	Census(ctx context.Context) (control.Census, error)
	Spokesman() bool
	SysWanted() bool
	PublishSys(values []control.SysValue)
}

// Census implements control.Watching.
func (n *Node) Census(ctx context.Context) (control.Census, error) {
	return n.current.Load().Census(ctx)
}

// Spokesman implements control.Watching.
func (n *Node) Spokesman() bool { return n.current.Load().Spokesman() }

// SysWanted implements control.Watching.
func (n *Node) SysWanted() bool { return n.current.Load().SysWanted() }

// PublishSys implements control.Watching.
func (n *Node) PublishSys(values []control.SysValue) { n.current.Load().PublishSys(values) }

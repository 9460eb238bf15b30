package core

import (
	"context"
	"errors"

	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/node"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/trace"
	"github.com/weirmq/weir/internal/control"
)

// The weir program needs these, and as methods they would be promised to everyone.
func init() {
	control.Of = func(broker any) control.Broker {
		b := broker.(*Broker)
		return operated{b.node, b.gate.Extensions(), &b.desk, watching{&b.traces, &b.sys}, tools{b}, b.backend}
	}
	control.TryExtensions = func(ctx context.Context, options any, use func(control.Extensions) error) error {
		return options.(Options).tryExtensions(ctx, use)
	}
}

type operated struct {
	*node.Node
	*extension.Set
	*cluster.Desk
	watching
	tools
	backend backend
}

type watching struct {
	*trace.Set
	*session.Sys
}

func (o operated) Ready() error { return errors.Join(o.Node.Ready(), o.backend.Stalled()) }

func (o Options) tryExtensions(ctx context.Context, use func(control.Extensions) error) error {
	set := extension.NewSet(o.nodeName(), o.logger())
	err := o.apply(ctx, set, nil, o.logger())
	if err == nil {
		err = use(set)
	}
	return errors.Join(err, set.Close())
}

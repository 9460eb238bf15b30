package engine

import (
	"context"

	"github.com/weirmq/weir/internal/control"
)

// Ask implements control.Peers.
func (e *Engine) Ask(ctx context.Context, topic string, question []byte, nodes ...string) []control.Reply {
	return e.calls.Ask(ctx, topic, question, nodes...)
}

package engine

import (
	"cmp"
	"context"

	"github.com/weirmq/weir/internal/control"
)

// FlushLetters returns once all that a cluster's node has to tell the others is in
// their inboxes. Tests need that before they stop all nodes at once.
func (e *Engine) FlushLetters(ctx context.Context) error {
	err := e.onEachShard(ctx, func(s *shard, done func()) {
		s.when(func() bool { return !s.remote.busy() }, done)
	})
	return cmp.Or(err, e.cluster.post.Flush(ctx))
}

// Ask implements control.Peers.
func (e *Engine) Ask(ctx context.Context, topic string, question []byte, nodes ...string) []control.Reply {
	return e.calls.Ask(ctx, topic, question, nodes...)
}

package engine

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/session"
)

// Dismiss closes the connections of this node that d picks, a few in each turn of
// their loop, and returns how many. It goes on to the end even if ctx ends.
func (e *Engine) Dismiss(ctx context.Context, d session.Dismissal) (int, error) {
	var total atomic.Int64
	err := e.onEachShard(ctx, func(s *shard, done func()) {
		var step func(below int)
		step = func(below int) {
			closed, next := s.hub.Dismiss(d, below)
			if total.Add(int64(closed)); next == 0 {
				done()
			} else {
				s.loop.Post(func() { step(next) })
			}
		}
		step(math.MaxInt)
	})
	return int(total.Load()), err
}

package engine

import (
	"context"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/message"
)

// Publish returns once messages are stored. It keeps no part of them.
func (e *Engine) Publish(ctx context.Context, origin string, messages []message.Message) error {
	for i := range messages {
		messages[i].Own() // the loop may get to them after ctx has ended
	}
	s := e.shardOf(origin)
	for pause := time.Millisecond; ; pause = min(2*pause, maxPause) {
		if e.draining.Load() || e.ctx.Err() != nil {
			return ErrStopped
		}
		taken := make(chan bool, 1)
		s.loop.Post(func() {
			if !s.hub.Publish(origin, messages, func() { taken <- true }) {
				taken <- false
			}
		})
		select {
		case ok := <-taken:
			if ok {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		case <-e.ctx.Done():
			return ErrStopped
		}
		if err := flow.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

package engine

import (
	"context"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/retained"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// deletedAtOnce keeps an operator's delete from holding up the Table's other writers.
const deletedAtOnce = 4096

var errBadFilter = &control.BadField{Field: "filter", Why: "it is not a topic filter: + and # each take a whole level, and # only the last"}

// RetainedMessages implements control.Retained.
func (e *Engine) RetainedMessages(ctx context.Context, q control.RetainedQuery) (messages []control.Message, next string, err error) {
	if q.Filter != "" && !codec.ValidFilter(q.Filter) {
		return nil, "", errBadFilter
	}
	err = e.browseRetained(ctx, func(b retained.Browser) { messages, next = b.Messages(q) })
	return messages, next, err
}

// RetainedLevels implements control.Retained.
func (e *Engine) RetainedLevels(ctx context.Context, prefix, from string, limit int) (levels []control.Level, next string, err error) {
	err = e.browseRetained(ctx, func(b retained.Browser) { levels, next = b.Levels(prefix, from, limit) })
	return levels, next, err
}

// DeleteRetained implements control.Retained.
func (e *Engine) DeleteRetained(ctx context.Context, filter string) (deleted int, err error) {
	if !codec.ValidFilter(filter) {
		return 0, errBadFilter
	}
	for from, more := "", true; more; more = from != "" {
		var topics []string
		if err := e.browseRetained(ctx, func(b retained.Browser) { topics, from = b.Topics(filter, from, deletedAtOnce) }); err != nil {
			return deleted, err
		}
		changes := make([]storage.Change, len(topics))
		for i, topic := range topics {
			changes[i] = storage.Change{Space: storage.Retained, Key: topic}
		}
		if err := e.serve(ctx, func(ctx context.Context) error { return e.writeTable(ctx, changes) }); err != nil {
			return deleted, err
		}
		deleted += len(topics)
	}
	return deleted, nil
}

func (e *Engine) browseRetained(ctx context.Context, use func(retained.Browser)) error {
	return e.readTable(ctx, storage.Retained, func(keys storage.Iterator) error {
		use(retained.Browser{Keys: keys, Now: e.config.Now(), Timeline: e.timeline})
		return nil
	})
}

func (e *Engine) storeRetained(changes []storage.Change) error {
	if e.cluster == nil || len(changes) == 0 {
		return e.writeTable(e.ctx, changes)
	}
	return e.cluster.purger.Write(e.ctx, changes, func() error { return e.writeTable(e.ctx, changes) })
}

// purgeRetained deletes those that have expired. In a cluster one node does it for all.
func (e *Engine) purgeRetained(now time.Time) error {
	expired := func(body []byte) bool {
		var msg message.Message
		return msg.Parse(body) == nil && msg.Expired(e.timeline.Stamp(now))
	}
	switch {
	case e.cluster == nil:
		return e.config.Seams.Purger.Purge(e.ctx, storage.Retained, expired)
	case e.cluster.sweeps():
		return e.cluster.purger.Purge(e.cluster.working, expired)
	}
	return nil
}

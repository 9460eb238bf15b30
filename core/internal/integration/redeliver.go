package integration

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// redelivery is the feed of a sink's dead letters that are marked for a retry. A
// letter stays in the Table until the sink has taken it.
type redelivery struct {
	courier
	// queue has marked letters that are not in the window, oldest first.
	queue []letterKey
}

func (m *Manager) redeliver(ctx context.Context, sink string) {
	for ctx.Err() == nil {
		r := &redelivery{courier: m.newCourier(sink)}
		m.dead.with(sink, func(s *shelf) { s.onMark = r.news })
		// The last lead's removals first.
		err := m.catchUp(ctx, storage.Settings)
		if err == nil {
			err = r.run(ctx, r)
		}
		if ctx.Err() == nil {
			r.backOff(ctx, "a sink's dead letters cannot be read; trying again", err)
		}
	}
}

func (r *redelivery) more() bool {
	if len(r.queue) > 0 {
		return true
	}
	var marked map[letterKey]struct{}
	r.dead.with(r.sink, func(s *shelf) { marked = maps.Clone(s.marked) })
	for i := range r.window.items {
		delete(marked, r.window.items[i].key())
	}
	r.queue = slices.SortedFunc(maps.Keys(marked), letterKey.compare)
	return len(r.queue) > 0
}

func (r *redelivery) fill(ctx context.Context, most int) error {
	var orphans []storage.Change
	for bytes := 0; len(r.queue) > 0 && most > 0 && bytes < batchBytes; most-- {
		key := r.queue[0]
		_, it, ok, err := r.readLetter(ctx, r.sink, key)
		if err != nil {
			return err
		}
		if r.queue = r.queue[1:]; ok {
			r.window.add(it)
			bytes += len(it.Body)
		} else {
			orphans = append(orphans, key.change(retryPrefix, r.sink, nil))
		}
	}
	return r.write(ctx, orphans)
}

// withdraw lets go of the letters that an operator has deleted.
func (r *redelivery) withdraw() (found bool) {
	r.dead.with(r.sink, func(s *shelf) {
		for i := range r.window.items {
			if it := &r.window.items[i]; !s.isMarked(it.key()) {
				it.finished, it.rejected, found = true, true, true
			}
		}
	})
	return found
}

// record removes the letters that are done or have expired.
func (r *redelivery) record(ctx context.Context, _ bool) (time.Duration, error) {
	var done []letterKey
	for i := range r.window.items {
		if it := &r.window.items[i]; it.finished && !it.rejected {
			done = append(done, it.key())
		}
	}
	return 0, r.write(ctx, removalOf(r.sink, done))
}

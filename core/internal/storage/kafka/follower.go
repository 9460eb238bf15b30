package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
)

// gossipRate is how many times a second a follower fetches, unasked, a space that
// every node writes to all the time. Otherwise each write would cost a fetch for each node.
const gossipRate = 10

// follower copies one partition of a space into the index. Each has its own
// connection, so a flood in one holds up no other.
type follower struct {
	space     *space
	partition *partition
	// tombstoneLife is how long Kafka keeps a deletion, at the least.
	tombstoneLife time.Duration
	// current is when the index last had all there was, or was still empty. It
	// will be goalTime once the index has reached goal.
	current, goalTime time.Time
	goal              int64
	// pace is nil if it fetches at once. awaited ends a pause.
	pace    *rate.Limiter
	awaited flow.Signal

	mu sync.Mutex
	// next is the first offset that the index and its watchers lack.
	next    int64
	trouble error
	// moved is closed when either changes, if anyone waits for that.
	moved chan struct{}
}

func newFollower(sp *space, p *partition, tombstoneLife time.Duration) *follower {
	f := &follower{space: sp, partition: p, tombstoneLife: tombstoneLife, awaited: flow.NewSignal()}
	if sp.id == storage.Members || sp.id == storage.Cursors {
		f.pace = rate.NewLimiter(gossipRate, gossipRate)
	}
	return f
}

func (f *follower) run() {
	s := f.partition.topic.s
	for next, pauses := int64(0), (backoff{}); s.ctx.Err() == nil && s.table.lost.Load() == nil; {
		var err error
		next, err = f.step(s.ctx, next)
		f.publish(next, err)
		if err == nil {
			pauses = backoff{}
			f.rest(s.ctx)
		} else {
			pauses.wait(s.ctx)
		}
	}
	f.publish(0, s.writable())
}

func (f *follower) rest(ctx context.Context) {
	if f.pace != nil && !f.pace.Allow() {
		select {
		case <-f.awaited:
		case <-time.After(time.Second / gossipRate):
		case <-ctx.Done():
		}
	}
}

// step applies one page, and returns where the next begins.
func (f *follower) step(ctx context.Context, from int64) (next int64, err error) {
	t, began := f.partition.topic, time.Now()
	if from == 0 {
		f.current, f.goalTime, f.goal = began, began, 0
	}
	got, err := f.partition.read(ctx, from, batchBytes)
	lost, trimmed := errors.AsType[*storage.LostError](err)
	switch {
	case trimmed && from == 0:
		return int64(lost.Next), nil
	case trimmed, errors.Is(err, errBeyondEnd):
		t.s.table.lose(t.name, "Kafka has lost records")
		return from, err
	case err != nil:
		return from, err
	case got.damaged:
		t.s.log.Error("passed over damaged records in Kafka", "topic", t.name, "partition", f.partition.index, "from", from, "next", got.next)
	case got.next-from > int64(len(got.records)) && from > 0 && f.overdue():
		t.s.table.lose(t.name, "it trailed for longer than delete.retention.ms and may have missed deletions")
		return from, storage.ErrFenced
	}
	if err := f.space.view.Write(ctx, f.changes(got)); err != nil {
		return from, err
	}
	if got.next >= f.goal {
		f.current, f.goalTime, f.goal = f.goalTime, began, got.end
	}
	if got.next >= got.end {
		f.current = began
	}
	return got.next, nil
}

// overdue reports whether a gap could hide a tombstone that has been dropped.
func (f *follower) overdue() bool {
	// The monotonic clock may stand still while the machine sleeps.
	return max(time.Since(f.current), time.Since(f.current.Round(0))) >= f.tombstoneLife
}

func (f *follower) changes(got page) []storage.Change {
	changes := make([]storage.Change, 0, len(got.records))
	for _, record := range got.records {
		switch {
		case len(record.Key) == 0 && len(record.Value) == 0: // a marker
		case len(record.Key) == 0 || len(record.Key) > maxKey:
			t := f.partition.topic
			t.s.log.Error("passed over a Kafka record whose key is missing or too long", "topic", t.name, "partition", f.partition.index, "offset", record.OffsetDelta)
		default:
			// A watcher that keeps one value must not keep the whole page alive.
			changes = append(changes, storage.Change{Space: f.space.id, Key: string(record.Key), Value: bytes.Clone(record.Value)})
		}
	}
	return changes
}

func (f *follower) publish(next int64, trouble error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next, f.trouble = max(f.next, next), trouble
	if f.moved != nil {
		close(f.moved)
		f.moved = nil
	}
}

// position returns a nil channel if the follower has reached end.
func (f *follower) position(end int64) (next int64, moved <-chan struct{}, trouble error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.next >= end {
		return f.next, nil, nil
	}
	if f.moved == nil {
		f.moved = make(chan struct{})
	}
	f.awaited.Nudge()
	return f.next, f.moved, f.trouble
}

// reach waits until the index has the records before end, for as long as the
// follower makes progress.
func (f *follower) reach(ctx context.Context, end int64) error {
	before, moved, _ := f.position(end)
	if moved == nil {
		return nil
	}
	s := f.partition.topic.s
	limit := s.options.patience + transferTime(s.options.MaxRecordBytes)
	stalled := time.NewTimer(limit)
	defer stalled.Stop()
	for {
		next, moved, trouble := f.position(end)
		switch {
		case moved == nil:
			return nil
		case s.table.lost.Load() != nil:
			return storage.ErrFenced
		case next > before:
			before = next
			stalled.Reset(limit)
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.ctx.Done():
			return errClosed
		case <-stalled.C:
			return fmt.Errorf("reading is stuck at offset %d of %d: %w", next, end, cmp.Or(trouble, errNoAnswer))
		}
	}
}

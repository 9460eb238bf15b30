package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// maxPause is the longest wait between two attempts.
const maxPause = time.Second

// queue feeds one goroutine in batches: each is whatever arrived while the last
// was being handled. Those who push are what bounds it.
type queue[T any] struct {
	mu     sync.Mutex
	items  []T
	signal chan struct{}
}

func newQueue[T any]() *queue[T] { return &queue[T]{signal: make(chan struct{}, 1)} }

func (q *queue[T]) push(items ...T) {
	q.mu.Lock()
	q.items = append(q.items, items...)
	q.mu.Unlock()
	nudge(q.signal)
}

// run calls handle with each batch until ctx ends or handle fails, which it does
// only for that reason.
func (q *queue[T]) run(ctx context.Context, handle func([]T) error) {
	var batch []T
	for {
		select {
		case <-q.signal:
		case <-ctx.Done():
			return
		}
		q.mu.Lock()
		batch, q.items = q.items, batch
		q.mu.Unlock()
		if ctx.Err() != nil || len(batch) > 0 && handle(batch) != nil {
			return
		}
		batch = emptied(batch)
	}
}

// emptied returns a slice for reuse, unless a burst has made it too large to keep.
func emptied[T any](items []T) []T {
	if cap(items) > 4096 {
		return nil
	}
	clear(items)
	return items[:0]
}

func nudge(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// watermark is a number that only rises, and can be waited for.
type watermark struct {
	atomic.Uint64
	mu      sync.Mutex
	changed chan struct{}
}

func (w *watermark) raise(to uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Store(max(to, w.Load()))
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

func (w *watermark) await(ctx context.Context, least uint64) error {
	for w.Load() < least {
		w.mu.Lock()
		if w.changed == nil {
			w.changed = make(chan struct{})
		}
		changed, reached := w.changed, w.Load() >= least
		w.mu.Unlock()
		if !reached {
			select {
			case <-changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// awaitWithin waits until the watermark trails lead by no more than slack.
func (w *watermark) awaitWithin(ctx context.Context, lead, slack uint64) error {
	return w.await(ctx, lead-min(lead, slack))
}

// retry repeats a write until it succeeds or ctx ends. Meanwhile the broker is
// not ready, and says that what is failing.
func (e *Engine) retry(ctx context.Context, what string, call func() error) error {
	return e.retryUnless(ctx, what, nil, call)
}

// retryRead is retry for a read, which gives up on damaged data.
func (e *Engine) retryRead(ctx context.Context, what string, call func() error) error {
	return e.retryUnless(ctx, what, storage.ErrCorrupt, call)
}

func (e *Engine) retryUnless(ctx context.Context, what string, final error, call func() error) error {
	err := call()
	if err == nil || ctx.Err() != nil || final != nil && errors.Is(err, final) {
		return err
	}
	defer e.beginTrouble(what, err)()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, maxPause) {
		if stopped := sleep(ctx, pause); stopped != nil {
			return errors.Join(stopped, err)
		}
		if err = call(); err == nil || final != nil && errors.Is(err, final) {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Package flow has the few ways in which the broker's goroutines wait for each
// other. Every wait ends with its context.
package flow

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Signal wakes one goroutine. Nudges that come before it wakes count as one.
type Signal chan struct{}

// NewSignal returns a Signal that has not been nudged.
func NewSignal() Signal { return make(Signal, 1) }

// Nudge never blocks.
func (s Signal) Nudge() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Lock is a mutex that may be held across I/O, as a wait for it can be given up.
// With a capacity above 1 it is a semaphore.
type Lock chan struct{}

// NewLock returns a free Lock.
func NewLock() Lock { return make(Lock, 1) }

// Take waits for the Lock.
func (l Lock) Take(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Give frees it.
func (l Lock) Give() { <-l }

// Queue feeds one goroutine in batches: each is whatever arrived while the last
// was being handled. Those who push are what bounds it.
type Queue[T any] struct {
	mu     sync.Mutex
	items  []T
	signal Signal
}

// NewQueue returns an empty Queue.
func NewQueue[T any]() *Queue[T] { return &Queue[T]{signal: NewSignal()} }

// Push adds items.
func (q *Queue[T]) Push(items ...T) {
	q.mu.Lock()
	q.items = append(q.items, items...)
	q.mu.Unlock()
	q.signal.Nudge()
}

// Run calls handle with each batch until ctx ends or handle fails.
func (q *Queue[T]) Run(ctx context.Context, handle func([]T) error) {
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
		batch = Emptied(batch)
	}
}

// Emptied returns a slice for reuse, unless a burst has made it too large to keep.
func Emptied[T any](items []T) []T {
	if cap(items) > 4096 {
		return nil
	}
	clear(items)
	return items[:0]
}

// Watermark is a number that only rises, and can be waited for.
type Watermark struct {
	value   atomic.Uint64
	mu      sync.Mutex
	changed chan struct{}
}

// Load returns the number.
func (w *Watermark) Load() uint64 { return w.value.Load() }

// Raise sets the number, unless it is higher already.
func (w *Watermark) Raise(to uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.value.Store(max(to, w.Load()))
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

// Await waits until the number reaches least.
func (w *Watermark) Await(ctx context.Context, least uint64) error {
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

// AwaitWithin waits until the number trails lead by no more than slack.
func (w *Watermark) AwaitWithin(ctx context.Context, lead, slack uint64) error {
	return w.Await(ctx, lead-min(lead, slack))
}

// Sleep waits for d.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Spread calls f with every index below n, at most that many at once.
func Spread(n, most int, f func(i int)) {
	var next atomic.Int64
	_ = Each(min(n, most), func(int) error {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			f(int(i))
		}
		return nil
	})
}

// Each calls f with every index below n at once, and returns the first error.
func Each(n int, f func(i int) error) error {
	if n == 1 {
		return f(0)
	}
	var running sync.WaitGroup
	errs := make([]error, n)
	for i := range n {
		running.Go(func() { errs[i] = f(i) })
	}
	running.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

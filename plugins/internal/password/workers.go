package password

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	// defaultPatience is how long a caller without a deadline is taken to wait.
	defaultPatience = 5 * time.Second
	// mostWaiting leaves a quarter of the 1,024 calls that the broker makes at once.
	mostWaiting = 768
)

// ErrBusy means that too many passwords wait to be hashed.
var ErrBusy = errors.New("too many passwords wait to be hashed")

// Workers bounds how many passwords are hashed at once, and so the CPU and memory
// that a storm of logins takes from message traffic.
type Workers struct {
	turns   chan struct{}
	waiting atomic.Int64
	// typical is the moving average of the work's duration.
	typical atomic.Int64
}

// NewWorkers returns count of them.
func NewWorkers(count int) *Workers { return &Workers{turns: make(chan struct{}, count)} }

// Do runs work once a worker is free. A caller that would not have its turn in
// time, or is one too many, is refused at once: waiting, it would hold one of the
// broker's calls, which a client whose login is cached could use.
func (w *Workers) Do(ctx context.Context, work func()) error {
	patience := defaultPatience
	if deadline, ok := ctx.Deadline(); ok {
		patience = time.Until(deadline)
	}
	ahead := w.waiting.Add(1) - 1
	defer w.waiting.Add(-1)
	if rounds := ahead / int64(cap(w.turns)); ahead >= mostWaiting || rounds > 0 && time.Duration(rounds*w.typical.Load()) > patience*3/4 {
		return ErrBusy
	}
	select {
	case w.turns <- struct{}{}:
		defer func() { <-w.turns }()
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrBusy, ctx.Err())
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	start := time.Now()
	work()
	took, before := int64(time.Since(start)), w.typical.Load()
	if before > 0 {
		took = (7*before + took) / 8
	}
	w.typical.Store(took)
	return nil
}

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
	// restPerWait leaves a sixth to a worker that the system would give half of a
	// processor. shortestRest is the least that a timer can be trusted with.
	restPerWait  = 4
	shortestRest = time.Millisecond
)

// ErrBusy means that too many passwords wait to be hashed.
var ErrBusy = errors.New("too many passwords wait to be hashed")

// Workers bounds how many passwords are hashed at once, and so the CPU and memory
// that a storm of logins takes from message traffic. A worker that had to share its
// processor rests, so that hashing has the time that nobody wants and little more.
type Workers struct {
	// turns are the free workers, each with the rest that it owes.
	turns   chan time.Duration
	run     func(work func()) (crowded time.Duration)
	waiting atomic.Int64
	// typical is the moving average of the work's duration, with its rest.
	typical atomic.Int64
}

// NewWorkers returns count of them. run is Crowding, but in tests.
func NewWorkers(count int, run func(work func()) (crowded time.Duration)) *Workers {
	w := &Workers{turns: make(chan time.Duration, count), run: run}
	for range count {
		w.turns <- 0
	}
	return w
}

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
	var owed time.Duration
	select {
	case owed = <-w.turns:
		defer func() { w.free(owed) }()
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrBusy, ctx.Err())
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	start := time.Now()
	rest := restPerWait * w.run(work)
	owed += rest
	took, before := int64(time.Since(start)+rest), w.typical.Load()
	if before > 0 {
		took = (7*before + took) / 8
	}
	w.typical.Store(took)
	return nil
}

func (w *Workers) free(owed time.Duration) {
	if owed < shortestRest {
		w.turns <- owed
	} else {
		time.AfterFunc(owed, func() { w.turns <- 0 })
	}
}

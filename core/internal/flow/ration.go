package flow

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// stint is how much work a turn is used for before others have theirs.
	stint = 2 * time.Millisecond
	// restPerWork leaves new connections a quarter of a processor that is wanted.
	restPerWork = 3
	// restPerTraffic is above 1 as the event loops do only a part of a message's work,
	// and so that traffic which has been squeezed wins its share back.
	restPerTraffic = 4
	// shortestRest is the least that a timer can be trusted with.
	shortestRest = time.Millisecond
)

// Ration keeps new connections from starving messages of CPU. Connecting is done in
// turns, one for each processor, and a turn rests after a stint for as long as the
// messages have lately earned. With no messages it never rests. A nil Ration
// restrains nothing.
type Ration struct {
	// turns are those that are free, each with its work since it last rested.
	turns chan time.Duration
	// earned is the rest that messages have a claim to, and mostEarned its bound.
	earned     atomic.Int64
	mostEarned int64
}

// NewRation returns a Ration for that many processors.
func NewRation(processors int) *Ration {
	r := &Ration{turns: make(chan time.Duration, processors), mostEarned: int64(2*restPerWork*stint) * int64(processors)}
	for range processors {
		r.turns <- 0
	}
	return r
}

// Wanted reports whether Earn would make a difference.
func (r *Ration) Wanted() bool { return r != nil && r.earned.Load() < r.mostEarned }

// Earn says that an event loop has spent some time on messages.
func (r *Ration) Earn(spent time.Duration) {
	r.earned.Add(min(int64(restPerTraffic*spent), r.mostEarned))
}

// Turn is the right to work on a new connection. It must not be held across a wait.
type Turn struct {
	ration *Ration
	worked time.Duration
}

// Take waits for a Turn, behind those who asked before. It fails only if ctx ends.
func (r *Ration) Take(ctx context.Context) (Turn, error) {
	if r == nil {
		return Turn{}, nil
	}
	select {
	case worked := <-r.turns:
		return Turn{r, worked}, nil
	case <-ctx.Done():
		return Turn{}, ctx.Err()
	}
}

// End gives the Turn back, and says what it has cost. It does nothing to a zero Turn.
func (t Turn) End(cost time.Duration) {
	r, worked := t.ration, t.worked+cost
	if r == nil {
		return
	}
	if worked < stint {
		r.turns <- worked
		return
	}
	if rest := min(restPerWork*worked, time.Duration(r.earned.Load())); rest >= shortestRest {
		r.earned.Add(-int64(rest))
		time.AfterFunc(rest, func() { r.turns <- 0 })
		return
	}
	runtime.Gosched() // the loops, which may have yet to notice their messages
	r.turns <- 0
}

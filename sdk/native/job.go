package native

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// job is a request that is being answered, and its context. Most handlers never
// wait, so there is no timer or channel until one asks for Done. Until then the
// caller's CANCEL, which follows its time-out, is what ends it.
type job struct {
	request frame
	// deadline is zero if there is none.
	deadline time.Time

	// eventful is set once it is cancelled or armed, and spares Err the lock.
	eventful  atomic.Bool
	mu        sync.Mutex
	cancelled bool
	armed     context.Context
	disarm    context.CancelFunc
}

func newJob(request frame, now time.Time) *job {
	j := &job{request: request}
	if request.timeoutMs > 0 && request.timeoutMs < math.MaxInt64/uint64(time.Millisecond) {
		j.deadline = now.Add(time.Duration(request.timeoutMs) * time.Millisecond)
	}
	return j
}

func (j *job) Deadline() (time.Time, bool) { return j.deadline, !j.deadline.IsZero() }

func (j *job) Done() <-chan struct{} { return j.arm().Done() }

// Value lets a derived context find the armed one, and follow it without a goroutine.
func (j *job) Value(key any) any {
	if !j.eventful.Load() {
		return nil
	}
	return j.arm().Value(key)
}

func (j *job) Err() error {
	if !j.eventful.Load() {
		return nil
	}
	return j.arm().Err()
}

func (j *job) arm() context.Context {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.armed != nil {
		return j.armed
	}
	if j.deadline.IsZero() {
		j.armed, j.disarm = context.WithCancel(context.Background())
	} else {
		j.armed, j.disarm = context.WithDeadline(context.Background(), j.deadline)
	}
	if j.eventful.Store(true); j.cancelled {
		j.disarm()
	}
	return j.armed
}

func (j *job) cancel() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cancelled = true
	if j.eventful.Store(true); j.armed != nil {
		j.disarm()
	}
}

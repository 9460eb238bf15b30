package memory

import (
	"maps"
	"sync"
	"time"
)

// timeline gives each event an instant of its own, since Go fires the timers of
// one instant in random order.
type timeline struct {
	mu    sync.Mutex
	taken map[int64]struct{}
	// sweepAt is the size at which the past is forgotten.
	sweepAt int
}

// Alone lengthens a wait until no other that it was asked about ends with it.
func (c *Cluster) Alone(wait time.Duration) time.Duration {
	t, now := &c.timeline, time.Now().UnixNano()
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.taken) >= t.sweepAt {
		maps.DeleteFunc(t.taken, func(at int64, _ struct{}) bool { return at < now })
		t.sweepAt = 256 + 2*len(t.taken)
	}
	for before := len(t.taken); len(t.taken) == before; {
		wait++
		t.taken[now+int64(wait)] = struct{}{}
	}
	return wait
}

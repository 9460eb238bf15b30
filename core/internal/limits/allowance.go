package limits

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// allowanceSpan is how much of an Allowance can be saved up, or booked ahead.
	allowanceSpan = time.Second
	// One Take is worth takenSpan at most, and no more than mostTaken messages.
	takenSpan = time.Millisecond
	mostTaken = 64
)

// Allowance is one node's share of Rates.TotalMessages. Its event loops draw on it
// at once, with no lock.
type Allowance struct {
	origin time.Time
	// cost is the time that earns one message, and paid when, since origin, all that
	// were given out have been earned.
	cost, paid atomic.Int64
	given      atomic.Int64
	short      atomic.Bool
}

// NewAllowance returns a full Allowance of so many messages a second.
func NewAllowance(rate float64, now time.Time) *Allowance {
	a := &Allowance{origin: now.Add(-allowanceSpan)}
	a.SetRate(rate)
	return a
}

// SetRate applies to the messages that are given out from now on.
func (a *Allowance) SetRate(rate float64) {
	a.cost.Store(int64(math.Ceil(float64(time.Second) / rate)))
}

// Take returns how many messages may pass at once, which is 0 if none may.
func (a *Allowance) Take(now time.Time) int {
	count := min(max(1, int64(takenSpan)/a.cost.Load()), mostTaken)
	if _, ok := a.draw(now, count, 0); !ok {
		a.short.Store(true)
		return 0
	}
	return int(count)
}

// Book gives one message the next free turn, which keeps clients in the order in
// which they asked. If that is far off it books nothing, as the rate may change,
// and says when to ask again.
func (a *Allowance) Book(now time.Time) (wait time.Duration, booked bool) {
	wait, booked = a.draw(now, 1, allowanceSpan)
	return min(wait, allowanceSpan), booked
}

func (a *Allowance) draw(at time.Time, count int64, patience time.Duration) (wait time.Duration, ok bool) {
	now := int64(at.Sub(a.origin))
	for {
		paid := a.paid.Load()
		if wait = time.Duration(paid - now + 1); wait > patience {
			return wait, false
		}
		if a.paid.CompareAndSwap(paid, max(paid, now-int64(allowanceSpan))+count*a.cost.Load()) {
			a.given.Add(count)
			return wait, true
		}
	}
}

// Demand returns how many messages were wanted since the last call: infinitely
// many, if any had to wait.
func (a *Allowance) Demand() float64 {
	given := a.given.Swap(0)
	if a.short.Swap(false) {
		return math.Inf(1)
	}
	return float64(given)
}

// Share returns the part of total that falls to a node that wants own a second, when
// the other nodes want others. Nodes that want less than an equal part get that, with
// room to grow; the rest share what is left equally; and so do all if any remains.
func Share(total, own float64, others []float64) float64 {
	wants := append(slices.Clone(others), own)
	slices.Sort(wants)
	nodes := float64(len(wants))
	left, share := total, 0.0
	for i, want := range wants {
		part := min(1.25*want+total/nodes/20, left/(nodes-float64(i)))
		if left -= part; want == own {
			share = part
		}
	}
	return share + left/nodes
}

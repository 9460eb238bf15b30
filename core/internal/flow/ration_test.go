package flow

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
)

// stormShare returns the part of two processors that a storm gets, beside loops
// that spend a part of the time on messages.
func stormShare(t *testing.T, traffic float64) (share float64) {
	const step, length = 500 * time.Microsecond, time.Second
	bubble.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), length)
		defer cancel()
		r := NewRation(2)
		var (
			storm  sync.WaitGroup
			worked atomic.Int64
		)
		for range 20 {
			storm.Go(func() {
				for ctx.Err() == nil {
					if turn, err := r.Take(ctx); err == nil {
						time.Sleep(step)
						worked.Add(int64(step))
						turn.End(step)
					}
				}
			})
		}
		for Sleep(ctx, step) == nil {
			if r.Wanted() {
				r.Earn(time.Duration(2 * traffic * float64(step)))
			}
		}
		storm.Wait()
		share = float64(worked.Load()) / float64(2*length)
	})
	return share
}

func TestAStormGetsWhatMessagesLeaveAndAtLeastAQuarter(t *testing.T) {
	for _, c := range []struct{ traffic, share float64 }{{0, 1}, {0.02, 0.92}, {0.1, 0.6}, {0.5, 0.25}, {1, 0.25}} {
		if got := stormShare(t, c.traffic); got < c.share-0.03 || got > c.share+0.03 {
			t.Errorf("beside traffic of %v, a storm gets %.2f, want %v", c.traffic, got, c.share)
		}
	}
}

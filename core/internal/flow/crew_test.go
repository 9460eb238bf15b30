package flow

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/weirmq/weir/internal/testrig/bubble"
)

func TestACrewStartsEveryJobAtOnceAndKeepsFewGoroutines(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		crew := NewCrew(ctx, &running)
		for _, jobs := range []int32{3 * mostIdle, 1, 2 * mostIdle} {
			var started atomic.Int32
			release := make(chan struct{})
			for range jobs {
				crew.Go(func() {
					started.Add(1)
					<-release
				})
			}
			synctest.Wait()
			if idle := crew.idle.Load(); started.Load() != jobs || idle != max(0, mostIdle-jobs) {
				t.Errorf("%d of %d jobs have started, and %d goroutines are idle", started.Load(), jobs, idle)
			}
			close(release)
			synctest.Wait()
			if idle := crew.idle.Load(); idle != mostIdle {
				t.Errorf("after %d jobs, %d goroutines are idle", jobs, idle)
			}
		}
	})
}

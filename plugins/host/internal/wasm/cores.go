package wasm

import (
	"context"
	"runtime"
	"time"
)

// youth is the CPU time for which a call goes ahead of older ones. It covers a
// guest's garbage collection, and the start of an instance.
const youth = 20 * turn

// cores are what a module's long calls may compute on: fewer than the machine
// has. So however many instances spin, the broker's goroutines wait behind few.
type cores struct {
	// all has an element for each call that has its turn. An old call first needs
	// one in old, so that few of those are ever ahead of a young one.
	all, old chan struct{}
}

func newCores() cores {
	count := max(1, runtime.GOMAXPROCS(0)-1)
	return cores{make(chan struct{}, count), make(chan struct{}, count)}
}

// seat is what one call holds of the cores.
type seat struct {
	cores
	held []chan struct{}
}

// takeTurn lets others run, and then waits for a core.
func (s *seat) takeTurn(ctx context.Context, used time.Duration) error {
	s.leave()
	runtime.Gosched()
	crowded := len(s.all) > 0
	queues := []chan struct{}{s.old, s.all}
	if used < youth {
		queues = queues[1:]
	}
	for _, queue := range queues {
		select {
		case queue <- struct{}{}:
			s.held = append(s.held, queue)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if (crowded || used >= youth) && runtime.GOMAXPROCS(0) == 1 {
		// No core is spare, and Go looks at the network only every 10 ms while a
		// goroutine can run.
		time.Sleep(turn / 10)
	}
	return ctx.Err()
}

func (s *seat) leave() {
	for _, queue := range s.held {
		<-queue
	}
	s.held = s.held[:0]
}

package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/weirmq/weir/internal/control"
)

// Go collects each time the heap has doubled. A broker that only passes messages
// on has a small heap, and would do that dozens of times a second. So from
// busyRate messages a second, in and out, the heap may grow by about headroom.
const (
	busyRate = 10_000
	headroom = 48 << 20
	// So many bytes count as one more message.
	messageBytes = 4 << 10

	usualGCPercent = 100
)

// paceCollector leaves the collector alone if GOGC is set.
func paceCollector(stats func() control.Stats) (stop func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	stopped, collected := make(chan struct{}), make(chan struct{}, 1)
	notice := func() { runtime.AddCleanup(new([16]byte), func(to chan struct{}) { to <- struct{}{} }, collected) }
	go func() {
		defer debug.SetGCPercent(usualGCPercent)
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		percent, before, since := usualGCPercent, int64(0), time.Now()
		var recheck <-chan time.Time // as no collection tells of a broker that has gone quiet
		for notice(); ; {
			select {
			case <-collected:
				notice()
			case <-recheck:
			case <-stopped:
				return
			}
			s, now := stats(), time.Now()
			messages := s.MessagesIn + s.MessagesOut + (s.BytesIn+s.BytesOut)/messageBytes
			metrics.Read(live)
			wanted := gcPercent(float64(messages-before)/now.Sub(since).Seconds(), live[0].Value.Uint64())
			before, since, recheck = messages, now, nil
			if wanted != percent {
				percent = wanted
				debug.SetGCPercent(percent)
			}
			if percent > usualGCPercent {
				recheck = time.After(time.Second)
			}
		}
	}()
	return func() { close(stopped) }
}

// gcPercent moves in steps, as each change stops the world for a moment.
func gcPercent(rate float64, live uint64) int {
	const leastLive = 4 << 20 // Go reckons with that much
	if rate < busyRate {
		return usualGCPercent
	}
	return usualGCPercent * int(max(1, headroom/max(live, leastLive)))
}

package simulation

import (
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage/memory"
)

func TestRandomFaults(t *testing.T) {
	seeds(t, 2, func(t *testing.T, seed uint64) { simulate(t, seed, randomFaults.with(someParts(seed)), verify) })
}

func TestEveryPartAtOnce(t *testing.T) {
	seeds(t, 1, func(t *testing.T, seed uint64) { simulate(t, seed, randomFaults.with(everyPart), verify) })
}

func (s scenario) with(parts []func(*world) part) scenario {
	s.parts = parts
	return s
}

// randomFaults lets faults overlap, on storage whose unkindness also varies by seed.
var randomFaults = scenario{
	tune: func(f *memory.Faults) {
		level := func(what string) int { return int(memory.Roll(f.Seed, what) % 3) }
		f.Delay = []time.Duration{time.Millisecond, 4 * time.Millisecond, 15 * time.Millisecond}[level("delay")]
		f.Lag = []time.Duration{time.Millisecond, 20 * time.Millisecond, 400 * time.Millisecond}[level("lag")]
		f.Errors = []float64{0, 0.01, 0.08}[level("errors")]
		f.Stalls = []float64{0, 0.005, 0.02}[level("stalls")]
	},
	script: func(w *world) {
		var faults sync.WaitGroup
		hit := map[*node]bool{}
		for range 6 {
			time.Sleep(w.upTo([]time.Duration{lease / 8, lease, 2 * lease}[w.random.IntN(3)]))
			// A graceful stop is asked for only once.
			n, d := w.anyNode(), w.upTo(5*lease/2)
			if w.random.IntN(12) == 0 {
				d += connectTimeout
			}
			system := memory.System(w.random.IntN(2))
			switch kind := w.random.IntN(10); {
			case kind < 2:
				faults.Go(func() { w.crash(n) })
			case kind < 4 && !hit[n]:
				hit[n] = true
				faults.Go(func() { w.stop(n) })
			case kind < 5:
				faults.Go(func() { w.wakeWithout(n, system, func() { time.Sleep(d) }) })
			case kind < 7:
				faults.Go(func() { w.freeze(n, func() { time.Sleep(d) }) })
			case kind < 8:
				faults.Go(func() { w.cutOff(n, system, d) })
			case kind < 9:
				faults.Go(func() { w.outage(system, d) })
			}
			if w.random.IntN(2) == 0 {
				w.cluster.Compact()
			}
			if time.Sleep(w.upTo(lease / 4)); len(w.all()) < 2+w.random.IntN(3) {
				w.join()
			}
		}
		faults.Wait()
		w.grow(2)
	},
}

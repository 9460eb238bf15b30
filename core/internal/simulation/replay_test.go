package simulation

import (
	"fmt"
	"os"
	"testing"
)

// TestSeedsReplay is for make soak, as the race detector shuffles goroutines on purpose.
func TestSeedsReplay(t *testing.T) {
	if os.Getenv("SOAK_TIME") == "" {
		t.Skip("needs SOAK_TIME")
	}
	const count, least = 40, 32
	var exact int
	for seed := uint64(1); seed <= count; seed++ {
		var courses [2]uint64
		for i := range courses {
			simulate(t, seed, randomFaults.with(someParts(seed)), func(w *world) {
				verify(w)
				courses[i] = w.course.Load()
			})
		}
		if courses[0] == courses[1] {
			exact++
		} else {
			t.Logf("seed %d took two courses", seed)
		}
	}
	if fmt.Println(exact, "of", count, "seeds replayed exactly"); exact < least {
		t.Error("too few: look for the order of a map, an unseeded choice or a runtime.Gosched that reaches storage or a socket")
	}
}

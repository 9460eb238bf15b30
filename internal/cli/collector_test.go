package cli

import "testing"

func TestOnlyASmallHeapWithManyMessagesGetsHeadroom(t *testing.T) {
	for _, c := range []struct {
		rate float64
		live uint64
		want int
	}{
		{0, 1 << 20, usualGCPercent},
		{busyRate - 1, 1 << 20, usualGCPercent},
		{busyRate, 0, 1200},
		{busyRate, headroom / 4, 400},
		{busyRate, headroom, usualGCPercent},
		{busyRate, 100 * headroom, usualGCPercent},
	} {
		if got := gcPercent(c.rate, c.live); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

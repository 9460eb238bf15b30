package limits

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestSharesAddUpToTheTotalAndFollowDemand(t *testing.T) {
	all := math.Inf(1)
	for _, c := range []struct{ demands, least []float64 }{
		{[]float64{0}, []float64{900}},
		{[]float64{0, 0, 0}, []float64{300, 300, 300}},
		{[]float64{all, all, all}, []float64{300, 300, 300}},
		{[]float64{all, 0, 0}, []float64{860, 10, 10}},
		{[]float64{100, all, all}, []float64{125, 375, 375}},
		{[]float64{800, 800, all}, []float64{300, 300, 300}},
	} {
		sum := 0.0
		for i, own := range c.demands {
			share := Share(900, own, slices.Delete(slices.Clone(c.demands), i, i+1))
			if sum += share; share < c.least[i]-1e-6 {
				t.Errorf("node %d of %v gets %v", i, c.demands, share)
			}
		}
		if math.Abs(sum-900) > 1e-6 {
			t.Errorf("the shares of %v add up to %v", c.demands, sum)
		}
	}
}

func TestAllowanceGivesItsRateAndBooksOnlyASecondAhead(t *testing.T) {
	now := time.Now()
	a, taken, booked := NewAllowance(100_000, now), 0, 0
	now = now.Add(time.Hour)
	for count := a.Take(now); count > 0; count = a.Take(now) {
		taken += count
	}
	for last := time.Duration(0); ; booked++ {
		wait, ok := a.Book(now)
		if !ok {
			break
		}
		if wait <= last {
			t.Fatalf("a turn after %v follows one after %v", wait, last)
		}
		last = wait
	}
	if taken < 100_000 || taken >= 100_000+mostTaken || taken+booked != 200_000 {
		t.Errorf("%d were taken and %d booked", taken, booked)
	}
	if short, idle := a.Demand(), a.Demand(); !math.IsInf(short, 1) || idle != 0 {
		t.Errorf("the demand is %v, and then %v", short, idle)
	}
}

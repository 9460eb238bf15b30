package alarm

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestAlarmsRingInOrderAndOnlyWhenDue(t *testing.T) {
	start := time.Unix(1_000_000, 0)
	c := NewClock(start)
	var rung []string
	set := func(name string, after time.Duration) *Alarm {
		a := &Alarm{Ring: func() { rung = append(rung, name) }}
		c.Set(a, after)
		return a
	}
	set("third", 3*time.Second)
	c.Cancel(set("cancelled", time.Second))
	c.Set(set("moved", time.Hour), 2*time.Second)
	set("overdue", -time.Second)
	set("later", 3*time.Second+1)

	c.Advance(start.Add(3 * time.Second))
	set("never", math.MaxInt64)
	c.RingDue()
	if want := []string{"overdue", "moved", "third"}; !slices.Equal(rung, want) {
		t.Errorf("rang %v, want %v", rung, want)
	}
	if due, ok := c.Next(); !ok || due != 3*time.Second+1 {
		t.Errorf("the next is due at %v, %v", due, ok)
	}
}

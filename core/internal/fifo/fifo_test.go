package fifo

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQueueAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var (
		q     Queue[int]
		model []int
	)
	for step := range 20_000 {
		growing := step/2000%2 == 0
		if len(model) == 0 || random.IntN(10) < map[bool]int{true: 7, false: 2}[growing] {
			q.Push(step)
			model = append(model, step)
		} else {
			i := random.IntN(min(len(model), 5))
			if got := q.Remove(i); got != model[i] {
				t.Fatalf("step %d: Remove(%d) = %d, want %d", step, i, got, model[i])
			}
			model = slices.Delete(model, i, i+1)
		}
		if q.Len() != len(model) || len(model) > 0 && *q.At(len(model) - 1) != model[len(model)-1] {
			t.Fatalf("step %d: the queue differs from its model", step)
		}
	}
}

func TestABurstIsNotKept(t *testing.T) {
	var q Queue[int]
	for i := range 10 * keptCapacity {
		q.Push(i)
	}
	for q.Len() > 0 {
		q.Pop()
	}
	if len(q.ring) != 0 {
		t.Errorf("an empty queue keeps room for %d", len(q.ring))
	}
}

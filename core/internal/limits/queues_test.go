package limits

import "testing"

func TestASharedBodyCountsOnceAgainstTheBudget(t *testing.T) { // Isolated
	var (
		all    Queues
		queues [100]Queue
	)
	l := WithDefaults(Limits{QueueBudget: 2 << 20})
	shared, other := make([]byte, 1<<20), make([]byte, 1<<20)
	for i := range queues {
		all.Add(&queues[i], shared, 1)
	}
	if all.Full(&queues[0], &l) {
		t.Error("one megabyte fills a budget of two")
	}
	all.Add(&queues[0], other, 1)
	if !all.Full(&queues[1], &l) || all.Full(&Queue{}, &l) {
		t.Error("over the budget, only a long queue is full")
	}
	all.Remove(&queues[0], other, 1)
	for i := range queues {
		all.Remove(&queues[i], shared, 1)
	}
	if all.bytes.Load() != 0 || len(all.shared) != 0 || queues[0] != (Queue{}) {
		t.Errorf("%d bytes are left", all.bytes.Load())
	}
}

package limits

import (
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/message"
)

const (
	// overBudgetBytes is what one queue may hold once all together are over their
	// budget.
	overBudgetBytes = 64 << 10
	// queuedOverhead is the memory that a queued message takes beside its bytes.
	queuedOverhead = 64
)

// Queues adds up a node's queues in memory: those of connections and of groups.
type Queues struct {
	bytes atomic.Int64

	mu sync.Mutex
	// shared counts the queues that hold each large body, which is in memory once.
	shared map[*byte]int64
}

// Queue is the size of one of them. The zero value is empty.
type Queue struct{ messages, bytes int64 }

// Full reports whether q may take no more.
func (all *Queues) Full(q *Queue, l *Limits) bool {
	most := l.QueueBytes
	if all.bytes.Load() >= l.QueueBudget {
		most = min(most, overBudgetBytes)
	}
	return q.messages >= int64(l.QueueMessages) || q.bytes >= most
}

// Add counts into q a message that has extra bytes beside its body.
func (all *Queues) Add(q *Queue, body []byte, extra int) { all.change(q, body, extra, 1) }

// Remove is the reverse of Add.
func (all *Queues) Remove(q *Queue, body []byte, extra int) { all.change(q, body, extra, -1) }

func (all *Queues) change(q *Queue, body []byte, extra int, by int64) {
	size := int64(len(body) + extra + queuedOverhead)
	q.messages += by
	q.bytes += by * size
	if len(body) >= message.Large && all.heldElsewhere(&body[0], by) {
		size -= int64(len(body))
	}
	all.bytes.Add(by * size)
}

func (all *Queues) heldElsewhere(body *byte, by int64) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.shared == nil {
		all.shared = map[*byte]int64{}
	}
	before := all.shared[body]
	if all.shared[body] += by; before+by == 0 {
		delete(all.shared, body)
	}
	return min(before, before+by) > 0
}

// Bytes returns the memory that it takes.
func (q *Queue) Bytes() int64 { return q.bytes }

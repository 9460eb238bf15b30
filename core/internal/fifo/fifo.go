// Package fifo is a growable ring that gives its memory back when it empties.
package fifo

// keptCapacity is the largest ring that outlives being empty: a steady trickle
// does not allocate, and a burst is not paid for ever after.
const keptCapacity = 128

// Queue is a first-in, first-out sequence. The zero value is empty.
type Queue[T any] struct {
	ring        []T // its length is a power of two
	head, count int32
}

// Len returns the number of items. A nil Queue has none.
func (q *Queue[T]) Len() int {
	if q == nil {
		return 0
	}
	return int(q.count)
}

// At returns the i-th oldest item, valid until the queue changes.
func (q *Queue[T]) At(i int) *T { return &q.ring[(int(q.head)+i)&(len(q.ring)-1)] }

// Push adds the newest item.
func (q *Queue[T]) Push(item T) {
	if q.Len() == len(q.ring) {
		q.grow()
	}
	*q.At(q.Len()) = item
	q.count++
}

// Pop removes and returns the oldest item.
func (q *Queue[T]) Pop() T { return q.Remove(0) }

// Remove removes and returns the i-th oldest item, in time proportional to i.
func (q *Queue[T]) Remove(i int) T {
	item := *q.At(i)
	q.Discard(i)
	q.Trim()
	return item
}

// Discard is Remove for a queue that is likely to fill again. It leaves Trim to
// the caller.
func (q *Queue[T]) Discard(i int) {
	for ; i > 0; i-- {
		*q.At(i) = *q.At(i - 1)
	}
	var zero T
	q.ring[q.head] = zero
	q.head = (q.head + 1) & int32(len(q.ring)-1)
	q.count--
}

// Trim gives a large ring back, if it is empty.
func (q *Queue[T]) Trim() {
	if q.count == 0 && len(q.ring) > keptCapacity {
		*q = Queue[T]{}
	}
}

func (q *Queue[T]) grow() {
	ring := make([]T, max(1, 2*len(q.ring)))
	n := copy(ring, q.ring[q.head:])
	copy(ring[n:], q.ring[:q.head])
	q.ring, q.head = ring, 0
}

package bench

import "math/bits"

// window holds the messages of one publisher that some subscriber still awaits.
type window struct {
	size       uint64
	oldest     uint64  // the first sequence number that is awaited
	next       uint64  // the first that is not sent
	awaitingBy []int32 // a ring: how many subscribers await each message
}

func newWindow(size int) window {
	return window{size: uint64(size), awaitingBy: make([]int32, 1<<bits.Len(uint(size-1)))}
}

func (w *window) slot(sequence uint64) *int32 {
	return &w.awaitingBy[sequence&uint64(len(w.awaitingBy)-1)]
}

func (w *window) full() bool { return w.next-w.oldest >= w.size }

// send returns the sequence number for a new message.
func (w *window) send(receivers int) uint64 {
	*w.slot(w.next) = int32(receivers)
	w.next++
	return w.next - 1
}

// pass records that one subscriber has moved past the messages from first to
// last, and reports whether that made room. Subscribers only move forward, so
// the slots empty in order.
func (w *window) pass(first, last uint64) (moved bool) {
	for sequence := first; sequence <= last; sequence++ {
		slot := w.slot(sequence)
		if *slot--; *slot == 0 {
			w.oldest, moved = sequence+1, true
		}
	}
	return moved
}

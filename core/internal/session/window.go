package session

import (
	"math"
	"slices"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/fifo"
)

// flight is an outbound QoS 1 or 2 message that is not finished. It does not
// keep the message: a resumed session reads that from its mailbox.
type flight struct {
	// seq finds it in the mailbox, and is 0 if it is not there.
	seq  uint64
	loan lent
	// size is what it keeps in the mailbox, once this connection has sent it.
	size int32
	id   uint16
	// awaits is the acknowledgement that the client owes. The values are stored.
	awaits codec.Type
	// unsent says that this connection has yet to send it again.
	unsent bool
}

// window holds the flights in the order sent and hands out their packet IDs,
// which are apart from those that the client picks.
type window struct {
	flights fifo.Queue[flight]
	// taken are the IDs above lastID that were in use when the IDs last wrapped,
	// in rising order. They are skipped, so one flight that is never
	// acknowledged holds up nothing but itself.
	taken  []uint16
	bytes  int
	unsent int32
	lastID uint16
}

// inFlight returns what counts against the client's Receive Maximum.
func (w *window) inFlight() int32 { return int32(w.flights.Len()) - w.unsent }

func (w *window) add(f flight) uint16 {
	for {
		if w.lastID == math.MaxUint16 {
			w.restartAfter(0)
		}
		w.lastID++
		if len(w.taken) == 0 || w.taken[0] != w.lastID {
			break
		}
		w.taken = w.taken[1:]
	}
	f.id = w.lastID
	w.bytes += int(f.size)
	w.flights.Push(f)
	return f.id
}

func (w *window) restartAfter(id uint16) {
	w.lastID, w.taken = id, nil
	for i := range w.flights.Len() {
		if f := w.flights.At(i); f.id > id {
			w.taken = append(w.taken, f.id)
		}
	}
	slices.Sort(w.taken)
}

// find returns the index of a flight, or -1.
func (w *window) find(id uint16) int {
	n := w.flights.Len()
	if n == 0 {
		return -1
	}
	if guess := int(id - w.flights.At(0).id); guess < n && w.flights.At(guess).id == id {
		return guess
	}
	for i := range n {
		if w.flights.At(i).id == id {
			return i
		}
	}
	return -1
}

func (w *window) markSent(f *flight) {
	if f.unsent {
		f.unsent = false
		w.unsent--
	}
}

func (w *window) resize(f *flight, size int) {
	w.bytes += size - int(f.size)
	f.size = int32(size)
}

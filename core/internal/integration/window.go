package integration

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/sdk"
)

const (
	// A batch starts small, and doubles while the sink is quick with full ones.
	firstBatch   = 16
	largestBatch = 4096
	// batchBytes is exceeded only by a batch of one.
	batchBytes = 2 << 20

	firstBackOff   = 100 * time.Millisecond
	longestBackOff = 10 * time.Second
	// longestRetryAfter bounds what a sink may ask for.
	longestRetryAfter = time.Hour
	// probeAfter is how many failures in a row leave a publisher one item a batch, so
	// that it cannot crowd out the others.
	probeAfter = 3
)

// item is a message or an event that a sink has yet to finish.
type item struct {
	storage.Entry
	// publisher is a client ID or an origin. It is set only once something has failed.
	publisher string
	// time and deadline are in Unix milliseconds.
	time, deadline int64
	retries        uint32
	// rejected says of a finished one that its dead letter, if any, is to stay as it is.
	finished, rejected bool
	// detached says that it shares no memory with what it was read with.
	detached bool
}

// window is the items in hand, and the rule for which of them to try when. It does
// no I/O and reads no clock.
//
// A publisher whose item has failed waits for the next retry, and the others go on.
// All wait if it looks as if the target is down. An item that has failed a whole
// call by itself is tried alone from then on, by turns with the rest.
type window struct {
	items []item
	bytes int
	// deadline is no later than any item's.
	deadline int64
	// size is the most items in a batch.
	size int

	// failing counts each publisher's failures in a row.
	failing map[string]int
	// suspects are the publishers of such items, each with the time of that failure.
	suspects map[string]time.Time
	// passSuspects gives the next retry to the others.
	passSuspects bool
	down         bool
	// rounds counts the retries since one got anywhere.
	rounds  int
	retryAt time.Time
}

func newWindow() window {
	return window{size: firstBatch, deadline: math.MaxInt64, failing: map[string]int{}, suspects: map[string]time.Time{}}
}

func (w *window) add(it item) {
	w.items = append(w.items, it)
	w.bytes += len(it.Body)
	w.deadline = min(w.deadline, it.deadline)
}

// hasRoom reports whether more items could be of use at now.
func (w *window) hasRoom(now time.Time) bool {
	return len(w.items) < largestBatch && w.bytes < batchBytes && (!w.down || !now.Before(w.retryAt))
}

// batch is items of a window, by their indexes.
type batch struct {
	picked []int
	// full says that one of its bounds was reached.
	full bool
	// due says that the back-off was over.
	due bool
	// suspect says that it is a suspect's first item.
	suspect bool
}

// pick returns what to try at now.
func (w *window) pick(now time.Time) batch {
	due := !now.Before(w.retryAt)
	if w.down && !due {
		return batch{}
	}
	b := w.pickOthers(due)
	if due && len(w.suspects) > 0 && (!w.passSuspects || len(b.picked) == 0) {
		return w.pickSuspect()
	}
	return b
}

// pickSuspect takes the one that has waited longest.
func (w *window) pickSuspect() batch {
	b, earliest := batch{due: true, suspect: true}, time.Time{}
	for i := range w.items {
		if failed, suspect := w.suspects[w.items[i].publisherName()]; suspect && (b.picked == nil || failed.Before(earliest)) {
			b.picked, earliest = []int{i}, failed
		}
	}
	return b
}

func (w *window) pickOthers(due bool) batch {
	b := batch{due: due}
	b.picked = make([]int, 0, min(w.size, len(w.items)))
	probed, bytes := map[string]bool{}, 0
	for i := range w.items {
		it := &w.items[i]
		if len(w.failing) > 0 {
			_, suspect := w.suspects[it.publisherName()]
			if failures := w.failing[it.publisher]; failures > 0 && !due || suspect || probed[it.publisher] {
				continue
			} else if failures >= probeAfter {
				probed[it.publisher] = true
			}
		}
		if bytes += len(it.Body); bytes > batchBytes && len(b.picked) > 0 {
			b.full = true
			break
		}
		if b.picked = append(b.picked, i); len(b.picked) == w.size {
			b.full = true
			break
		}
	}
	return b
}

func finishes(receipt *sdk.Receipt) bool {
	return receipt.GetOutcome() == sdk.Receipt_DONE || receipt.GetOutcome() == sdk.Receipt_REJECT
}

// settle marks the items that are finished, and decides when the others are tried
// again. receipts is nil if the call failed. jitter is from 0 up to 1.
func (w *window) settle(b batch, receipts []*sdk.Receipt, now time.Time, jitter float64) {
	var (
		failed                             = map[string]bool{}
		finished, recovered, failedAtFirst bool
		asked                              time.Duration
	)
	for n, i := range b.picked {
		it := &w.items[i]
		if it.finished = receipts != nil && finishes(receipts[n]); it.finished {
			finished, it.rejected = true, receipts[n].Outcome == sdk.Receipt_REJECT
			if len(w.failing) > 0 && w.failing[it.publisherName()] > 0 && !failed[it.publisher] {
				recovered = true
				delete(w.failing, it.publisher)
			}
			continue
		}
		if it.retries++; !failed[it.publisherName()] {
			failed[it.publisher], failedAtFirst = true, failedAtFirst || w.failing[it.publisher] == 0
			w.failing[it.publisher]++
		}
		if receipts != nil {
			asked = max(asked, time.Duration(receipts[n].GetRetryAfterMs())*time.Millisecond)
		}
	}
	if recovered {
		w.rounds = 0
	}
	w.judgeSuspects(b, receipts == nil, now)
	// That a suspect fails again says nothing new of the target.
	if w.down = receipts == nil && (w.down || !b.suspect) || asked > 0 || failedAtFirst && !finished; len(failed) == 0 {
		return
	}
	if b.due {
		w.retryAt = now.Add(backOff(w.rounds, jitter))
		w.rounds++
	}
	if least := now.Add(min(asked, longestRetryAfter)); least.After(w.retryAt) {
		w.retryAt = least
	}
}

func (w *window) judgeSuspects(b batch, callFailed bool, now time.Time) {
	blamed := callFailed && len(b.picked) == 1
	if blamed {
		w.suspects[w.items[b.picked[0]].publisherName()] = now
	} else if b.suspect {
		delete(w.suspects, w.items[b.picked[0]].publisherName())
	}
	if b.due {
		w.passSuspects = blamed
	}
}

// backOff is the wait after so many earlier failures. Jitter takes off up to a quarter.
func backOff(failures int, jitter float64) time.Duration {
	wait := min(firstBackOff<<min(failures, 16), longestBackOff)
	return wait - time.Duration(jitter*float64(wait/4))
}

// resize keeps a batch well within the sink's time-out, as one that runs out of
// time is repeated whole.
func (w *window) resize(b batch, allDone, callFailed bool, took, timeout time.Duration) {
	switch {
	case callFailed && b.suspect: // it is not the size that is wrong
	case callFailed || took > timeout/2:
		w.size = max(1, len(b.picked)/2)
	case b.full && allDone && took < timeout/8:
		w.size = min(largestBatch, max(w.size, 2*len(b.picked)))
	}
}

// hurry ends the back-off.
func (w *window) hurry() { w.rounds, w.retryAt = 0, time.Time{} }

// expire marks the items as finished whose deadline has come.
func (w *window) expire(now int64, expired func(*item)) (found bool) {
	if now < w.deadline {
		return false
	}
	w.deadline = math.MaxInt64
	for i := range w.items {
		if it := &w.items[i]; it.deadline <= now {
			it.finished, found = true, true
			expired(it)
		} else {
			w.deadline = min(w.deadline, it.deadline)
		}
	}
	return found
}

// removeFinished also forgets the failures of publishers that have nothing left.
func (w *window) removeFinished() {
	w.items = slices.DeleteFunc(w.items, func(it item) bool {
		if it.finished {
			w.bytes -= len(it.Body)
		}
		return it.finished
	})
	if len(w.failing) > 0 {
		left := map[string]int{}
		for i := range w.items {
			if name := w.items[i].publisherName(); w.failing[name] > 0 {
				left[name] = w.failing[name]
			}
		}
		w.failing = left
	}
	maps.DeleteFunc(w.suspects, func(name string, _ time.Time) bool { return w.failing[name] == 0 })
	if len(w.failing) == 0 {
		w.down = false
		w.hurry()
	}
}

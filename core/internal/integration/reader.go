package integration

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const (
	// A lone node's Store writes at a checkpoint all that it has not heard is
	// delivered, so it is told at once. In a cluster the telling is what costs.
	saveDelayInCluster = 500 * time.Millisecond
	measureEvery       = time.Second
	// trimEvery is how often a cluster's stream gives up what has been delivered.
	trimEvery = 30 * time.Second
)

// reader is the feed of one lane.
type reader struct {
	courier
	mailbox storage.Mailbox
	term    uint64
	// added is where the mailbox ended after the last addition that end does not cover.
	added atomic.Uint64
	// next is the Seq to read from, and end where the mailbox is known to reach.
	next, end uint64
	// passed is beyond every item that has finished, or has been saved as in flight.
	passed uint64
	// unsaved says that progress has changed since savedAt.
	unsaved bool
	savedAt time.Time
	// discard ends the reader of a stream that is about to be deleted.
	discard context.CancelCauseFunc

	// These are for others to read. oldest is in Unix milliseconds.
	behind                       atomic.Bool
	inHand, kept, stored, oldest atomic.Int64
	untrimmed                    atomic.Bool
}

// Added tells a lane's reader where its mailbox ends now.
func (m *Manager) Added(sink string, partition int, end uint64) {
	m.mu.Lock()
	r := m.readers[lane{sink, partition}]
	m.mu.Unlock()
	if r != nil {
		r.added.Store(end)
		r.news.Nudge()
	}
}

// awaitRest waits, while ctx lasts, until a sink's readers have found that a view
// has no use for them, and have saved their progress.
func (m *Manager) awaitRest(ctx context.Context, sink string, view *extension.View) {
	const lookEvery = 2 * time.Millisecond
	for partition := 0; partition < m.Partitions && ctx.Err() == nil; {
		m.mu.Lock()
		r := m.readers[lane{sink, partition}]
		m.mu.Unlock()
		if r == nil || r.restingIn.Load() == view {
			partition++
		} else {
			_ = flow.Sleep(ctx, lookEvery)
		}
	}
}

// read delivers a lane until ctx ends. It stops at damage rather than skip it, and
// tries again now and then.
func (m *Manager) read(ctx context.Context, l lane, term uint64) {
	for ctx.Err() == nil {
		if s := m.readOnce(ctx, l, term); s.sinks[l.sink] == nil {
			select {
			case <-s.replaced:
			case <-ctx.Done():
			}
		}
	}
}

var errDiscarded = errors.New("the sink's stream is deleted")

// readOnce runs a reader if the sink is declared, and returns the state in which it looked.
func (m *Manager) readOnce(ctx context.Context, l lane, term uint64) *state {
	r := &reader{courier: m.newCourier(l.sink), mailbox: m.mailbox(l), term: term}
	ctx, r.discard = context.WithCancelCause(ctx)
	defer r.discard(nil)
	m.mu.Lock()
	s := m.state.Load()
	m.readers[l] = r
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.readers, l)
	}()
	if s.sinks[l.sink] == nil {
		return s
	}
	if err := r.work(ctx); ctx.Err() == nil {
		r.backOff(ctx, "a sink's backlog cannot be read; trying again", err)
	}
	return s
}

func (r *reader) work(ctx context.Context) error {
	var contents storage.Contents
	err := r.Engine.OnStore(ctx, func() (err error) {
		contents, err = r.Seams.Store.Load(ctx, r.mailbox, r.term)
		return err
	})
	if err != nil {
		return err
	}
	r.next, r.passed, r.end = max(1, contents.Next), max(1, contents.Next), contents.End
	r.kept.Store(int64(len(contents.Kept)))
	r.untrimmed.Store(contents.Next > 0)
	r.take(contents.Kept)

	var measuring sync.WaitGroup
	defer measuring.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	measuring.Go(func() { r.measureAlways(ctx) })
	err = r.run(ctx, r)
	if r.unsaved && r.life.Err() == nil && !errors.Is(context.Cause(ctx), errDiscarded) {
		saving, cancel := context.WithTimeout(r.life, patience)
		defer cancel()
		_ = r.save(saving, true) // a failure costs only repeats
	}
	return err
}

func (r *reader) withdraw() bool { return false }

func (r *reader) more() bool {
	if added := r.added.Swap(0); added > 0 {
		r.end = max(r.end, added)
	}
	return r.next < r.end
}

func (r *reader) fill(ctx context.Context, most int) error {
	var (
		entries []storage.Entry
		next    uint64
	)
	err := r.Engine.OnStore(ctx, func() (err error) {
		entries, next, err = r.Seams.Store.Read(ctx, r.mailbox, r.next, most, batchBytes)
		return err
	})
	if err != nil {
		return err
	}
	// A read leaves out what a successor has in flight, so a dead node would overtake that.
	if err := r.Engine.ConfirmLease(ctx); err != nil {
		return err
	}
	if r.next = next; len(entries) == 0 {
		r.end = next
	}
	r.take(entries)
	return nil
}

func (r *reader) take(entries []storage.Entry) {
	for _, entry := range entries {
		if it, err := newItem(entry, r.Limits.StreamAge); err == nil {
			r.window.add(it)
		} else {
			r.unsaved = true
			r.noteTrouble(r.sink, "passing over an entry of a sink's backlog that cannot be read", err.Error())
			r.Drop(r.sink, control.InvalidPayload, 1)
		}
	}
	r.show()
}

// show tells operators what is in hand.
func (r *reader) show() {
	var count, oldest int64
	for i := range r.window.items {
		if it := &r.window.items[i]; !it.finished {
			if count++; count == 1 {
				oldest = it.time
			}
		}
	}
	r.inHand.Store(count)
	if count > 0 || !r.more() {
		r.oldest.Store(oldest)
	}
	r.behind.Store(count > 0 || r.more())
}

func (r *reader) record(ctx context.Context, waiting bool) (time.Duration, error) {
	r.show()
	for i := range r.window.items {
		if it := &r.window.items[i]; it.finished {
			r.passed = max(r.passed, it.Seq+1)
		}
	}
	// What waits in the window is saved as in flight, or it could be shed, counted as
	// dropped, and delivered all the same.
	if (waiting || r.failing) && len(r.window.items) > 0 && r.passed < r.next {
		r.passed, r.unsaved = r.next, true
	}
	if r.unsaved = r.unsaved || !waiting; !r.unsaved {
		return 0, nil
	}
	if early := saveDelayInCluster - time.Since(r.savedAt); r.clustered() && early > 0 && r.active {
		return early, nil
	}
	return 0, r.save(ctx, false)
}

func (r *reader) save(ctx context.Context, durable bool) error {
	progress := storage.Progress{Mailbox: r.mailbox, Epoch: r.term, Next: r.next}
	for i := range r.window.items {
		if it := &r.window.items[i]; it.Seq >= r.passed {
			progress.Next = it.Seq
			break
		} else if !it.finished {
			progress.Keep = append(progress.Keep, it.Seq)
		}
	}
	if err := r.Engine.Save(ctx, progress, durable); err != nil {
		return err
	}
	r.savedAt, r.unsaved = time.Now(), false
	r.kept.Store(int64(len(progress.Keep)))
	r.untrimmed.Store(true)
	return nil
}

// measureAlways asks the Store how much waits, while the reader is behind. The
// engine notices an outage by its own calls, and the next round tries again.
func (r *reader) measureAlways(ctx context.Context) {
	trimmedAt := r.Now()
	for ; ctx.Err() == nil; _ = flow.Sleep(ctx, measureEvery) {
		if !r.behind.Load() {
			r.stored.Store(0)
		} else if usage, err := r.Seams.Store.Measure(ctx, r.mailbox); err == nil {
			r.stored.Store(int64(usage.Waiting) + r.kept.Load())
		}
		if r.mailbox.Kind == storage.Stream && r.Now().Sub(trimmedAt) >= trimEvery && r.untrimmed.Swap(false) {
			trimmedAt = r.Now()
			if _, err := r.Seams.Store.Shed(ctx, r.mailbox, storage.Shedding{DeliveredBytes: math.MaxInt64}); err != nil {
				r.untrimmed.Store(true)
			}
		}
	}
}

// lag returns how many items wait, and since when in Unix milliseconds, or 0.
func (r *reader) lag() (count, oldest int64) {
	if !r.behind.Load() {
		return 0, 0
	}
	return max(r.inHand.Load(), r.stored.Load()), r.oldest.Load()
}

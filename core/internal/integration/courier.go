package integration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

const (
	// patience is how long a Deliver, and the saving of its outcome, may go on once
	// the work is to stop or move. What is cut short is delivered again.
	patience = 2 * time.Second
	// lookEvery is how often a courier that holds items looks for expired ones.
	lookEvery = time.Second
	// leastRead is the fewest entries worth a read.
	leastRead = 256
)

// feed is where a courier's items come from.
type feed interface {
	// more reports whether fill may find anything.
	more() bool
	// fill adds up to most items to the window.
	fill(ctx context.Context, most int) error
	// withdraw marks the items as finished that are no longer wanted, and reports if any is.
	withdraw() bool
	// record is called while finished items are still in the window, and before each
	// wait. It returns when it wants to be called again, or 0.
	record(ctx context.Context, waiting bool) (time.Duration, error)
}

// courier takes one feed's items to a sink.
type courier struct {
	*Manager
	sink   string
	tally  *tally
	window window
	// news is nudged when the feed may have more.
	news    flow.Signal
	failing bool
	// active says that the sink was configured and not paused, at the last look.
	active bool
	// restingIn is the last view in which it was not active, and had recorded all.
	restingIn atomic.Pointer[extension.View]
}

func (m *Manager) newCourier(sink string) courier {
	return courier{Manager: m, sink: sink, tally: m.Ledger.of(sink), window: newWindow(), news: flow.NewSignal()}
}

// outlast returns a context that ends a little after ctx, or with the engine.
func (m *Manager) outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(m.life)
	go func() {
		select {
		case <-ctx.Done():
			_ = flow.Sleep(longer, patience)
			cancel()
		case <-longer.Done():
		}
	}()
	return longer, cancel
}

// run returns when ctx ends or the feed fails.
func (c *courier) run(ctx context.Context, f feed) error {
	finishing, cancel := c.outlast(ctx)
	defer cancel()
	defer c.noteFailing(false)
	var (
		w    = &c.window
		last *extension.Extension
		// filled allows one read a batch, or a steady trickle would keep it from leaving.
		filled bool
		err    error
	)
	for err == nil && ctx.Err() == nil {
		// Read after the items, so that none that follows a pause slips through.
		s := c.state.Load()
		e := s.active(c.sink, sdk.Hook_DELIVER)
		if c.active = e != nil; e != last { // resumed, or perhaps mended
			last = e
			w.hurry()
		}
		if c.expire() || f.withdraw() {
			err = c.finish(finishing, f)
			continue
		}
		var b batch
		now := time.Now()
		if e != nil {
			b = w.pick(now)
		}
		switch {
		case e == nil && len(w.items) == 0 && f.more(): // to know the backlog's age, and to expire it
			err = f.fill(ctx, leastRead)
		case e != nil && (len(b.picked) == 0 || !b.full && !filled) && w.hasRoom(now) && f.more():
			filled, err = true, f.fill(ctx, max(leastRead, w.size))
		case len(b.picked) > 0:
			if filled, err = false, c.attempt(finishing, e, b); err == nil {
				err = c.finish(finishing, f)
			}
		default:
			filled, err = false, c.wait(ctx, f, s)
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (c *courier) expire() bool {
	now, drops := c.stamp(), map[control.Cause]int{}
	expired := c.window.expire(now, func(it *item) {
		if msg := it.message(); msg.Expired(now) {
			drops[control.Expired]++
		} else {
			drops[control.BacklogAge]++
		}
	})
	for cause, count := range drops {
		c.Drop(c.sink, cause, count)
	}
	return expired
}

// attempt makes one call. It fails only if ctx ends.
func (c *courier) attempt(ctx context.Context, e *extension.Extension, b batch) error {
	w, began := &c.window, time.Now()
	response, err := e.Deliver(ctx, w.request(b, c.stamp(), c.Timeline))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	took, receipts := time.Since(began), response.GetReceipts()
	if err == nil && len(receipts) != len(b.picked) {
		err = fmt.Errorf("it gave %d receipts for %d deliveries", len(receipts), len(b.picked))
		e.Fault(sdk.Hook_DELIVER, err)
	}
	if err != nil {
		receipts = nil
		c.noteTrouble(c.sink, "delivery failed; trying again", err.Error())
	}
	var (
		done, retried int
		rejections    []rejection
	)
	for n, receipt := range receipts {
		switch receipt.GetOutcome() {
		case sdk.Receipt_DONE:
			done++
		case sdk.Receipt_REJECT:
			rejections = append(rejections, rejection{&w.items[b.picked[n]], n, cmp.Or(receipt.Reason, noReason)})
		default:
			if retried++; retried == 1 {
				c.noteTrouble(c.sink, "delivery failed; trying again", cmp.Or(receipt.GetReason(), noReason))
			}
		}
	}
	c.tally.noteDelivered(done)
	// Only once a rejected item is among the dead letters may the stream let it go.
	held, unburied := c.bury(ctx, c.sink, rejections)
	if unburied != nil {
		return unburied
	}
	if len(held) > 0 {
		receipts = slices.Clone(receipts) // a builtin sink may still own them
		for _, r := range held {
			receipts[r.place] = &sdk.Receipt{Outcome: sdk.Receipt_RETRY}
		}
	}
	retried = len(b.picked) - done - len(rejections) + len(held)
	c.tally.retried.Add(int64(retried))
	w.settle(b, receipts, time.Now(), jitter())
	w.resize(b, retried == 0, err != nil, took, e.DeliverTimeout())
	return nil
}

// jitter is from 0 up to 1. It follows from the time, so that a simulation can repeat itself.
func jitter() float64 {
	const golden = 0x9e3779b97f4a7c15
	return float64(uint64(time.Now().UnixNano())*golden>>11) / (1 << 53)
}

const noReason = "the sink gave no reason"

func (c *courier) finish(ctx context.Context, f feed) error {
	if _, err := f.record(ctx, false); err != nil {
		return err
	}
	c.window.removeFinished()
	if c.noteFailing(len(c.window.failing) > 0); c.failing {
		c.window.detach()
	}
	return nil
}

// backOff waits after storage has turned out to be damaged.
func (c *courier) backOff(ctx context.Context, what string, err error) {
	c.noteTrouble(c.sink, what, err.Error())
	c.noteFailing(true)
	defer c.noteFailing(false)
	_ = flow.Sleep(ctx, longestBackOff)
}

func (c *courier) noteFailing(failing bool) {
	if failing != c.failing {
		c.failing = failing
		c.tally.noteFailing(failing)
	}
}

// wait returns when there may be something to do.
func (c *courier) wait(ctx context.Context, f feed, s *state) error {
	w := &c.window
	w.detach()
	sleep, err := f.record(ctx, true)
	if err != nil {
		return err
	}
	if !c.active {
		c.restingIn.Store(s.view)
	}
	if len(w.items) > 0 {
		if sleep = cmp.Or(sleep, lookEvery); c.active {
			sleep = max(1, min(sleep, time.Until(w.retryAt)))
		}
	}
	var alarm <-chan time.Time
	if sleep > 0 {
		alarm = time.After(sleep)
	}
	news := c.news
	if c.failing && !w.hasRoom(time.Now()) || !c.active && len(w.items) > 0 {
		news = nil // a backlog that only grows wakes nobody
	}
	select {
	case <-news:
	case <-alarm:
	case <-s.replaced:
	case <-ctx.Done():
	}
	return nil
}

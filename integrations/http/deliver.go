package http

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/integrations/internal/relay"
)

const (
	// batchBytes is the size at which a request takes no further item.
	batchBytes = 1 << 20
	// mostFailures in a row are taken for an outage, so that a server in trouble is
	// not asked once for every publisher.
	mostFailures = 16
)

// round is one call of Deliver.
type round struct {
	*webhook
	*relay.Batch
	failures atomic.Int32
	halted   atomic.Bool
}

// parcel is the items of one request.
type parcel struct {
	head   head
	items  []int
	bodies [][]byte
	bytes  int
}

func (w *webhook) deliver(ctx context.Context, b *relay.Batch) {
	r := &round{webhook: w, Batch: b}
	var running sync.WaitGroup
	defer running.Wait()
	for _, lane := range r.lanes() {
		select {
		case w.slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		running.Go(func() {
			defer func() { <-w.slots }()
			r.drive(ctx, lane)
		})
	}
}

// lanes splits the items into lists that can be sent side by side: one for each
// publisher, or with batches, as few as fill their requests.
func (r *round) lanes() [][]int {
	most := len(r.Items)
	if size := r.config.Batch; size > 0 {
		most = min(r.config.Concurrency, (len(r.Items)+size-1)/size)
	}
	var lanes [][]int
	laneOf := map[string]int{}
	for i, item := range r.Items {
		lane, known := laneOf[relay.Publisher(item)]
		if !known {
			lane = len(laneOf) % most
			laneOf[relay.Publisher(item)] = lane
		}
		if lane == len(lanes) {
			lanes = append(lanes, nil)
		}
		lanes[lane] = append(lanes[lane], i)
	}
	return lanes
}

// drive sends a lane's items in order, up to the first that must be retried.
func (r *round) drive(ctx context.Context, lane []int) {
	var p parcel
	for _, i := range lane {
		h, err := r.shape.render(r.Items[i])
		if err != nil {
			r.Reject(i, err)
			continue
		}
		body := r.config.Body(r.Items[i])
		if len(p.items) > 0 && (len(p.items) >= r.config.Batch || p.bytes+len(body) > batchBytes || !h.equal(p.head)) {
			if !r.post(ctx, p) {
				return
			}
			p = parcel{}
		}
		p = parcel{h, append(p.items, i), append(p.bodies, body), p.bytes + len(body)}
	}
	if len(p.items) > 0 {
		r.post(ctx, p)
	}
}

// post reports whether it settled every item.
func (r *round) post(ctx context.Context, p parcel) bool {
	if r.halted.Load() || r.Late() {
		return false
	}
	body := p.bodies[0]
	if r.config.Batch > 0 {
		body = slices.Concat([]byte("["), bytes.Join(p.bodies, []byte(",")), []byte("]"))
	}
	err := r.send(ctx, p.head, body)
	refused, answered := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		r.failures.Store(0)
		for _, i := range p.items {
			r.Done(i)
		}
		return true
	case !answered:
		r.fail(err, &refusal{})
		return false
	case !slices.Contains(r.config.RejectStatuses, refused.status):
		r.fail(err, refused)
		return false
	case len(p.items) == 1:
		r.Reject(p.items[0], err)
		return true
	}
	// Halving finds the items that the server objects to.
	half := len(p.items) / 2
	return r.post(ctx, parcel{head: p.head, items: p.items[:half], bodies: p.bodies[:half]}) &&
		r.post(ctx, parcel{head: p.head, items: p.items[half:], bodies: p.bodies[half:]})
}

func (r *round) fail(err error, reply *refusal) {
	r.Fail(err, reply.wait)
	overloaded := reply.wait > 0 || reply.status == http.StatusTooManyRequests || reply.status == http.StatusServiceUnavailable
	if r.failures.Add(1) >= mostFailures || overloaded {
		r.halted.Store(true)
	}
}

package relay

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/sdk"
)

var done = &sdk.Receipt{Outcome: sdk.Receipt_DONE}

// Batch collects the receipts of one call of Deliver. Goroutines may settle
// different items at once.
type Batch struct {
	Items []*sdk.Delivery

	receipts []*sdk.Receipt
	halfway  time.Time
	failure  atomic.Pointer[sdk.Receipt]
}

// Deliver runs send, with a context that ends a little before the call does.
// Whatever it leaves unsettled is retried.
func Deliver(ctx context.Context, r *sdk.DeliverRequest, send func(context.Context, *Batch)) (*sdk.DeliverResponse, error) {
	b := &Batch{Items: r.Deliveries, receipts: make([]*sdk.Receipt, len(r.Deliveries))}
	if deadline, bounded := ctx.Deadline(); bounded {
		b.halfway = deadline.Add(-time.Until(deadline) / 2)
	}
	ctx, cancel := early(ctx)
	defer cancel()
	send(ctx, b)
	rest := cmp.Or(b.failure.Load(), &sdk.Receipt{Outcome: sdk.Receipt_RETRY, Reason: "the target is too slow for the whole batch in one call"})
	for i, receipt := range b.receipts {
		b.receipts[i] = cmp.Or(receipt, rest)
	}
	return &sdk.DeliverResponse{Receipts: b.receipts}, nil
}

// Late says to begin nothing more: what is cut off by the deadline would have to
// be sent twice.
func (b *Batch) Late() bool { return !b.halfway.IsZero() && time.Now().After(b.halfway) }

// Done notes that the target has an item.
func (b *Batch) Done(item int) { b.receipts[item] = done }

// Reject makes an item a dead letter.
func (b *Batch) Reject(item int, why error) {
	b.receipts[item] = &sdk.Receipt{Outcome: sdk.Receipt_REJECT, Reason: describe(why)}
}

// Fail gives the reason why items stay unsettled, and the least time to wait.
// The first reason stands, unless a later one asks for more time.
func (b *Batch) Fail(why error, wait time.Duration) {
	receipt := &sdk.Receipt{Outcome: sdk.Receipt_RETRY, Reason: describe(why), RetryAfterMs: uint32(wait.Milliseconds())}
	for {
		known := b.failure.Load()
		if known != nil && known.RetryAfterMs >= receipt.RetryAfterMs || b.failure.CompareAndSwap(known, receipt) {
			return
		}
	}
}

// Publisher names whose order an item is part of.
func Publisher(d *sdk.Delivery) string {
	return cmp.Or(d.Message.GetClientId(), d.Message.GetOrigin(), d.Event.GetClient().GetId())
}

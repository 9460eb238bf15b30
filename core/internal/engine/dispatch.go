package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const (
	readBytes    = 512 << 10
	maxHandovers = 4
	// entryWeight is roughly the memory of a mailbox entry beside its message.
	entryWeight = 64
)

// replay dispatches what was logged after the last checkpoint.
func (p *partition) replay(ctx context.Context) error {
	end, err := p.log.End(ctx)
	if err != nil {
		return fmt.Errorf("find the end of log partition %d: %w", p.index, err)
	}
	// New messages would get offsets that mailboxes take for old ones.
	if next := p.dispatcher.Next(); end < next {
		return fmt.Errorf("%w: log partition %d ends at offset %d, but was dispatched up to %d; restore the log and the rest of the data from the same backup",
			storage.ErrCorrupt, p.index, end, next)
	}
	for p.dispatcher.Next() < end {
		if err := p.dispatchNext(ctx); err != nil {
			return fmt.Errorf("replay the message log: %w", err)
		}
	}
	p.appended.Store(end)
	p.dispatched.raise(end)
	p.appendedBytes = p.dispatchedBytes.Load()
	return nil
}

// dispatchAlways stops at damage rather than skip it. Publishers then wait.
func (p *partition) dispatchAlways() {
	e := p.engine
	var err error
	for err == nil {
		err = p.dispatchNext(e.ctx)
	}
	if e.ctx.Err() == nil {
		defer e.beginTrouble(theLog, err)()
		<-e.ctx.Done()
	}
}

func (p *partition) dispatchNext(ctx context.Context) error {
	var (
		records []storage.Record
		next    uint64
		lost    *storage.LostError
	)
	err := p.engine.retryRead(ctx, theLog, func() (err error) {
		records, next, err = p.log.Read(ctx, p.dispatcher.Next(), readBytes)
		return err
	})
	if errors.As(err, &lost) && p.engine.salvage(err) {
		records, next, err = nil, lost.Next, nil
	}
	if err != nil {
		return err
	}
	size := uint64(0)
	for _, record := range records {
		size += uint64(len(record.Data))
	}
	weight, err := p.dispatch(ctx, records, next, size)
	if err != nil {
		return err
	}
	p.dispatched.raise(next)
	p.dispatchedBytes.raise(p.dispatchedBytes.Load() + size)
	if weight-p.savedWeight.Load() >= checkpointWeight {
		nudge(p.engine.keeper.hurry)
	}
	return p.savedWeight.awaitWithin(ctx, weight, 3*checkpointWeight)
}

func (p *partition) dispatch(ctx context.Context, records []storage.Record, next, size uint64) (weight uint64, err error) {
	e := p.engine
	p.mu.Lock()
	defer p.mu.Unlock()
	for plan := range p.dispatcher.Plans(records, next) {
		for _, err := range plan.Unreadable {
			e.log.Error("passing over a log record that cannot be read", "error", err)
		}
		if err = p.store(ctx, plan); err == nil {
			err = p.handOver(ctx, plan)
		}
		if err != nil {
			p.halted = true
			return 0, err
		}
		p.weight += uint64(plan.Entries) * entryWeight
	}
	p.weight += size
	return p.weight, nil
}

func (p *partition) store(ctx context.Context, plan *dispatch.Plan) error {
	if len(plan.Additions) == 0 {
		return nil
	}
	e := p.engine
	err := e.retry(ctx, theStore, func() error {
		return e.config.Seams.Store.Append(ctx, p.index, e.config.Now(), plan.Additions)
	})
	if err == nil {
		plan.Confirm(func(d *dispatch.Destination, count int) { e.emitDrop(d.Name, control.BacklogFull, "", count) })
	}
	return err
}

// handOver posts each shard its part of a Plan.
func (p *partition) handOver(ctx context.Context, plan *dispatch.Plan) error {
	if len(plan.Deliveries) == 0 {
		return nil
	}
	select {
	case p.handovers <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	shards := p.engine.shards
	parts := make([][]dispatch.Delivery, len(shards))
	var left atomic.Int32
	for _, d := range plan.Deliveries {
		part := &parts[d.To.Shard]
		if *part == nil {
			*part = make([]dispatch.Delivery, 0, len(plan.Deliveries)/len(shards)+1)
			left.Add(1)
		}
		*part = append(*part, d)
	}
	for i, part := range parts {
		if s := shards[i]; part != nil {
			s.loop.Post(func() {
				s.deliver(part)
				if left.Add(-1) == 0 {
					<-p.handovers
				}
			})
		}
	}
	return nil
}

func (s *shard) deliver(deliveries []dispatch.Delivery) {
	for i := range deliveries {
		if d := &deliveries[i]; !s.hub.Deliver(d) {
			s.groups.Deliver(d)
		}
	}
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const (
	readBytes    = 512 << 10
	maxHandovers = 4
)

func cursorKey(partition int) string { return messageLog + "/" + strconv.Itoa(partition) }

// resume takes the partition's dispatch up from its last checkpoint.
func (p *partition) resume(ctx context.Context) error {
	e, table := p.engine, p.engine.config.Seams.Table
	if err := table.CatchUp(ctx, storage.Cursors); err != nil {
		return fmt.Errorf("read the log's cursors: %w", err)
	}
	checkpoint, err := table.Get(ctx, storage.Cursors, cursorKey(p.index))
	if err != nil {
		return fmt.Errorf("read the cursor of log partition %d: %w", p.index, err)
	}
	if p.matcher == nil { // only now, as each one slows every change of the routes
		p.matcher = e.routes.NewMatcher()
	}
	dispatcher, err := dispatch.NewDispatcher(p.matcher, p.index, e.mailboxCapacity(), checkpoint)
	if err != nil && e.salvage(err) { // mailboxes pass over what they have had
		dispatcher, err = dispatch.NewDispatcher(p.matcher, p.index, e.mailboxCapacity(), nil)
	}
	if err != nil {
		return err
	}
	end, err := p.log.End(ctx)
	if err != nil {
		return fmt.Errorf("find the end of log partition %d: %w", p.index, err)
	}
	// New messages would get offsets that mailboxes take for old ones.
	if next := dispatcher.Next(); end < next {
		return fmt.Errorf("%w: log partition %d ends at offset %d, but was dispatched up to %d; restore the log and the rest of the data from the same backup",
			storage.ErrCorrupt, p.index, end, next)
	}
	if err := p.stepping.Take(ctx); err != nil {
		return err
	}
	defer p.stepping.Give()
	p.dispatcher, dispatcher.Traces = dispatcher, e.node.Traces
	p.savedOffset.Store(dispatcher.Next())
	return nil
}

// replay dispatches what was logged after the last checkpoint.
func (p *partition) replay(ctx context.Context) error {
	end, err := p.log.End(ctx)
	for err == nil && p.dispatcher.Next() < end {
		err = p.dispatchNext(ctx, ctx)
	}
	if err != nil {
		return fmt.Errorf("replay the message log: %w", err)
	}
	p.appended.Store(end)
	p.dispatched.Raise(end)
	return nil
}

// dispatchUntil finishes the batch in hand when wanted ends. It stops at damage
// rather than skip it, and publishers then wait.
func (p *partition) dispatchUntil(wanted context.Context) {
	e := p.engine
	var err error
	for err == nil && wanted.Err() == nil {
		err = p.dispatchNext(wanted, e.ctx)
	}
	if wanted.Err() == nil {
		defer e.beginTrouble(theLog, err)()
		<-wanted.Done()
	}
}

// dispatchNext waits for records while reading lasts, and dispatches them.
func (p *partition) dispatchNext(reading, ctx context.Context) error {
	var (
		e       = p.engine
		records []storage.Record
		next    uint64
		lost    *storage.LostError
		read    = storage.Attempts(p.log)
	)
	err := e.retryRead(reading, theLog, func() (err error) {
		records, next, err = read(reading, p.dispatcher.Next(), readBytes)
		return err
	})
	if errors.As(err, &lost) && e.salvage(err) {
		records, next, err = nil, lost.Next, nil
	}
	if err == nil && e.cluster != nil {
		// Whoever was sent a SUBACK before one of these was published is in the
		// Table by now, and must be in the mirror before they are matched.
		err = e.cluster.env.CatchUp(reading, storage.Routes)
	}
	if err != nil {
		return err
	}
	p.lag.begin(records)
	defer p.lag.end(e.stampTime)
	weight, err := p.dispatch(ctx, records, next)
	if err != nil {
		return err
	}
	p.dispatched.Raise(next)
	return p.paceCheckpoints(reading, weight)
}

func (p *partition) dispatch(ctx context.Context, records []storage.Record, next uint64) (weight uint64, err error) {
	e := p.engine
	if err := p.stepping.Take(ctx); err != nil {
		return 0, err
	}
	defer p.stepping.Give()
	unsynced := 0
	for plan := range p.dispatcher.Plans(records, next) {
		for _, err := range plan.Unreadable {
			e.log.Error("passing over a log record that cannot be read", "error", err)
		}
		if err = p.store(ctx, plan); err == nil {
			err = e.forward(ctx, p.index, plan)
		}
		// No checkpoint can come before the last Plan, however wide the fan-out.
		if unsynced += plan.Weight; err == nil && unsynced >= checkpointWeight {
			unsynced, err = 0, e.keeper.syncStore(ctx)
		}
		if err != nil {
			p.dispatcher = nil
			return 0, err
		}
		p.weight += uint64(plan.Weight)
	}
	for _, record := range records {
		p.weight += uint64(len(record.Data))
	}
	return p.weight, nil
}

func (p *partition) store(ctx context.Context, plan *dispatch.Plan) error {
	if len(plan.Additions) == 0 {
		return nil
	}
	e, reported := p.engine, false
	err := e.retry(ctx, theStore, func() error {
		err := e.config.Seams.Store.Append(ctx, p.index, e.stampTime(), plan.Additions)
		if err != nil {
			plan.Reset()
		}
		if errors.Is(err, storage.ErrCorrupt) && !reported {
			reported = p.reportDamage(ctx, plan)
		}
		return err
	})
	if err == nil {
		plan.Confirm(func(d *dispatch.Destination, count int) { e.emitDrop(d.Name, control.BacklogFull, "", count) })
		for i, a := range plan.Additions[len(plan.Additions)-len(plan.Sinks):] {
			e.integrations.Added(plan.Sinks[i], p.index, a.End)
		}
	}
	return err
}

// reportDamage makes the Additions one by one, to tell the operator whose mailbox
// holds up the partition. It reports whether it found any.
func (p *partition) reportDamage(ctx context.Context, plan *dispatch.Plan) (found bool) {
	e := p.engine
	defer plan.Reset()
	for i, owner := range plan.Owners() {
		err := e.config.Seams.Store.Append(ctx, p.index, e.stampTime(), plan.Additions[i:i+1])
		if errors.Is(err, storage.ErrCorrupt) {
			found = true
			e.log.Error("a damaged backlog holds up a partition; delete the session, group or sink that owns it", "owner", owner, "partition", p.index, "error", err)
		} else if err != nil {
			break
		} else if dropped := plan.Additions[i].Dropped; dropped > 0 {
			e.emitDrop(owner, control.BacklogFull, "", dropped)
		}
	}
	return found
}

// forward takes a Plan's deliveries to their readers, wherever those are.
func (e *Engine) forward(ctx context.Context, partition int, plan *dispatch.Plan) error {
	if e.cluster != nil {
		return e.cluster.forward(ctx, partition, plan)
	}
	return e.partitions[partition].handOver(ctx, plan.Deliveries)
}

// handOver posts each shard its part of deliveries.
func (p *partition) handOver(ctx context.Context, deliveries []dispatch.Delivery) error {
	if len(deliveries) == 0 {
		return nil
	}
	if err := p.handovers.Take(ctx); err != nil {
		return err
	}
	shards := p.engine.shards
	parts := make([][]dispatch.Delivery, len(shards))
	var left atomic.Int32
	for _, d := range deliveries {
		part := &parts[d.To.Shard]
		if *part == nil {
			*part = make([]dispatch.Delivery, 0, len(deliveries)/len(shards)+1)
			left.Add(1)
		}
		*part = append(*part, d)
	}
	for i, part := range parts {
		if s := shards[i]; part != nil {
			s.loop.Post(func() {
				s.deliver(part)
				if left.Add(-1) == 0 {
					p.handovers.Give()
				}
			})
		}
	}
	return nil
}

func (s *shard) deliver(deliveries []dispatch.Delivery) {
	for i := range deliveries {
		if d := &deliveries[i]; d.To.Shared {
			s.groups.Deliver(d)
		} else {
			s.hub.Deliver(d)
		}
	}
}

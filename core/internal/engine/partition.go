package engine

import (
	"slices"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

// maxDispatchLag is how many logged bytes may await dispatch before publishers wait.
const maxDispatchLag = 64 << 20

// partition is one partition of the message log, with the goroutine that appends
// to it (here) and the one that dispatches it (dispatch.go).
type partition struct {
	engine *Engine
	index  int
	log    storage.Partition

	appends *flow.Queue[appendCall]
	// writer and serial stamp the records.
	writer, serial uint64
	// lagging are the appends that may not be dispatched yet, of lagBytes in all.
	lagging  fifo.Queue[appended]
	lagBytes int
	// appended is an offset beyond every confirmed record.
	appended atomic.Uint64
	// These count the batches that have retained copies.
	retainedAsked  atomic.Uint64
	retainedStored flow.Watermark

	// dispatched is the offset up to which the shards have been posted all. For a
	// partition that another node leads, it is that of its last checkpoint.
	dispatched flow.Watermark
	// handovers has a slot for each part of a Plan that the shards have yet to take.
	handovers flow.Lock
	matcher   *dispatch.Matcher
	lag       lag

	// stepping is held while the dispatcher is between two consistent states.
	stepping flow.Lock
	// dispatcher is nil before this node leads the partition, and if it was left
	// between those states.
	dispatcher *dispatch.Dispatcher
	// weight adds up what the Store has been given to hold in memory. takenWeight is
	// how much of that a checkpoint has begun on, and savedWeight has covered.
	weight      uint64
	takenWeight atomic.Uint64
	savedWeight flow.Watermark
	// postponedAt is the weight at which a checkpoint was last put off.
	postponedAt uint64
	savedOffset atomic.Uint64
}

type appended struct {
	end   uint64
	bytes int
}

func newPartition(e *Engine, index int, log storage.Partition) *partition {
	return &partition{
		engine: e, index: index, log: log, appends: flow.NewQueue[appendCall](), writer: e.newIDSource().Uint64(),
		handovers: make(flow.Lock, maxHandovers), stepping: flow.NewLock(),
	}
}

type appendCall struct {
	from  *shard
	batch *session.Batch
	done  func(end uint64)
}

type confirmation struct {
	done func(end uint64)
	end  uint64
}

// Append implements session.Host.
func (s *shard) Append(partition int, batch *session.Batch, done func(end uint64)) {
	p := s.engine.partitions[partition]
	if len(batch.Retained) > 0 {
		p.retainedAsked.Add(1)
	}
	s.unanswered++
	p.appends.Push(appendCall{s, batch, done})
}

// append is the durability path. Retained copies are stored first, so whoever
// subscribes after a message was logged finds its copy. Then come the records,
// with one sync. Only then may anything be acknowledged.
func (p *partition) append(calls []appendCall) error {
	var (
		e            = p.engine
		records      [][]byte
		retained     []storage.Change
		receipts     []storage.Change
		withRetained uint64
		size         int
	)
	for _, c := range calls {
		for _, record := range c.batch.Records {
			p.serial++
			message.Stamp(record, p.writer, p.serial)
			size += len(record)
		}
		records = append(records, c.batch.Records...)
		retained = append(retained, c.batch.Retained...)
		receipts = append(receipts, c.batch.Receipts...)
		withRetained += uint64(min(1, len(c.batch.Retained)))
	}
	if size > 0 {
		if err := p.awaitDispatch(); err != nil {
			return err
		}
	}
	if err := e.storeRetained(retained); err != nil {
		return err
	}
	if err := e.writeTable(e.ctx, receipts); err != nil {
		return err
	}
	end := p.appended.Load()
	if len(records) > 0 {
		err := e.retry(e.ctx, theLog, func() (err error) {
			end, err = p.log.Append(e.ctx, records)
			return err
		})
		if err != nil {
			return err
		}
		p.appended.Store(end)
		p.lagging.Push(appended{end, size})
		p.lagBytes += size
	}
	if withRetained > 0 {
		p.retainedStored.Raise(p.retainedStored.Load() + withRetained)
	}
	for _, c := range calls {
		s, confirmed := c.from, confirmation{c.done, end}
		s.loop.Post(func() { s.confirmations = append(s.confirmations, confirmed) })
	}
	return nil
}

// confirm follows the turn's deliveries, so that those are written before the
// publishers' acknowledgements.
func (s *shard) confirm() {
	for _, c := range s.confirmations {
		s.unanswered--
		c.done(c.end)
	}
	s.confirmations = flow.Emptied(s.confirmations)
}

// dispatchDue reports whether a lone node has logged more than it has dispatched.
func (e *Engine) dispatchDue() bool {
	return e.cluster == nil && slices.ContainsFunc(e.partitions, func(p *partition) bool { return p.appended.Load() > p.dispatched.Load() })
}

// awaitDispatch waits while dispatch is too far behind this node's appends.
func (p *partition) awaitDispatch() error {
	for p.lagging.Len() > 0 {
		oldest := p.lagging.At(0)
		if p.lagBytes <= maxDispatchLag && oldest.end > p.dispatched.Load() {
			break
		}
		if err := p.dispatched.Await(p.engine.ctx, oldest.end); err != nil {
			return err
		}
		p.lagBytes -= p.lagging.Pop().bytes
	}
	return nil
}

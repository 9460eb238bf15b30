package engine

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

// maxDispatchLag is how many logged bytes may await dispatch before publishers wait.
const maxDispatchLag = 32 << 20

// partition is one partition of the message log, with the goroutine that appends
// to it (here) and the one that dispatches it (dispatch.go).
type partition struct {
	engine *Engine
	index  int
	log    storage.Partition

	appends *queue[appendCall]
	// writer and serial stamp the records.
	writer, serial uint64
	appendedBytes  uint64
	// appended is an offset beyond every confirmed record.
	appended atomic.Uint64
	// These count the batches that have retained copies.
	retainedAsked  atomic.Uint64
	retainedStored watermark

	// mu is held while the dispatcher is between two consistent states.
	mu         sync.Mutex
	dispatcher *dispatch.Dispatcher
	// halted says that it was left between them, and must not be saved.
	halted bool
	// handovers has a slot for each Plan that the shards have yet to take.
	handovers chan struct{}
	// dispatched is the offset up to which the shards have been posted all.
	dispatched, dispatchedBytes watermark
	// weight adds up what the Store has been given to hold in memory, and
	// savedWeight is how much of that a checkpoint has covered.
	weight      uint64
	savedWeight watermark
	savedOffset uint64
}

func newPartition(e *Engine, index int, log storage.Partition, dispatcher *dispatch.Dispatcher) *partition {
	return &partition{
		engine: e, index: index, log: log, appends: newQueue[appendCall](), writer: rand.Uint64(),
		dispatcher: dispatcher, handovers: make(chan struct{}, maxHandovers), savedOffset: dispatcher.Next(),
	}
}

type appendCall struct {
	from  *shard
	batch *session.Batch
	done  func(end uint64)
}

// Append implements session.Host.
func (s *shard) Append(partition int, batch *session.Batch, done func(end uint64)) {
	p := s.engine.partitions[partition]
	if len(batch.Retained) > 0 {
		p.retainedAsked.Add(1)
	}
	s.unanswered++
	p.appends.push(appendCall{s, batch, done})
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
	)
	if err := p.dispatchedBytes.awaitWithin(e.ctx, p.appendedBytes, maxDispatchLag); err != nil {
		return err
	}
	for _, c := range calls {
		for _, record := range c.batch.Records {
			p.serial++
			message.Stamp(record, p.writer, p.serial)
			p.appendedBytes += uint64(len(record))
		}
		records = append(records, c.batch.Records...)
		retained = append(retained, c.batch.Retained...)
		receipts = append(receipts, c.batch.Receipts...)
		withRetained += uint64(min(1, len(c.batch.Retained)))
	}
	for _, changes := range [][]storage.Change{retained, receipts} {
		if err := e.writeTable(e.ctx, changes); err != nil {
			return err
		}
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
	}
	if withRetained > 0 {
		p.retainedStored.raise(p.retainedStored.Load() + withRetained)
	}
	for _, c := range calls {
		c.from.loop.Post(func() {
			c.from.unanswered--
			c.done(end)
		})
	}
	return nil
}

package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

const (
	// batchBytes bounds a batch of more than one record.
	batchBytes = 1 << 20
	// recordOverhead and batchOverhead are more than the wire format adds.
	recordOverhead = 32
	batchOverhead  = 4 << 10
)

// producer is a partition's queue of writes. It has one batch in flight, and
// stays with that one, whoever gives up, until it knows what became of it.
type producer struct {
	mu      sync.Mutex
	queue   []*write
	running bool
	// settled is when a batch was last done with, and trouble is why the next is not.
	settled time.Time
	trouble error

	numbering
}

// write is one caller's records for one partition.
type write struct {
	partition *partition
	// records are those that have yet to join a batch.
	records []sarama.Record
	// batch is the last one that took some.
	batch *batch
	bytes int

	done chan struct{}
	end  int64
	err  error
}

type batch struct {
	records []*sarama.Record
	bytes   int
	writes  []*write
	// done is closed once the batch has landed or never will.
	done chan struct{}
}

func sizeOf(record *sarama.Record) int { return len(record.Key) + len(record.Value) + recordOverhead }

// submit queues records, of which there is at least one.
func (p *partition) submit(records []sarama.Record) *write {
	w := &write{partition: p, records: records, done: make(chan struct{})}
	for i := range records {
		w.bytes += sizeOf(&records[i])
	}
	q := &p.producer
	q.mu.Lock()
	defer q.mu.Unlock()
	q.queue = append(q.queue, w)
	if !q.running {
		q.running = true
		go p.drain()
	}
	return w
}

func (p *partition) drain() {
	for b := p.producer.next(); b != nil; b = p.producer.next() {
		end, err := p.deliver(b)
		p.producer.settle(b, end, err)
	}
}

func (q *producer) next() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running = len(q.queue) > 0; !q.running {
		return nil
	}
	b := &batch{done: make(chan struct{}), records: make([]*sarama.Record, 0, len(q.queue[0].records))}
	for len(q.queue) > 0 && b.take(q.queue[0]) {
		q.queue[0], q.queue = nil, q.queue[1:]
	}
	return b
}

// take moves as many records as fit into the batch, and reports if that was all.
func (b *batch) take(w *write) bool {
	for ; len(w.records) > 0; w.records = w.records[1:] {
		record := &w.records[0]
		if b.bytes > 0 && b.bytes+sizeOf(record) > batchBytes {
			return false
		}
		if w.batch != b {
			w.batch, b.writes = b, append(b.writes, w)
		}
		record.OffsetDelta = int64(len(b.records))
		b.records, b.bytes = append(b.records, record), b.bytes+sizeOf(record)
	}
	return true
}

func (q *producer) settle(b *batch, end int64, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.settled, q.trouble = time.Now(), nil
	for _, w := range b.writes {
		if len(w.records) > 0 {
			if err == nil {
				continue
			}
			q.remove(w) // the rest would follow a gap
		}
		w.end, w.err = end, err
		close(w.done)
	}
	close(b.done)
}

func (q *producer) remove(w *write) {
	q.queue = slices.DeleteFunc(q.queue, func(queued *write) bool { return queued == w })
}

func (q *producer) report(trouble error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.trouble = trouble
}

func (q *producer) progress() (settled time.Time, trouble error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.settled, cmp.Or(q.trouble, errNoAnswer)
}

// wait returns the offset beyond the write. It gives up once the partition has
// stood still for a while, and then the write must be withdrawn.
func (w *write) wait(ctx context.Context) (int64, error) {
	limit := w.partition.topic.s.options.patience + transferTime(min(w.bytes, w.partition.topic.s.options.MaxRecordBytes))
	for left := limit; ; {
		select {
		case <-w.done:
			return w.end, w.err
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-time.After(left):
		}
		settled, trouble := w.partition.producer.progress()
		if left = time.Until(settled.Add(limit)); left <= 0 {
			return 0, fmt.Errorf("a write was not confirmed: %w", trouble)
		}
	}
}

// withdraw keeps back what has not been sent, and returns the batch, if any,
// that may yet land.
func (w *write) withdraw() *batch {
	q := &w.partition.producer
	q.mu.Lock()
	defer q.mu.Unlock()
	q.remove(w)
	return w.batch
}

// append writes records to the partition and waits for them.
func (p *partition) append(ctx context.Context, records []sarama.Record) (int64, error) {
	w := p.submit(records)
	end, err := w.wait(ctx)
	if err != nil {
		w.withdraw()
	}
	return end, inTopic(p.topic.name, err)
}

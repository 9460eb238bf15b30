package kafka

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
)

// requestBytes bounds a request of more than one batch.
const requestBytes = batchBytes

// numbering is what lets Kafka know a repeat of a batch. Only the goroutine that
// drains the partition's queue uses it.
type numbering struct {
	// begun is false if the next batch has to begin a new epoch, at sequence 0.
	// Kafka then refuses whatever is still on its way from before.
	begun    bool
	epoch    int16
	sequence int32
	// vouchedTo is the leader under which this writer last proved unfenced.
	vouchedTo *leader
}

// epochs hands out producer epochs. Each is higher than any before it for a
// partition of that name, even one of a deleted topic: Kafka would take the same
// epoch and sequence for a repeat, and drop the batch. Names share counters.
type epochs [4096]atomic.Int32

func (e *epochs) next(p *partition) int32 {
	return e[(crc32.ChecksumIEEE([]byte(p.topic.name))+uint32(p.index))%uint32(len(e))].Add(1) - 1
}

// deliver sends a batch until it has landed or never will.
func (p *partition) deliver(b *batch) (end int64, err error) {
	s, n := p.topic.s, &p.producer.numbering
	for sent, pauses := false, (backoff{}); ; {
		var l *leader
		if l, err = p.prepare(); err == nil {
			var refused bool
			end, refused, err = p.send(s.ctx, l, b, s.producerID, n.epoch, n.sequence)
			switch {
			case err == nil:
				n.sequence = int32((int64(n.sequence) + int64(len(b.records))) & math.MaxInt32)
				p.saw(end)
				return end, nil
			case errors.Is(err, sarama.ErrInvalidProducerEpoch) && p.topic.retired.Load():
				return 0, errRemoved // its successor has a higher epoch
			case errors.Is(err, sarama.ErrInvalidProducerEpoch), errors.Is(err, sarama.ErrProducerFenced):
				return 0, s.halt(storage.ErrFenced)
			case errors.Is(err, sarama.ErrOutOfOrderSequenceNumber), errors.Is(err, sarama.ErrUnknownProducerID):
				// Kafka has expired or lost what it knew of this producer.
				s.log.Debug("beginning a new Kafka producer epoch", "topic", p.topic.name, "partition", p.index, "reason", err.Error())
				n.begun = false
			case refused && !passing(err):
				n.begun = n.begun && !sent
				return 0, err
			}
			sent = true
		} else if errors.Is(err, storage.ErrFenced) || errors.Is(err, errRemoved) && !p.topic.compacted {
			n.begun = n.begun && !sent
			return 0, err
		}
		p.producer.report(err)
		if !pauses.wait(s.ctx) {
			return 0, errClosed
		}
	}
}

// prepare returns the leader once a batch may be sent to it.
func (p *partition) prepare() (*leader, error) {
	s, n := p.topic.s, &p.producer.numbering
	if err := s.writable(); err != nil {
		return nil, err
	}
	l, err := p.locate(s.ctx)
	if err != nil {
		return nil, err
	}
	if !p.topic.compacted && n.vouchedTo != l {
		if err := s.vouch(s.ctx); err != nil {
			return nil, err
		}
		n.vouchedTo = l
	}
	if !n.begun {
		epoch := s.epochs.next(p)
		if epoch >= fenceEpoch {
			return nil, s.halt(fmt.Errorf("the Kafka producer has run out of epochs: %w", storage.ErrFenced))
		}
		n.begun, n.epoch, n.sequence = true, int16(epoch), 0
	}
	return l, nil
}

// parcel is a batch on its way to a partition.
type parcel struct {
	to    *partition
	batch *sarama.RecordBatch
	bytes int
}

// send makes one attempt, and reports if an error is the partition's own answer.
func (p *partition) send(ctx context.Context, l *leader, b *batch, producerID int64, epoch int16, sequence int32) (end int64, refused bool, err error) {
	now := time.Now()
	route := &l.broker.bulk
	if p.topic.prompt {
		route = &l.broker.prompt
	}
	answer, err := route.Join(parcel{p, &sarama.RecordBatch{
		Version: 2, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: producerID, ProducerEpoch: epoch, FirstSequence: sequence,
		Records: b.records, LastOffsetDelta: int32(len(b.records) - 1),
	}, b.bytes + len(p.topic.name) + 4*recordOverhead}).Wait(ctx)
	if err != nil {
		return 0, false, p.outcome(err)
	}
	block := answer.GetBlock(p.topic.name, p.index)
	if block == nil {
		return 0, false, p.outcome(sarama.ErrIncompleteResponse)
	}
	return block.Offset + int64(len(b.records)), true, p.outcome(refusal(block.Err, block.ErrorMessage))
}

func (p parcel) share() (*partition, int) { return p.to, p.bytes }

func parcelFits(others []parcel, next parcel) bool { return fits(others, next, requestBytes) }

func (b *broker) produce(parcels []parcel, mustVouch bool) (*sarama.ProduceResponse, error) {
	// Kafka's own timeout comes first, which spares the connection.
	request := &sarama.ProduceRequest{Version: 8, RequiredAcks: sarama.WaitForAll}
	limit := b.cluster.s.options.patience
	for _, parcel := range parcels {
		request.AddBatch(parcel.to.topic.name, parcel.to.index, parcel.batch)
		limit += transferTime(parcel.bytes)
	}
	request.Timeout = int32((limit - time.Second).Milliseconds())
	s := b.cluster.s
	ctx, cancel := context.WithTimeoutCause(s.ctx, limit, errNoAnswer)
	defer cancel()
	return call(ctx, b, func(c *conn) (*sarama.ProduceResponse, error) {
		if mustVouch && !c.vouched {
			if err := s.vouch(ctx); err != nil {
				return nil, err
			}
			c.vouched = true
		}
		return c.Produce(request)
	})
}

package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/integrations/internal/envelope"
	"github.com/weirmq/weir/integrations/internal/relay"
)

const (
	// batchBytes is below Kafka's default max.message.bytes.
	batchBytes   = 900 << 10
	requestBytes = 4 << 20
	// mostAttempts are made with one sequence number, by which Kafka drops repeats.
	mostAttempts = 6
	retryPause   = 100 * time.Millisecond
	replicaTime  = 10 * time.Second
	// mostSequences bounds what a producer remembers under one ID.
	mostSequences = 100_000
)

// producer is an idempotent producer that serves one call of Deliver at a time.
// A partition has one batch under way, and gets no other until that one has
// landed. Sarama's own producer goes on after an error, and so leaves a gap.
type producer struct {
	*outbound
	cluster *cluster

	layouts map[string]layout
	// missing are the topics that Kafka has had its time to create.
	missing map[string]bool
	learned time.Time

	id    int64
	epoch int16
	// sequences is nil while the producer needs a new ID.
	sequences map[place]int32
}

// lane is the entries that have yet to land in one partition.
type lane struct {
	place
	entries []*entry
	// most is how many the next batch may have.
	most int
	// batch is the first entries, from when they are sent until that is settled.
	batch *sarama.RecordBatch
	bytes int
	// err is the outcome of the last attempt, if sent says that one was made.
	err      error
	sent     bool
	failures int
}

func (p *producer) deliver(ctx context.Context, b *relay.Batch) {
	lanes, err := p.route(ctx, b)
	if err != nil {
		// A connection may only have been idle for too long.
		if lanes, err = p.route(ctx, b); err != nil {
			b.Fail(err, 0)
			return
		}
	}
	all := slices.Clone(lanes)
	for len(lanes) > 0 && err == nil {
		if err = p.identify(ctx); err != nil {
			break
		}
		p.send(ctx, b, lanes)
		failed := slices.DeleteFunc(slices.Clone(lanes), func(l *lane) bool { return p.settle(b, l) })
		lanes = slices.DeleteFunc(lanes, func(l *lane) bool {
			return len(l.entries) == 0 || l.failures == mostAttempts || l.batch == nil && b.Late()
		})
		if len(failed) > 0 && len(lanes) > 0 {
			if err = relay.Sleep(ctx, retryPause<<(failed[0].failures-1)); err == nil {
				_ = p.relearn(ctx, failed) // the lanes fail for want of a leader
			}
		}
	}
	for _, l := range all {
		if l.batch != nil {
			// It may yet land, so its sequence number cannot go to other records.
			p.sequences = nil
			delete(p.layouts, l.topic)
			b.Fail(fmt.Errorf("partition %d of %s: %w", l.partition, l.topic, cmp.Or(l.err, err)), 0)
		}
	}
	if err != nil {
		b.Fail(err, 0)
	}
	if len(p.sequences) > mostSequences {
		p.sequences = nil
	}
}

func (p *producer) identify(ctx context.Context) (err error) {
	for attempt := 0; p.sequences == nil; attempt++ {
		var answer *sarama.InitProducerIDResponse
		if err = p.cluster.askAny(ctx, func(b *sarama.Broker) (err error) {
			answer, err = b.InitProducerID(&sarama.InitProducerIDRequest{Version: 1, TransactionTimeout: time.Minute})
			return err
		}); err != nil {
			return err
		}
		// A broker that has just started has yet to fetch the IDs that it hands out.
		if answer.Err == sarama.ErrNoError {
			p.id, p.epoch, p.sequences = answer.ProducerID, answer.ProducerEpoch, map[place]int32{}
		} else if answer.Err != sarama.ErrOffsetsLoadInProgress || attempt == mostAttempts || relay.Sleep(ctx, retryPause<<attempt) != nil {
			return fmt.Errorf("asking Kafka to write idempotently: %w", answer.Err)
		}
	}
	return nil
}

// send makes one request of each leader.
func (p *producer) send(ctx context.Context, b *relay.Batch, lanes []*lane) {
	byLeader, bytes := map[string][]*lane{}, map[string]int{}
	for _, l := range lanes {
		leader := p.leader(l.place)
		if l.sent = bytes[leader] == 0 || bytes[leader]+l.entries[0].bytes < requestBytes; l.sent {
			p.pack(b, l)
			byLeader[leader], bytes[leader] = append(byLeader[leader], l), bytes[leader]+l.bytes
		}
	}
	var asking sync.WaitGroup
	for leader, led := range byLeader {
		asking.Go(func() { p.produce(ctx, leader, led) })
	}
	asking.Wait()
}

// pack makes the lane's batch, unless it is to be sent again.
func (p *producer) pack(b *relay.Batch, l *lane) {
	if l.batch == nil {
		first := envelope.Time(b.Items[l.entries[0].item])
		l.batch, l.bytes = &sarama.RecordBatch{
			Version: 2, Codec: p.codec, CompressionLevel: sarama.CompressionLevelDefault, FirstTimestamp: first, MaxTimestamp: first,
		}, 0
		for i, e := range l.entries[:min(l.most, len(l.entries))] {
			if i > 0 && l.bytes+e.bytes > batchBytes {
				break
			}
			when := envelope.Time(b.Items[e.item])
			if when.After(l.batch.MaxTimestamp) {
				l.batch.MaxTimestamp = when
			}
			// A record remembers its length, which these deltas change.
			record := e.Record
			record.OffsetDelta, record.TimestampDelta = int64(i), when.Sub(first)
			l.batch.Records, l.batch.LastOffsetDelta, l.bytes = append(l.batch.Records, &record), int32(i), l.bytes+e.bytes
		}
	}
	l.batch.ProducerID, l.batch.ProducerEpoch, l.batch.FirstSequence = p.id, p.epoch, p.sequences[l.place]
}

func (p *producer) produce(ctx context.Context, leader string, lanes []*lane) {
	request := &sarama.ProduceRequest{Version: 8, RequiredAcks: sarama.WaitForAll, Timeout: int32(replicaTime.Milliseconds())}
	for _, l := range lanes {
		request.AddBatch(l.topic, l.partition, l.batch)
	}
	var answer *sarama.ProduceResponse
	err := p.cluster.ask(ctx, leader, func(b *sarama.Broker) (err error) {
		answer, err = b.Produce(request)
		return err
	})
	for _, l := range lanes {
		switch {
		case errors.Is(err, errNoLeader):
			l.err = cmp.Or(l.err, err) // what went before says more
		case err != nil:
			l.err = err
		default:
			l.err = outcome(answer.GetBlock(l.topic, l.partition))
		}
	}
}

func outcome(block *sarama.ProduceResponseBlock) error {
	switch {
	case block == nil:
		return sarama.ErrIncompleteResponse
	case block.Err == sarama.ErrNoError || block.Err == sarama.ErrDuplicateSequenceNumber:
		return nil
	case block.ErrorMessage != nil && *block.ErrorMessage != "":
		return fmt.Errorf("%w (%.300q)", block.Err, *block.ErrorMessage)
	}
	return block.Err
}

var (
	// objections are to a record itself.
	objections = []sarama.KError{sarama.ErrMessageSizeTooLarge, sarama.ErrMessageSetSizeTooLarge, sarama.ErrInvalidRecord, sarama.ErrInvalidTimestamp}
	// forgotten say that Kafka no longer knows the producer's ID.
	forgotten = []sarama.KError{sarama.ErrUnknownProducerID, sarama.ErrOutOfOrderSequenceNumber, sarama.ErrInvalidProducerEpoch, sarama.ErrInvalidProducerIDMapping}
)

// settle takes the outcome of an attempt, and reports false if it must be repeated.
func (p *producer) settle(b *relay.Batch, l *lane) bool {
	if !l.sent {
		return true
	}
	count := len(l.batch.Records)
	switch code, _ := errors.AsType[sarama.KError](l.err); {
	case l.err == nil:
		for _, e := range l.entries[:count] {
			b.Done(e.item)
		}
		if p.sequences != nil {
			p.sequences[l.place] = int32((int64(p.sequences[l.place]) + int64(count)) & math.MaxInt32)
		}
		l.entries, l.most = l.entries[count:], max(l.most, 2*count)
	case slices.Contains(objections, code) && count > 1:
		l.most = count / 2 // which finds the record, or a size that the topic takes
	case slices.Contains(objections, code), p.namedBadly(l.err):
		for _, e := range l.entries[:count] {
			b.Reject(e.item, fmt.Errorf("the Kafka topic %s: %w", l.topic, l.err))
		}
		l.entries = l.entries[count:]
	default:
		if slices.Contains(forgotten, code) {
			p.sequences = nil
		}
		l.failures++
		return false
	}
	if l.err != nil && l.failures > 0 {
		// An earlier attempt may have landed, and Kafka would take the next batch for its repeat.
		p.sequences = nil
	}
	l.batch, l.err, l.failures = nil, nil, 0
	return true
}

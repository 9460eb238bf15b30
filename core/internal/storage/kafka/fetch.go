package kafka

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// pollTime is how long Kafka holds a fetch that finds nothing.
	pollTime = 5 * time.Second
	// This is the last version that only the leader answers.
	fetchVersion = 10
	// damageStride bounds how far one read searches for the end of damage.
	damageStride = 256
)

var (
	errUnreadable = fmt.Errorf("a batch cannot be decoded: %w", storage.ErrCorrupt)
	errBeyondEnd  = errors.New("it was created again, or Kafka has lost records")
)

// page is what one fetch brought.
type page struct {
	// records have their offset in OffsetDelta. Markers are among them.
	records []*sarama.Record
	// next is the offset to fetch next, and end is the high watermark.
	next, end int64
	// damaged means that the offsets up to next cannot be read.
	damaged bool
}

// read waits a while for records at or after from, and may return none. It
// fails with a *storage.LostError if they were trimmed.
func (p *partition) read(ctx context.Context, from int64, maxBytes int) (page, error) {
	got, err := p.fetch(ctx, from, maxBytes, pollTime)
	switch {
	case errors.Is(err, errUnreadable):
		return p.readPastDamage(ctx, from)
	case errors.Is(err, sarama.ErrOffsetOutOfRange):
		return page{next: from}, p.outOfRange(ctx, from)
	}
	return got, err
}

// readPastDamage fetches one batch at a time, since sarama gives up on a whole
// answer for one bad batch, and does not say how many offsets that has.
func (p *partition) readPastDamage(ctx context.Context, from int64) (page, error) {
	for range 2 { // the network may be to blame
		if got, err := p.fetch(ctx, from, 1, 0); !errors.Is(err, errUnreadable) {
			return got, err
		}
	}
	next := from + 1
	for ; next < from+damageStride; next++ {
		if _, err := p.fetch(ctx, next, 1, 0); err == nil {
			break
		} else if !errors.Is(err, errUnreadable) {
			return page{}, err
		}
	}
	return page{next: next, end: max(next, p.seen.Load()), damaged: true}, nil
}

// outOfRange explains why an offset could not be fetched, unless it now can.
func (p *partition) outOfRange(ctx context.Context, from int64) error {
	start, err := p.start(ctx)
	if err != nil {
		return err
	}
	if from < start {
		return p.lost(from, start)
	}
	ends, err := p.topic.s.ends(ctx, p)
	if err == nil && from > ends[0] {
		return fmt.Errorf("partition %d ends at offset %d, before %d: %w", p.index, ends[0], from, errBeyondEnd)
	}
	return err
}

func (p *partition) lost(from, next int64) error {
	return &storage.LostError{From: uint64(from), Next: uint64(next), Where: fmt.Sprintf("Kafka topic %q, partition %d", p.topic.name, p.index)}
}

func (p *partition) fetch(ctx context.Context, from int64, maxBytes int, wait time.Duration) (got page, err error) {
	s := p.topic.s
	maxBytes = min(max(maxBytes, 1), mostFetched)
	err = s.retry(ctx, s.fetchLimit(wait, maxBytes), func(ctx context.Context) error {
		l, err := p.locate(ctx)
		if err != nil {
			return err
		}
		got, err = wish{p, l, from, maxBytes}.ask(ctx, wait)
		wait = 0 // a second attempt has no time for it
		if errors.Is(err, context.Canceled) {
			return err
		}
		return p.outcome(err)
	})
	return got, err
}

func (p *partition) pageIn(answer *sarama.FetchResponse, from int64) (page, error) {
	block := answer.GetBlock(p.topic.name, p.index)
	switch {
	case answer.ErrorCode != 0:
		return page{}, sarama.KError(answer.ErrorCode)
	case block == nil && answer.ThrottleTime > 0:
		return page{}, fmt.Errorf("a quota holds back reads: %w", sarama.ErrThrottlingQuotaExceeded)
	case block == nil:
		return page{}, sarama.ErrIncompleteResponse
	case block.Err == sarama.ErrInvalidMessage:
		return page{}, errUnreadable
	case block.Err != sarama.ErrNoError:
		return page{}, block.Err
	}
	got := page{next: from, end: block.HighWaterMarkOffset}
	p.saw(got.end)
	for _, set := range block.RecordsSet {
		batch := set.RecordBatch
		if batch == nil || batch.PartialTrailingRecord {
			// Kafka sends the first batch whole, so only empty ones can be before this.
			if got.next == from && (batch == nil || batch.FirstOffset <= from) {
				return page{}, errUnreadable
			}
			if batch != nil {
				got.next = batch.FirstOffset
			}
			return got, nil
		}
		for _, record := range batch.Records {
			if record.OffsetDelta += batch.FirstOffset; record.OffsetDelta >= from && !batch.Control {
				got.records = append(got.records, record)
			}
		}
		got.next = max(got.next, batch.LastOffset()+1)
	}
	if len(block.RecordsSet) == 0 && p.topic.compacted && answer.ThrottleTime == 0 {
		got.next = max(from, pastEmptyBatches(block))
	}
	return got, nil
}

// pastEmptyBatches returns where to go on after an answer without records.
// Compaction leaves each producer's last batch behind, empty. Sarama drops those
// and keeps their end to itself, and without it a reader would stay there for ever.
func pastEmptyBatches(block *sarama.FetchResponseBlock) int64 {
	next := reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset")
	if next.IsNil() { // not even an empty batch is left before the end
		return block.HighWaterMarkOffset
	}
	return next.Elem().Int()
}

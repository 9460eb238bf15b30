package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
)

// Append implements storage.Partition.
func (p *partition) Append(ctx context.Context, records [][]byte) (uint64, error) {
	if len(records) == 0 {
		return 0, inTopic(p.topic.name, errors.New("there is no record to append"))
	}
	batch := make([]sarama.Record, len(records))
	for i, data := range records {
		if most := p.topic.s.options.MaxRecordBytes; len(data) == 0 || len(data) > most {
			return 0, inTopic(p.topic.name, fmt.Errorf("a record has 1 to %d bytes, not %d", most, len(data)))
		}
		batch[i].Value = data
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	end, err := p.append(ctx, batch)
	if err != nil {
		return 0, err
	}
	return uint64(end), nil
}

// Read implements storage.Partition. It fails if Kafka stays away, or if from is
// beyond the end.
func (p *partition) Read(ctx context.Context, from uint64, maxBytes int) ([]storage.Record, uint64, error) {
	start := int64(min(from, math.MaxInt64))
	got := page{next: start}
	for got.next == start {
		var err error
		if got, err = p.read(ctx, start, maxBytes); errors.Is(err, storage.ErrCorrupt) {
			return nil, from, err
		} else if err != nil {
			return nil, from, inTopic(p.topic.name, err)
		}
	}
	if got.damaged {
		return nil, from, p.lost(start, got.next)
	}
	records, size := make([]storage.Record, 0, len(got.records)), 0
	for _, record := range got.records {
		if size > 0 && size >= maxBytes {
			return records, uint64(record.OffsetDelta), nil
		}
		if len(record.Value) > 0 {
			records = append(records, storage.Record{Offset: uint64(record.OffsetDelta), Data: record.Value})
			size += len(record.Value)
		}
	}
	return records, uint64(got.next), nil
}

// Trim implements storage.Partition. The records go within trimInterval.
func (p *partition) Trim(ctx context.Context, before uint64) error {
	if before > uint64(p.seen.Load()) { // Kafka refuses to trim beyond the end
		end, err := p.End(ctx)
		if err != nil {
			return err
		}
		before = min(before, end)
	}
	p.topic.s.trimmer.allow(p, int64(before))
	return nil
}

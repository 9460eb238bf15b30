package kafka

import (
	"context"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/flow"
)

// From this version on, a new leader that does not yet know how far its
// predecessor got answers OFFSET_NOT_AVAILABLE and not too low an end.
const listOffsetsVersion = 5

// End implements storage.Partition.
func (p *partition) End(ctx context.Context) (uint64, error) {
	ends, err := p.topic.s.ends(ctx, p)
	if err != nil {
		return 0, inTopic(p.topic.name, err)
	}
	return uint64(ends[0]), nil
}

// ends returns the high watermarks of partitions, read after the call began.
func (s *Storage) ends(ctx context.Context, partitions ...*partition) ([]int64, error) {
	ends := make([]int64, len(partitions))
	leaders := make([]*leader, len(partitions))
	trips := make([]*flow.Trip[*partition, *sarama.OffsetResponse], len(partitions))
	return ends, s.retry(ctx, s.options.patience, func(ctx context.Context) (err error) {
		for i, p := range partitions {
			if leaders[i], err = p.locate(ctx); err != nil {
				return err
			}
		}
		for i, p := range partitions {
			trips[i] = leaders[i].broker.offsets.Join(p)
		}
		for i, p := range partitions {
			answer, err := trips[i].Wait(ctx)
			if err == nil {
				ends[i], err = p.offsetIn(answer, leaders[i])
			}
			if err != nil {
				return p.outcome(err)
			}
			p.saw(ends[i])
		}
		return nil
	})
}

func (b *broker) listEnds(partitions []*partition) (*sarama.OffsetResponse, error) {
	ctx, cancel := context.WithTimeoutCause(b.cluster.s.ctx, b.cluster.s.options.patience, errNoAnswer)
	defer cancel()
	return b.listOffsets(ctx, sarama.OffsetNewest, partitions...)
}

func (b *broker) listOffsets(ctx context.Context, which int64, partitions ...*partition) (*sarama.OffsetResponse, error) {
	request := &sarama.OffsetRequest{Version: listOffsetsVersion}
	for _, p := range partitions {
		request.AddBlock(p.topic.name, p.index, which, 1)
	}
	return call(ctx, b, func(c *conn) (*sarama.OffsetResponse, error) { return c.GetAvailableOffsets(request) })
}

// offsetIn takes an end from an answer, unless its sender has been replaced.
func (p *partition) offsetIn(answer *sarama.OffsetResponse, l *leader) (int64, error) {
	block := answer.GetBlock(p.topic.name, p.index)
	switch {
	case block == nil:
		return 0, sarama.ErrIncompleteResponse
	case block.Err != sarama.ErrNoError:
		return 0, block.Err
	case block.Offset < 0:
		return 0, sarama.ErrOffsetNotAvailable
	case p.leader.Load() != l:
		return 0, sarama.ErrFencedLeaderEpoch
	}
	return block.Offset, nil
}

// start returns the first offset that has not been trimmed.
func (p *partition) start(ctx context.Context) (start int64, err error) {
	err = p.topic.s.retry(ctx, p.topic.s.options.patience, func(ctx context.Context) error {
		l, err := p.locate(ctx)
		if err != nil {
			return err
		}
		answer, err := l.broker.listOffsets(ctx, sarama.OffsetOldest, p)
		if err == nil {
			start, err = p.offsetIn(answer, l)
		}
		return p.outcome(err)
	})
	return start, err
}

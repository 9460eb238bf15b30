package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/IBM/sarama"
)

// mostFetched bounds what one request asks for.
const mostFetched = 16 * batchBytes

// wish is one partition's part of a fetch.
type wish struct {
	of       *partition
	leader   *leader
	from     int64
	maxBytes int
}

func (w wish) share() (*partition, int) { return w.of, w.maxBytes }

func wishFits(others []wish, next wish) bool { return fits(others, next, mostFetched) }

// ask makes one attempt at a page.
//
// A request costs Kafka as much as hundreds of messages do, so the readers of a
// log's partitions who come at the same moment share one. They are then answered
// together, and so go on to share their other requests too.
func (w wish) ask(ctx context.Context, wait time.Duration) (page, error) {
	p, b := w.of, w.leader.broker
	if wait == pollTime && !p.topic.compacted && len(p.topic.partitions) > 1 {
		got, err := w.pageOf(b.polls.Join(w).Wait(ctx))
		// Only an answer's first batch may be larger than was asked for, and
		// damage may be another partition's.
		if err == nil && (got.next > w.from || got.end <= w.from) || err != nil && !errors.Is(err, errUnreadable) {
			return got, err
		}
		wait = 0
	}
	known := w.from < p.seen.Load()
	// Logs may be many, but the Table's few followers never wait for a slot.
	if known && !p.topic.compacted {
		select {
		case b.reads <- struct{}{}:
			defer func() { <-b.reads }()
		case <-ctx.Done():
			return page{}, context.Cause(ctx)
		}
	}
	return w.pageOf(b.fetch(ctx, wait, wait > 0 && !known, w))
}

func (w wish) pageOf(answer *sarama.FetchResponse, err error) (page, error) {
	if err != nil {
		return page{}, err
	}
	return w.of.pageIn(answer, w.from)
}

func (b *broker) poll(wishes []wish) (*sarama.FetchResponse, error) {
	s, bytes := b.cluster.s, 0
	for _, w := range wishes {
		bytes += w.maxBytes
	}
	ctx, cancel := context.WithTimeoutCause(s.ctx, s.fetchLimit(pollTime, bytes), errNoAnswer)
	defer cancel()
	return b.fetch(ctx, pollTime, true, wishes...)
}

// fetchLimit is how long a fetch may take.
func (s *Storage) fetchLimit(wait time.Duration, bytes int) time.Duration {
	return wait + s.options.patience + transferTime(max(bytes, s.options.MaxRecordBytes))
}

func (b *broker) fetch(ctx context.Context, wait time.Duration, polling bool, wishes ...wish) (*sarama.FetchResponse, error) {
	request := &sarama.FetchRequest{
		Version: fetchVersion, MaxWaitTime: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: math.MaxInt32, SessionEpoch: -1,
	}
	for _, w := range wishes {
		request.AddBlock(w.of.topic.name, w.of.index, w.from, int32(w.maxBytes), w.leader.epoch)
	}
	return call(ctx, b, func(c *conn) (*sarama.FetchResponse, error) {
		if polling {
			b.markPolling(c)
		}
		answer, err := c.Fetch(request)
		if _, undecodable := errors.AsType[sarama.PacketDecodingError](err); undecodable {
			err = fmt.Errorf("%w: %w", errUnreadable, err)
		}
		return answer, err
	})
}

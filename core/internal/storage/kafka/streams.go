package kafka

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/kafka/streams"
)

// Streams returns the Store for mailboxes of kind Stream, each of which is a log.
// It takes all of progress for itself.
func (s *Storage) Streams(progress storage.Store) storage.Store {
	return streams.New(&streamTopics{s: s}, progress, s.log)
}

// streamTopics implements streams.Topics. Any node may delete or create one of
// them at any time.
type streamTopics struct {
	s *Storage
	// opened counts how many it has had to open.
	opened atomic.Int64
}

// pruneEvery is how many are opened between two looks for those that are gone.
const pruneEvery = 256

// use lends the partition of a log. If that is missing and is not to be created, it does nothing.
func (t *streamTopics) use(ctx context.Context, name string, create bool, use func(*partition) error) error {
	l := &t.s.logs
	full, err := l.topicName(name)
	if err != nil {
		return err
	}
	for again := true; ; again = false {
		l.mu.Lock()
		known := l.open[full]
		l.mu.Unlock()
		if known == nil {
			if known, err = t.open(ctx, name, full, create); known == nil {
				return err
			}
		}
		if err = use(known.partitions[0]); !errors.Is(err, errRemoved) || !again {
			return err
		}
		l.mu.Lock()
		if l.open[full] == known {
			l.retire(full)
		}
		l.mu.Unlock()
	}
}

func (t *streamTopics) open(ctx context.Context, name, full string, create bool) (*topic, error) {
	if t.opened.Add(1)%pruneEvery == 0 {
		t.prune(ctx)
	}
	if create {
		partitions, err := t.s.logs.Open(ctx, name, 1)
		if err != nil {
			return nil, err
		}
		return partitions[0].(*partition).topic, nil
	}
	found, err := t.s.cluster.find(ctx, full)
	if errors.Is(err, errRemoved) {
		// A reader would skip what it is told is not there, so trailing metadata must not decide.
		if exists, err := t.s.cluster.exists(ctx, full); !exists {
			return nil, inTopic(full, err)
		}
		found, err = t.s.cluster.await(ctx, full)
	}
	if err != nil {
		return nil, inTopic(full, err)
	}
	return t.s.logs.adopt(ctx, found)
}

// prune forgets the streams that other nodes have deleted. One that is forgotten
// by mistake is opened again.
func (t *streamTopics) prune(ctx context.Context) {
	names, err := t.s.Logs(ctx)
	if err != nil {
		return
	}
	l := &t.s.logs
	l.mu.Lock()
	defer l.mu.Unlock()
	for full := range l.open {
		name := strings.TrimPrefix(full, t.s.options.Cluster+".")
		if _, exists := slices.BinarySearch(names, name); !exists && strings.HasPrefix(name, streams.TopicPrefix) {
			l.retire(full)
		}
	}
}

func (t *streamTopics) Append(ctx context.Context, name string, records [][]byte) (end uint64, err error) {
	err = t.use(ctx, name, true, func(p *partition) error {
		// A Tag may take a record beyond MaxRecordBytes, into the room that topics have for a key.
		batch := make([]sarama.Record, len(records))
		for i, data := range records {
			batch[i].Value = data
		}
		after, err := p.append(ctx, batch)
		end = uint64(after)
		return err
	})
	return end, err
}

func (t *streamTopics) Fetch(ctx context.Context, name string, from uint64, maxBytes int) (fetched streams.Fetched, err error) {
	fetched.Next = from
	err = t.use(ctx, name, false, func(p *partition) error {
		start := int64(from)
		got, err := p.fetch(ctx, start, maxBytes, 0)
		switch {
		case errors.Is(err, errUnreadable):
			got, err = p.readPastDamage(ctx, start)
		case errors.Is(err, sarama.ErrOffsetOutOfRange):
			got, err = page{next: start}, p.outOfRange(ctx, start)
		}
		switch {
		case errors.Is(err, errBeyondEnd):
			return nil
		case err != nil:
			return inTopic(p.topic.name, err)
		case got.damaged:
			return p.lost(start, got.next)
		}
		fetched.Next, fetched.End = uint64(got.next), uint64(got.end)
		for _, record := range got.records {
			if len(record.Value) > 0 {
				fetched.Records = append(fetched.Records, storage.Record{Offset: uint64(record.OffsetDelta), Data: record.Value})
			}
		}
		return nil
	})
	return fetched, err
}

func (t *streamTopics) End(ctx context.Context, name string) (end uint64, err error) {
	err = t.use(ctx, name, false, func(p *partition) (err error) {
		end, err = p.End(ctx)
		return err
	})
	return end, err
}

func (t *streamTopics) Trim(ctx context.Context, name string, before uint64) error {
	return t.use(ctx, name, false, func(p *partition) error { return p.Trim(ctx, before) })
}

func (t *streamTopics) Remove(ctx context.Context, name string) error {
	return t.s.logs.Remove(ctx, name)
}

func (t *streamTopics) Names(ctx context.Context) ([]string, error) { return t.s.Logs(ctx) }

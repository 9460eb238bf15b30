package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"github.com/weirmq/weir/core/internal/storage"
)

// A partition refuses a batch whose epoch is below the highest that it has seen
// for the producer ID, so a marker under the victim's ID with the highest epoch
// of all is a fence. It lasts for the brokers' producer.id.expiration.ms, a day
// by default: a node that sleeps for longer can write again.
//
// Compaction keeps that knowledge, but trimming does not: a broker that restarts,
// or a new replica, rebuilds it from the records that are left. So the first
// fence goes on the meta topic, which is never trimmed, and a writer vouches for
// itself there before it appends to a log on a new connection or to a new leader.
const fenceEpoch = math.MaxInt16

// marker returns a record that readers pass over. It is a tombstone for a key
// that the Table cannot have, so it is compacted away.
func marker() sarama.Record { return sarama.Record{Key: []byte{}} }

// Writer implements storage.Shared. Producer IDs start at 0.
func (s *Storage) Writer() uint64 { return uint64(s.producerID) + 1 }

// Fence implements storage.Shared. A writer that is fenced cannot fence others.
func (s *Storage) Fence(ctx context.Context, writer uint64, logs ...string) error {
	if writer == 0 || writer > math.MaxInt64 {
		return fmt.Errorf("%d is no Kafka writer", writer)
	}
	victim := int64(writer - 1)
	if victim != s.producerID {
		if err := s.vouch(ctx); err != nil {
			return err
		}
	}
	if err := s.table.anchor().mark(ctx, victim, fenceEpoch); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, space := range s.table.spaces[metaSpace+1:] {
		for _, p := range space.topic.partitions {
			group.Go(func() error { return p.mark(ctx, victim, fenceEpoch) })
		}
	}
	for _, name := range logs {
		group.Go(func() error { return s.fenceLog(ctx, victim, name) })
	}
	return group.Wait()
}

// fenceLog passes over a log that does not exist: the victim would have to vouch
// for itself before it wrote to one that is created later.
func (s *Storage) fenceLog(ctx context.Context, victim int64, log string) error {
	name, err := s.logs.topicName(log)
	if err != nil {
		return err
	}
	found, err := s.cluster.find(ctx, name)
	if errors.Is(err, errRemoved) {
		var exists bool
		if exists, err = s.cluster.exists(ctx, name); exists {
			found, err = s.cluster.await(ctx, name)
		} else if err == nil {
			return nil
		}
	}
	if err != nil {
		return inTopic(name, err)
	}
	t, err := s.topicOf(found, len(found.Partitions))
	if err != nil {
		return inTopic(name, err)
	}
	t.prompt = true
	var group errgroup.Group
	for _, p := range t.partitions {
		group.Go(func() error { return p.mark(ctx, victim, fenceEpoch) })
	}
	if err = group.Wait(); errors.Is(err, errRemoved) {
		if exists, unsure := s.cluster.exists(ctx, name); !exists && unsure == nil {
			return nil
		}
	}
	return err
}

// mark writes a marker as the first batch of an epoch. Kafka takes a second one
// for a repeat, and confirms it just the same.
func (p *partition) mark(ctx context.Context, producerID int64, epoch int16) error {
	return inTopic(p.topic.name, p.topic.s.retry(ctx, p.topic.s.options.patience, func(ctx context.Context) error {
		l, err := p.locate(ctx)
		if err == nil {
			_, _, err = p.send(ctx, l, &batch{records: []*sarama.Record{new(marker())}}, producerID, epoch, 0)
		}
		return err
	}))
}

// vouch fails if a Fence of this writer had got anywhere before the call.
func (s *Storage) vouch(ctx context.Context) error {
	_, err := s.table.anchor().append(ctx, []sarama.Record{marker()})
	return err
}

// proveFencing fences a scratch producer, since a server that only speaks
// Kafka's protocol may ignore epochs.
func (s *Storage) proveFencing(ctx context.Context) error {
	scratch, err := s.cluster.newProducerID(ctx)
	if err != nil {
		return err
	}
	if err = s.table.anchor().mark(ctx, scratch, fenceEpoch); err == nil {
		if err = s.table.anchor().mark(ctx, scratch, 0); err == nil {
			err = errors.New("it took a write from a fenced producer")
		} else if errors.Is(err, sarama.ErrInvalidProducerEpoch) || errors.Is(err, sarama.ErrProducerFenced) {
			return nil
		}
	}
	return fmt.Errorf("could not prove that the server at %q fences producers by epoch, as Apache Kafka does and a cluster needs: %w", s.options.Brokers, err)
}

// halt ends this writer for good, and returns the first reason given.
func (s *Storage) halt(reason error) error {
	s.halted.CompareAndSwap(nil, &reason)
	return *s.halted.Load()
}

func (s *Storage) writable() error {
	if reason := s.halted.Load(); reason != nil {
		return *reason
	}
	return context.Cause(s.ctx)
}

var _ storage.Shared = (*Storage)(nil)

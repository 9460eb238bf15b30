package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
)

// topic is one Kafka topic from its creation to its deletion. A later one of
// the same name is another.
type topic struct {
	s          *Storage
	name       string
	id         sarama.Uuid
	partitions []*partition
	compacted  bool
	// prompt topics are written past the queues of the others.
	prompt bool
	opened time.Time
	// retired is set once this node knows that the topic has been deleted.
	retired atomic.Bool
	// updating orders the changes of leaders.
	updating sync.Mutex
}

// partition is one of a topic's. It is a storage.Partition.
type partition struct {
	topic *topic
	index int32
	// leader is replaced only when it changes, and stale says to ask if it has.
	leader atomic.Pointer[leader]
	stale  atomic.Bool
	// seen is the highest end that this node has heard of.
	seen atomic.Int64
	// trimmed is how far this node has had records deleted.
	trimmed  atomic.Int64
	producer producer
}

type leader struct {
	broker *broker
	epoch  int32
}

// description is what one answer says of one topic.
type description struct {
	*sarama.TopicMetadata
	answer *sarama.MetadataResponse
}

// describe fails with errRemoved if there is no such topic.
func (c *cluster) describe(ctx context.Context, name string) (description, error) {
	answer, err := c.lookups.Join(name).Wait(ctx)
	if err != nil {
		return description{}, err
	}
	i := slices.IndexFunc(answer.Topics, func(t *sarama.TopicMetadata) bool { return t.Name == name })
	switch {
	case i < 0:
		return description{}, sarama.ErrIncompleteResponse
	case answer.Topics[i].Err == sarama.ErrUnknownTopicOrPartition:
		return description{}, errRemoved
	case answer.Topics[i].Err == sarama.ErrNoError && len(answer.Topics[i].Partitions) == 0:
		return description{}, errNoLeader
	}
	return description{answer.Topics[i], answer}, refusal(answer.Topics[i].Err, nil)
}

// find is describe with retries.
func (c *cluster) find(ctx context.Context, name string) (found description, err error) {
	err = c.s.retry(ctx, c.s.options.patience, func(ctx context.Context) (err error) {
		found, err = c.describe(ctx, name)
		return err
	})
	return found, err
}

// await is find for a topic that exists, although brokers may not have heard.
func (c *cluster) await(ctx context.Context, name string) (found description, err error) {
	err = c.s.retry(ctx, longPatience, func(ctx context.Context) (err error) {
		if found, err = c.describe(ctx, name); errors.Is(err, errRemoved) {
			return sarama.ErrUnknownTopicOrPartition
		}
		return err
	})
	return found, err
}

// topicOf returns the first count partitions of a topic.
func (s *Storage) topicOf(found description, count int) (*topic, error) {
	if len(found.Partitions) < count {
		return nil, fmt.Errorf("it has %d partitions: add some, to have %d", len(found.Partitions), count)
	}
	t := &topic{s: s, name: found.Name, id: found.Uuid, opened: time.Now()}
	for index := range int32(count) {
		t.partitions = append(t.partitions, &partition{topic: t, index: index})
	}
	t.learn(found)
	return t, nil
}

// refresh asks who leads the partitions.
func (t *topic) refresh(ctx context.Context) error {
	found, err := t.s.cluster.describe(ctx, t.name)
	switch {
	case errors.Is(err, errRemoved) && time.Since(t.opened) < time.Second:
		return sarama.ErrUnknownTopicOrPartition // this broker may not have heard of it yet
	case err != nil:
		return err
	case found.Uuid != t.id:
		if t.compacted {
			t.s.table.lose(t.name, "it was deleted and created again")
		}
		return errRemoved
	}
	t.learn(found)
	return nil
}

func (t *topic) learn(found description) {
	t.updating.Lock()
	defer t.updating.Unlock()
	for _, told := range found.Partitions {
		if told.ID < 0 || int(told.ID) >= len(t.partitions) {
			continue
		}
		p, now := t.partitions[told.ID], leader{t.s.cluster.listed(found.answer, told.Leader), told.LeaderEpoch}
		before := p.leader.Load()
		if before != nil && now.epoch < before.epoch { // the answer is older than one before it
			continue
		}
		if now.broker != nil && (before == nil || *before != now) {
			p.leader.Store(&now)
		}
		p.stale.Store(now.broker == nil)
	}
}

// locate returns the leader, and asks for it first if there is any doubt.
func (p *partition) locate(ctx context.Context) (*leader, error) {
	if p.topic.retired.Load() {
		return nil, errRemoved
	}
	if l := p.leader.Load(); l != nil && !p.stale.Load() && !l.broker.absent.Load() {
		return l, nil
	}
	if err := p.topic.refresh(ctx); err != nil {
		return nil, err
	}
	if l := p.leader.Load(); l != nil && !p.stale.Load() {
		return l, nil
	}
	return nil, errNoLeader
}

// outcome has the leader looked up again after an error, which it returns.
func (p *partition) outcome(err error) error {
	if err != nil {
		p.stale.Store(true)
	}
	return err
}

// sameAs reports whether a request would name two partitions alike.
func (p *partition) sameAs(other *partition) bool {
	return p.index == other.index && p.topic.name == other.topic.name
}

func (p *partition) saw(end int64) {
	for seen := p.seen.Load(); seen < end && !p.seen.CompareAndSwap(seen, end); {
		seen = p.seen.Load()
	}
}

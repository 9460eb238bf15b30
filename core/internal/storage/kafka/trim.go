package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

// trimInterval spaces out deletions, for each of which a broker syncs a file.
const trimInterval = 10 * time.Second

// trimmer deletes what Trim has allowed, with one request for each broker.
type trimmer struct {
	s    *Storage
	wake chan struct{}

	mu  sync.Mutex
	due map[*partition]int64
}

func (t *trimmer) allow(p *partition, before int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if before > max(t.due[p], p.trimmed.Load()) {
		t.due[p] = before
		select {
		case t.wake <- struct{}{}:
		default:
		}
	}
}

func (t *trimmer) run() {
	for ctx := t.s.ctx; ctx.Err() == nil; sleep(ctx, trimInterval) {
		select {
		case <-t.wake:
			t.trim(ctx, longPatience)
		case <-ctx.Done():
		}
	}
	t.trim(context.Background(), time.Second)
}

// trim deletes what is due, and leaves for later what it could not.
func (t *trimmer) trim(ctx context.Context, limit time.Duration) {
	t.mu.Lock()
	due := t.due
	t.due = map[*partition]int64{}
	t.mu.Unlock()
	if len(due) == 0 || t.s.halted.Load() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	byBroker, err := t.locate(ctx, due)
	for b, partitions := range byBroker {
		err = errors.Join(err, deleteRecords(ctx, b, partitions, due))
	}
	if err != nil && !passing(err) && t.s.ctx.Err() == nil {
		t.s.log.Warn("could not trim Kafka topics, and will try again", "error", err.Error())
	}
	for p, before := range due {
		t.allow(p, before)
	}
}

// locate asks afresh for the leaders, and drops from due the topics that are
// gone: a deletion goes by name, and would hit a later topic of that name.
func (t *trimmer) locate(ctx context.Context, due map[*partition]int64) (map[*broker][]*partition, error) {
	var names []string
	for p := range due {
		names = append(names, p.topic.name)
	}
	answer, err := t.s.cluster.metadata(ctx, distinct(names))
	if err != nil {
		return nil, err
	}
	byName := map[string]*sarama.TopicMetadata{}
	for _, found := range answer.Topics {
		byName[found.Name] = found
	}
	byBroker := map[*broker][]*partition{}
	for p := range due {
		switch found := byName[p.topic.name]; {
		case found == nil:
		case found.Err == sarama.ErrUnknownTopicOrPartition, found.Err == sarama.ErrNoError && found.Uuid != p.topic.id, p.topic.retired.Load():
			delete(due, p)
		case found.Err == sarama.ErrNoError:
			p.topic.learn(description{found, answer})
			if l := p.leader.Load(); l != nil {
				byBroker[l.broker] = append(byBroker[l.broker], p)
			}
		}
	}
	return byBroker, nil
}

func deleteRecords(ctx context.Context, b *broker, partitions []*partition, due map[*partition]int64) error {
	request := &sarama.DeleteRecordsRequest{Version: 1, Timeout: b.cluster.s.options.patience, Topics: map[string]*sarama.DeleteRecordsRequestTopic{}}
	for _, p := range partitions {
		if request.Topics[p.topic.name] == nil {
			request.Topics[p.topic.name] = &sarama.DeleteRecordsRequestTopic{PartitionOffsets: map[int32]int64{}}
		}
		request.Topics[p.topic.name].PartitionOffsets[p.index] = due[p]
	}
	answer, err := call(ctx, b, func(c *conn) (*sarama.DeleteRecordsResponse, error) { return c.DeleteRecords(request) })
	if err != nil {
		return err
	}
	for _, p := range partitions {
		if results := answer.Topics[p.topic.name]; results != nil && results.Partitions[p.index] != nil {
			if code := results.Partitions[p.index].Err; code == sarama.ErrNoError {
				p.trimmed.Store(due[p])
			} else {
				err = inTopic(p.topic.name, code)
			}
		}
	}
	return err
}

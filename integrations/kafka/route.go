package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/integrations/internal/relay"
)

const (
	// layoutLife is how long it takes to notice that a topic has more partitions.
	layoutLife = time.Minute
	// creationTime is how long Kafka gets to create a topic that it was asked about.
	creationTime = 2 * time.Second
)

// place is a partition.
type place struct {
	topic     string
	partition int32
}

// route puts each item into the lane of its partition. It stops a publisher at
// the first item whose topic has no partitions for now.
func (p *producer) route(ctx context.Context, b *relay.Batch) ([]*lane, error) {
	entries, topics := make([]entry, len(b.Items)), map[string]bool{}
	for i, item := range b.Items {
		entries[i].item = i
		if err := p.fill(&entries[i], item); err != nil {
			b.Reject(i, err)
			entries[i].topic = ""
			continue
		}
		topics[entries[i].topic] = true
	}
	if err := p.learn(ctx, topics); err != nil {
		return nil, err
	}

	var lanes []*lane
	byPlace, stopped := map[place]*lane{}, map[string]bool{}
	partitioner, keyed := sarama.NewMurmur2Partitioner(""), &sarama.ProducerMessage{}
	for i := range entries {
		e, publisher := &entries[i], relay.Publisher(b.Items[i])
		if e.topic == "" || stopped[publisher] {
			continue
		}
		found := p.layouts[e.topic]
		if found.err != nil {
			err := fmt.Errorf("the Kafka topic %s: %w", e.topic, found.err)
			if stopped[publisher] = !p.namedBadly(err); stopped[publisher] {
				b.Fail(err, 0)
			} else {
				b.Reject(i, err)
			}
			continue
		}
		// Without a key, a publisher's records stay together all the same.
		if keyed.Key = sarama.ByteEncoder(e.Key); e.Key == nil {
			keyed.Key = sarama.StringEncoder(publisher)
		}
		partition, _ := partitioner.Partition(keyed, int32(len(found.leaders))) // these keys always encode
		to := place{e.topic, partition}
		if byPlace[to] == nil {
			byPlace[to] = &lane{place: to, most: len(entries)}
			lanes = append(lanes, byPlace[to])
		}
		byPlace[to].entries = append(byPlace[to].entries, e)
	}
	return lanes, nil
}

// namedBadly reports whether err is about a topic that a client had a part in
// naming. With a fixed topic, the same error is the operator's to mend.
func (p *producer) namedBadly(err error) bool {
	return !p.topic.Fixed() &&
		(errors.Is(err, errNoTopic) || errors.Is(err, sarama.ErrInvalidTopic) || errors.Is(err, sarama.ErrTopicAuthorizationFailed))
}

// learn brings the layouts of the topics up to date.
func (p *producer) learn(ctx context.Context, topics map[string]bool) error {
	if time.Since(p.learned) > layoutLife {
		p.layouts, p.missing, p.learned = map[string]layout{}, map[string]bool{}, time.Now()
	}
	for began := time.Now(); ; {
		unknown := slices.DeleteFunc(slices.Collect(maps.Keys(topics)), func(topic string) bool { return p.layouts[topic].leaders != nil })
		if len(unknown) == 0 {
			return nil
		}
		found, err := p.cluster.describe(ctx, unknown, true)
		if err != nil {
			return err
		}
		maps.Copy(p.layouts, found)
		awaited := slices.DeleteFunc(unknown, func(topic string) bool { return !errors.Is(found[topic].err, errNoTopic) || p.missing[topic] })
		if len(awaited) == 0 || time.Since(began) > creationTime {
			for _, topic := range awaited {
				p.missing[topic] = true
			}
			return nil
		}
		if err := relay.Sleep(ctx, retryPause); err != nil {
			return fmt.Errorf("the Kafka topic %s: %w", awaited[0], errNoTopic)
		}
	}
}

// relearn asks again who leads the lanes' partitions.
func (p *producer) relearn(ctx context.Context, lanes []*lane) error {
	topics := map[string]bool{}
	for _, l := range lanes {
		topics[l.topic] = true
		delete(p.layouts, l.topic)
	}
	return p.learn(ctx, topics)
}

// leader returns "" if there is none.
func (p *producer) leader(of place) string {
	if leaders := p.layouts[of.topic].leaders; int(of.partition) < len(leaders) {
		return leaders[of.partition]
	}
	return ""
}

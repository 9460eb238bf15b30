package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/integrations/internal/relay"
)

const (
	mostRecords = 1000
	// leaveTime is for the last commit and for leaving the group.
	leaveTime = 3 * time.Second
)

// consumer is this node's member of the group.
type consumer struct {
	*inbound
	access access
	source *relay.Source
}

// member is one stay in the group. It is sarama's handler.
type member struct {
	*consumer
	client sarama.Client
	// stay outlasts a rebalance, so that a batch being stored then is committed.
	stay  context.Context
	leave context.CancelCauseFunc
	// notes go with each topic's commits.
	notes map[string]string
}

func (c *consumer) consume(ctx context.Context) error {
	stay, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	life, cut := context.WithCancel(context.Background())
	defer cut()
	context.AfterFunc(stay, func() { time.AfterFunc(leaveTime, cut) })

	// Sarama would wait in silence for a topic that is missing.
	kafka := newCluster(c.access)
	layouts, err := kafka.describe(stay, c.Topics, false)
	kafka.hangUp()
	for _, topic := range c.Topics {
		if err == nil && layouts[topic].err != nil {
			err = fmt.Errorf("the Kafka topic %s: %w", topic, layouts[topic].err)
		}
	}
	if err != nil {
		return err
	}

	client, err := sarama.NewClient(c.access.brokers, c.settings(life))
	if err != nil {
		return err
	}
	defer client.Close()
	group, err := sarama.NewConsumerGroupFromClient(c.Group, client)
	if err != nil {
		return err
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	defer group.Close()
	watching.Go(func() {
		for err := range group.Errors() {
			if !rebalancing(err) {
				leave(err)
			}
		}
	})
	for stay.Err() == nil {
		if err := group.Consume(stay, c.Topics, &member{consumer: c, client: client, stay: stay, leave: leave}); err != nil {
			leave(err)
		}
	}
	return context.Cause(stay)
}

// rebalancing reports whether err only says that the group has moved on.
func rebalancing(err error) bool {
	return errors.Is(err, sarama.ErrRebalanceInProgress) || errors.Is(err, sarama.ErrIllegalGeneration) || errors.Is(err, sarama.ErrUnknownMemberId)
}

func (c *consumer) settings(life context.Context) *sarama.Config {
	s := c.access.settings(life)
	s.Metadata.Full, s.Metadata.AllowAutoTopicCreation, s.Metadata.RefreshFrequency = false, false, layoutLife
	s.Consumer.Return.Errors = true
	s.Consumer.IsolationLevel = sarama.ReadCommitted
	// Also when retention has overtaken the group, so that the least is missed.
	s.Consumer.Offsets.Initial = sarama.OffsetOldest
	// A commit is of the offsets that ConsumeClaim has marked, and no others.
	s.Consumer.Offsets.AutoCommit.Interval = time.Second
	s.Consumer.Group.Heartbeat.Interval = time.Second
	// Sarama would give up on a request before its own default for this is over.
	s.Consumer.Group.Rebalance.Timeout = 20 * time.Second
	return s
}

func (m *member) Setup(session sarama.ConsumerGroupSession) error {
	if m.Start == "latest" && len(session.Claims()) > 0 {
		if err := m.startAtLatest(session); err != nil {
			return err
		}
	}
	m.source.Report(nil)
	return nil
}

func (*member) Cleanup(sarama.ConsumerGroupSession) error { return nil }

// ConsumeClaim publishes a partition's records in order.
func (m *member) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for session.Context().Err() == nil {
		var arrivals []relay.Arrival
		var last *sarama.ConsumerMessage
		for bytes := 0; len(arrivals) == 0 || len(claim.Messages()) > 0 && len(arrivals) < mostRecords && bytes < relay.BatchBytes; {
			select {
			case last = <-claim.Messages():
			case <-session.Context().Done():
				return nil
			}
			if last == nil {
				return nil
			}
			arrival := m.arrival(record{last})
			arrivals, bytes = append(arrivals, arrival), bytes+arrival.Message.SizeVT()
		}
		if err := m.source.Publish(m.stay, arrivals); err != nil {
			m.leave(err)
			return nil
		}
		session.MarkMessage(last, m.notes[last.Topic])
	}
	return nil
}

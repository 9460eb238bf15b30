package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/IBM/sarama"
)

var errNoLeader = errors.New("a partition has no leader")

// cluster is connections to a Kafka's brokers, made as they are needed.
type cluster struct {
	access access
	// first is the index of the configured broker that last answered.
	first int

	mu    sync.Mutex
	links map[string]link
}

type link struct {
	*sarama.Broker
	cut context.CancelFunc
}

func newCluster(a access) *cluster { return &cluster{access: a, links: map[string]link{}} }

// ask makes a request of the broker at address, which no other may be asking. A
// connection is not used again after an error.
func (c *cluster) ask(ctx context.Context, address string, request func(*sarama.Broker) error) (err error) {
	if address == "" {
		return errNoLeader
	}
	c.mu.Lock()
	l, open := c.links[address]
	delete(c.links, address)
	c.mu.Unlock()
	if !open {
		life, cut := context.WithCancel(context.Background())
		l = link{sarama.NewBroker(address), cut}
		err = l.Open(c.access.settings(life))
	}
	keep := context.AfterFunc(ctx, l.cut)
	if err == nil {
		err = request(l.Broker)
	}
	if keep() && err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.links[address] = l
		return nil
	}
	l.close()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = errors.New("no answer in time")
	}
	return fmt.Errorf("the Kafka broker %s: %w", address, err)
}

// askAny tries the configured brokers in turn.
func (c *cluster) askAny(ctx context.Context, request func(*sarama.Broker) error) (err error) {
	for range c.access.brokers {
		patience, cancel := context.WithTimeout(ctx, 2*dialTime)
		err = c.ask(patience, c.access.brokers[c.first], request)
		cancel()
		if err == nil {
			break
		}
		if c.first = (c.first + 1) % len(c.access.brokers); ctx.Err() != nil {
			break
		}
	}
	return err
}

// reach connects and logs in.
func (c *cluster) reach(ctx context.Context, address string) error {
	return c.ask(ctx, address, func(b *sarama.Broker) error {
		_, err := b.Connected()
		return err
	})
}

// layout is the address of each partition's leader, or why a topic has none.
type layout struct {
	leaders []string
	err     error
}

// describe returns a layout for each topic. With create, Kafka makes the missing
// ones if it is set up to.
func (c *cluster) describe(ctx context.Context, topics []string, create bool) (map[string]layout, error) {
	var answer *sarama.MetadataResponse
	if err := c.askAny(ctx, func(b *sarama.Broker) (err error) {
		answer, err = b.GetMetadata(&sarama.MetadataRequest{Version: 7, Topics: topics, AllowAutoTopicCreation: create})
		return err
	}); err != nil {
		return nil, err
	}
	addresses := map[int32]string{}
	for _, b := range answer.Brokers {
		addresses[b.ID()] = b.Addr()
	}
	layouts := map[string]layout{}
	for _, topic := range topics {
		layouts[topic] = layout{err: sarama.ErrIncompleteResponse}
	}
	for _, topic := range answer.Topics {
		leaders := make([]string, len(topic.Partitions))
		for _, p := range topic.Partitions {
			if p.ID >= 0 && int(p.ID) < len(leaders) {
				leaders[p.ID] = addresses[p.Leader]
			}
		}
		if topic.Err != sarama.ErrNoError {
			layouts[topic.Name] = layout{err: explain(topic.Err)}
		} else if len(leaders) > 0 {
			layouts[topic.Name] = layout{leaders: leaders}
		}
	}
	return layouts, nil
}

var errNoTopic = errors.New("it does not exist; create it")

func explain(code sarama.KError) error {
	if code == sarama.ErrUnknownTopicOrPartition {
		return errNoTopic
	}
	return code
}

func (c *cluster) hangUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.links {
		l.close()
	}
	clear(c.links)
}

func (l link) close() {
	l.cut()
	_ = l.Close() // it is already cut
}

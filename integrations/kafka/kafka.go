// Package kafka is the integration that writes messages and client events to
// Apache Kafka, and publishes the records of a consumer group.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weirmq/weir/integrations/internal/relay"
	"github.com/weirmq/weir/sdk"
)

// New returns the integration, to be configured by Init.
func New() sdk.Extension { return &connector{} }

type connector struct {
	config config
	access access
	// out and in are nil for a direction that is not configured.
	out    *outbound
	in     *inbound
	source relay.Source

	mu sync.Mutex
	// idle are the producers that no call of Deliver is using.
	idle   []*producer
	closed bool
}

func (c *connector) Init(_ context.Context, host sdk.Host, init *sdk.InitRequest) (_ *sdk.InitResponse, err error) {
	if c.config, err = readConfig(init); err != nil {
		return nil, err
	}
	declared, err := relay.Declare(init, c.config.In != nil)
	if err != nil {
		return nil, err
	}
	if c.access, err = newAccess(c.config, init.Files); err != nil {
		return nil, err
	}
	c.source.Host = host
	if relay.IsSink(init) {
		if c.out, err = newOutbound(c.config, init); err != nil {
			return nil, err
		}
	}
	if c.config.In != nil {
		if c.in, err = newInbound(*c.config.In, init); err != nil {
			return nil, err
		}
	}
	return declared, nil
}

func (c *connector) Deliver(ctx context.Context, r *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	p := c.borrow()
	defer c.giveBack(p)
	return relay.Deliver(ctx, r, p.deliver)
}

func (c *connector) borrow() (p *producer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.idle) - 1
	if last < 0 {
		return &producer{outbound: c.out, cluster: newCluster(c.access)}
	}
	p, c.idle = c.idle[last], c.idle[:last]
	return p
}

func (c *connector) giveBack(p *producer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		p.cluster.hangUp()
		return
	}
	c.idle = append(c.idle, p)
}

func (c *connector) Run(ctx context.Context, _ *sdk.RunRequest) (*sdk.RunResponse, error) {
	return c.source.Run(ctx, (&consumer{inbound: c.in, access: c.access, source: &c.source}).consume)
}

func (c *connector) Tick(context.Context, *sdk.TickRequest) (*sdk.TickResponse, error) {
	return c.source.Tick()
}

func (c *connector) Command(ctx context.Context, _ *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	return relay.Check(ctx, c.probe)
}

// probe logs in at the leaders of the topics that the configuration names. It
// creates no topic and joins no group.
func (c *connector) probe(ctx context.Context) (string, error) {
	var topics []string
	if c.out != nil && c.out.topic.Fixed() {
		topics = append(topics, c.config.Topic)
	}
	if c.in != nil {
		topics = append(topics, c.in.Topics...)
	}
	kafka := newCluster(c.access)
	defer kafka.hangUp()
	layouts, err := kafka.describe(ctx, topics, false)
	if err != nil {
		return "", err
	}
	found := []string{"connected"}
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		err := layouts[topic].err
		for _, leader := range slices.Compact(slices.Sorted(slices.Values(layouts[topic].leaders))) {
			err = errors.Join(err, kafka.reach(ctx, leader))
		}
		if err != nil {
			return "", fmt.Errorf("the Kafka topic %s: %w", topic, err)
		}
		found = append(found, fmt.Sprintf("%s has %d partitions", topic, len(layouts[topic].leaders)))
	}
	return strings.Join(found, "; "), nil
}

func (c *connector) Close(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.idle {
		p.cluster.hangUp()
	}
	c.idle, c.closed = nil, true
	return nil
}

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/weirmq/weir/internal/bench"
	"github.com/weirmq/weir/internal/testrig/daemon"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/redis"
)

const (
	kafkaName = "Kafka"
	// applicationPrefix starts the client IDs of a run whose subscriber, the one
	// that ends in s0, is an APPLICATION client.
	applicationPrefix = "app"
)

// clusterRig runs two fresh nodes at a time, on a Kafka and a Redis that last.
type clusterRig struct {
	*rig
	weir         contender
	kafka, redis service
	clusters     int
}

type service struct {
	address string
	*daemon.Process
}

// compareCluster measures the cluster's workloads and their references.
func compareCluster(ctx context.Context, r *rig, o *options, contenders []contender, progress io.Writer) (outcomes, error) {
	fmt.Fprintln(progress, "starting Kafka and Redis")
	c := &clusterRig{rig: r, weir: contenders[0]}
	stop, err := c.startServices(ctx)
	if err != nil {
		return nil, err
	}
	defer stop()

	results := outcomes{}
	// Round 0 lets the JVM compile what each workload uses, and does not count.
	for round := range o.rounds + 1 {
		for _, config := range o.clusterConfigs {
			title := fmt.Sprintf("round %d/%d", round, o.rounds)
			if round == 0 {
				title, config.Duration = "warming up", 2*config.Duration
			}
			for _, each := range c.field(config, contenders, round) {
				result := c.measure(ctx, each, config)
				if ctx.Err() != nil {
					return nil, context.Cause(ctx)
				}
				if round > 0 {
					results.add(config.Name, each, result)
				}
				fmt.Fprintf(progress, "cluster, %-10s  %-9s  %-24s  %s\n", title, config.Name, each.label(), result.clusterSummary())
			}
		}
	}
	return results, nil
}

// field returns who runs a workload in one round: Weir and its reference.
func (c *clusterRig) field(config bench.Config, contenders []contender, round int) []contender {
	field := []contender{c.weir}
	switch reference := clusterGoals[config.Name].reference; {
	case reference == kafkaName:
		field = append(field, contender{broker: kafkaName})
	case round > 0:
		field = append(field, slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.broker != reference })...)
	}
	first := round % len(field) // nobody is always first
	return slices.Concat(field[first:], field[:first])
}

func (c *clusterRig) startServices(ctx context.Context) (stop func(), err error) {
	addresses, err := daemon.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	c.redis.address = addresses[0]
	if c.redis.Process, err = redis.Daemon(filepath.Join(c.dir, "redis"), addresses[0]).Launch(ctx, daemon.StartTied); err != nil {
		return nil, err
	}
	if c.kafka, err = c.startKafka(ctx); err != nil {
		c.redis.Kill()
		return nil, err
	}
	return func() {
		c.kafka.Kill()
		c.redis.Kill()
	}, nil
}

func (r *rig) startKafka(ctx context.Context) (service, error) {
	addresses, err := daemon.FreeAddresses(kafka.Ports)
	if err != nil {
		return service{}, err
	}
	dir, err := os.MkdirTemp(r.dir, "kafka-")
	if err != nil {
		return service{}, err
	}
	// Kafka's own defaults, where the tests' would have it clean up all the time.
	options := kafka.Options{Fast: true, Properties: []string{"log.retention.check.interval.ms=300000", "log.cleaner.backoff.ms=15000"}}
	process, err := kafka.Daemon(dir, addresses, options).Launch(ctx, daemon.StartTied)
	return service{addresses[0], process}, err
}

func (c *clusterRig) measure(ctx context.Context, who contender, config bench.Config) outcome {
	switch who.broker {
	case weirName:
		return judged(c.tryCluster(ctx, config))
	case kafkaName:
		return judged(measureTrips(ctx, c.kafka.address, config))
	default:
		return c.rig.measure(ctx, who, config)
	}
}

// tryCluster publishes to one node of a new cluster and subscribes at the other.
func (c *clusterRig) tryCluster(ctx context.Context, config bench.Config) (*bench.Result, error) {
	c.clusters++
	var nodes []*brokerProcess
	for _, id := range []string{"a", "b"} {
		node := c.weir
		node.configure = func(s site) string {
			return weirConfig(s) + fmt.Sprintf(
				"clients: {applications: [%q]}\ncluster: {name: bench%d, node_id: %s, kafka: {brokers: [%q]}, redis: {addresses: [%q]}}\n",
				applicationPrefix+"*s0", c.clusters, id, c.kafka.address, c.redis.address)
		}
		broker, err := c.start(ctx, node)
		if err != nil {
			return nil, err
		}
		defer broker.discard()
		nodes = append(nodes, broker)
	}
	config.URL, config.SubscriberURL = nodes[0].url, nodes[1].url
	config.BrokerPIDs = []int{nodes[0].pid(), nodes[1].pid(), c.kafka.PID(), c.redis.PID()}
	if clusterGoals[config.Name].application {
		config.IDPrefix = applicationPrefix
	}

	// The first node is still handing half of its partitions to the second.
	settling := config
	settling.Duration /= 3
	if result, err := c.load(ctx, settling, nodes...); err != nil || len(result.Void) > 0 {
		return result, err
	}
	return c.load(ctx, config, nodes...)
}

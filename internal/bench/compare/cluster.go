package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirmq/weir/internal/bench"
	"github.com/weirmq/weir/internal/testrig/kafka"
)

const (
	kafkaName = "Kafka"
	// applicationPrefix starts the client IDs of a run whose subscriber, the one
	// that ends in s0, is an APPLICATION client.
	applicationPrefix = "app"
	withApplications  = `clients: {applications: ["` + applicationPrefix + `*s0"]}` + "\n"
)

// crossing is a row of the cluster's table: a workload from one node to another.
type crossing struct {
	workload, clients string
	application       bool
	goal              goal
	// reference is measured in the same run, unless its figure is published.
	reference, note string
	published       float64
}

var crossings = []crossing{
	{
		workload: "fanin-q1", clients: "to an APPLICATION client", application: true,
		goal: goal{metric: throughput, times: 1}, reference: mosquittoName, note: "Mosquitto, in memory",
	},
	{workload: "fanout-q0", clients: "to clean sessions", goal: goal{metric: efficiency, absolute: 1_000_000}, note: "TBMQ, published", published: 187_500},
	{workload: "p2p-q1", clients: "between DEVICE clients", goal: goal{metric: efficiency, absolute: 13_500}, note: "TBMQ, published", published: 4500},
	{workload: "ping-q1", clients: "between DEVICE clients", goal: goal{metric: roundTrip, times: 4}, reference: kafkaName, note: "one trip through Kafka"},
}

func (c crossing) row() string { return "cluster " + c.workload }

// clusterRig runs two fresh nodes at a time, on a Kafka and a Redis that last.
type clusterRig struct {
	*session
	redis    service
	clusters int
}

func measureCluster(ctx context.Context, s *session, out *section) (err error) {
	c := &clusterRig{session: s}
	if err := s.needKafka(ctx); err != nil {
		return err
	}
	if c.redis, err = s.startRedis(ctx); err != nil {
		return err
	}
	defer c.redis.Kill()

	c.warmUp(ctx)
	var groups [][]entry
	for _, each := range crossings {
		if config := s.config(each.workload); s.wants(each.workload) {
			groups = append(groups, append(c.entries(each, config), s.standard(config, each.reference)...))
		}
	}
	if err := s.interleave(ctx, s.rounds, groups...); err != nil {
		return err
	}
	out.Markdown = s.tabulateCluster()
	return nil
}

// warmUp lets the JVM compile what the workloads use. That takes many requests,
// of which a ping makes by far the most, so one comes first in any case.
func (c *clusterRig) warmUp(ctx context.Context) {
	for _, each := range slices.Backward(crossings) {
		config := c.config(each.workload)
		entries := c.entries(each, config)
		if each.reference == kafkaName {
			config.Duration *= 4
			entries[0] = c.entries(each, config)[0]
		} else if !c.wants(each.workload) {
			continue
		}
		for _, e := range entries {
			c.tryWays(ctx, &e, "warming up")
		}
	}
}

// entries are those of a row that need Kafka.
func (c *clusterRig) entries(each crossing, config bench.Config) []entry {
	if each.application {
		config.IDPrefix = applicationPrefix
	}
	entries := []entry{single(each.row(), weirName, each.goal.metric, func(ctx context.Context) outcome { return judged(c.tryCluster(ctx, config)) })}
	if each.reference == kafkaName {
		entries = append(entries, single(each.workload, kafkaName, roundTrip, func(ctx context.Context) outcome {
			return judged(measureTrips(ctx, c.kafka.address, config))
		}))
	}
	return entries
}

// tryCluster publishes to one node of a new cluster and subscribes at the other.
func (c *clusterRig) tryCluster(ctx context.Context, config bench.Config) (*bench.Result, error) {
	c.clusters++
	var nodes []*brokerProcess
	for _, id := range []string{"a", "b"} {
		broker, err := c.start(ctx, c.weirWith(withApplications+fmt.Sprintf(
			"cluster: {name: bench%d, node_id: %s, kafka: {brokers: [%q]}, redis: {addresses: [%q]}}\n", c.clusters, id, c.kafka.address, c.redis.address)))
		if err != nil {
			return nil, err
		}
		defer broker.discard()
		nodes = append(nodes, broker)
	}
	config = nodes[0].aim(config)
	config.SubscriberURL, config.BrokerPIDs = nodes[1].url, []int{nodes[0].pid(), nodes[1].pid(), c.kafka.PID(), c.redis.PID()}

	// The first node is still handing half of its partitions to the second.
	settling := config
	settling.Duration, settling.Abandon = c.duration/3, false
	if result, err := c.load(ctx, settling, nodes...); err != nil || len(result.Void) > 0 {
		return result, err
	}
	return c.load(ctx, config, nodes...)
}

func (s *session) tabulateCluster() string {
	g := newGoalGrid("Across two nodes")
	for _, each := range crossings {
		if !s.wants(each.workload) {
			continue
		}
		m := each.goal.metric
		reference := s.figure(each.workload, each.reference, m)
		if each.published > 0 {
			reference = exactly(each.published)
		}
		g.add(s.goalRow(fmt.Sprintf("`%s` %s, %s", each.workload, each.clients, m.name), each.goal, s.figure(each.row(), weirName, m), reference, each.note)...)
	}
	return g.with(fmt.Sprintf("Publishers are on one node and subscribers on the other, and both nodes share one core. "+
		"One Kafka %s (`acks=all`), warmed up first, and one Redis (`appendfsync always`) run on the same machine. CPU time counts all four processes. "+
		"TBMQ's figures are those it publishes, per vCPU; they come from other hardware and were not rerun, so those comparisons are only indicative.", kafka.Version))
}

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/bench"
	"github.com/weirmq/weir/internal/testrig/kafka"
)

var efficiency = metric{
	name: "deliveries/CPU-second",
	read: func(r *bench.Result) float64 {
		if r.Broker.CPUPerDelivery <= 0 {
			return 0
		}
		return 1e9 / r.Broker.CPUPerDelivery
	},
	format: bench.Grouped[float64],
}

// clusterGoal is a row of the cluster's table.
type clusterGoal struct {
	goal
	clients     string
	application bool
}

var clusterGoals = map[string]clusterGoal{
	"fanin-q1":  {goal{metric: throughput, reference: mosquittoName, referenceNote: "Mosquitto, in memory", times: 1}, "to an APPLICATION client", true},
	"p2p-q1":    {goal{metric: efficiency, referenceNote: "TBMQ, published", published: 4500, absolute: 13_500}, "DEVICE clients", false},
	"fanout-q0": {goal{metric: efficiency, referenceNote: "TBMQ, published", published: 187_500, absolute: 1_000_000}, "clean sessions", false},
	"ping-q1":   {goal{metric: roundTrip, reference: kafkaName, referenceNote: "one trip through Kafka", times: 4}, "DEVICE clients", false},
}

// clusterReport returns the cluster's table and what is needed to read it, as Markdown.
func clusterReport(o *options, contenders []contender, results outcomes, machine string) string {
	lines := goalHeader("Workload, across two nodes")
	for _, config := range o.clusterConfigs {
		g := clusterGoals[config.Name]
		weir, reference := results.best(config.Name, weirName, g.metric), results.best(config.Name, g.reference, g.metric)
		lines = append(lines, tableLine(g.row(fmt.Sprintf("`%s`, %s", config.Name, g.clients), weir, reference, len(o.variations) == 0)))
	}
	const legend = "CPU time is that of both nodes, Kafka and Redis together; in brackets it is per delivery. " +
		"TBMQ's figures are those it publishes, per vCPU. They come from other hardware and were not rerun here, so those comparisons are only indicative."
	method := fmt.Sprintf("Weir %s on one Apache Kafka %s broker (`acks=all`), warmed up first, and one Redis (`appendfsync always`). %s; "+
		"publishers on one node and subscribers on the other. Both nodes share one core and the load has another; Kafka and Redis may use any. "+
		"The median of %d × %v, each on a fresh cluster.",
		contenders[0].version, kafka.Version, o.describeTraffic(), o.rounds, o.duration)
	table := strings.Join(lines, "\n")
	return assemble(
		[]string{table, legend + busyNote(table), method + o.describeVariations(), machine},
		listVoids(o.clusterConfigs, append(slices.Clone(contenders), contender{broker: kafkaName}), results))
}

// clusterSummary also says where a cluster's CPU time went.
func (o outcome) clusterSummary() string {
	if o.void != "" || len(o.result.Broker.CPUByProcess) != 4 {
		return o.summary()
	}
	cpu := o.result.Broker.CPUByProcess
	return fmt.Sprintf("%s; nodes %.0f%% and %.0f%%, Kafka %.0f%%, Redis %.0f%%; %s %s",
		o.summary(), 100*cpu[0], 100*cpu[1], 100*cpu[2], 100*cpu[3], efficiency.format(efficiency.read(o.result)), efficiency.name)
}

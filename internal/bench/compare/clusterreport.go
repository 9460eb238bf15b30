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
	clients     string
	application bool
	metric      metric
	// reference is measured in the same run, unless its figure is published.
	reference, referenceNote string
	published                float64
	// The target is a multiple of the reference's figure, or else absolute.
	times, absolute float64
}

var clusterGoals = map[string]clusterGoal{
	"fanin-q1":  {clients: "to an APPLICATION client", application: true, metric: throughput, reference: mosquittoName, referenceNote: "Mosquitto, in memory", times: 1},
	"p2p-q1":    {clients: "DEVICE clients", metric: efficiency, referenceNote: "TBMQ, published", published: 4500, absolute: 13_500},
	"fanout-q0": {clients: "clean sessions", metric: efficiency, referenceNote: "TBMQ, published", published: 187_500, absolute: 1_000_000},
	"ping-q1":   {clients: "DEVICE clients", metric: roundTrip, reference: kafkaName, referenceNote: "one trip through Kafka", times: 4},
}

// clusterReport returns the cluster's table and what is needed to read it, as Markdown.
func clusterReport(o *options, contenders []contender, results outcomes, machine string) string {
	lines := []string{
		"| Workload, across two nodes | Figure | Weir | Reference | Weir ÷ reference | Target | Share of the target |",
		"|---|---|--:|--:|--:|--:|---|",
	}
	for _, config := range o.clusterConfigs {
		lines = append(lines, tableLine(clusterGoals[config.Name].row(config.Name, results, len(o.variations) == 0)))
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

func (g clusterGoal) row(workload string, results outcomes, judge bool) []string {
	m := g.metric
	weir, reference := results.best(workload, weirName, m), results.best(workload, g.reference, m)
	target := figure{measured: true, value: g.absolute}
	if g.published > 0 {
		reference = figure{measured: true, value: g.published}
	} else {
		target, target.value = reference, g.times*reference.value
	}
	cells := []string{fmt.Sprintf("`%s`, %s", workload, g.clients), m.name, m.cell(weir), nothing, ratio(weir, reference), nothing, nothing}
	if reference.measured {
		cells[3] = fmt.Sprintf("%s: %s", g.referenceNote, m.cell(reference))
	}
	if !judge || !target.valid() {
		return cells
	}
	sign, share := "≥", ratio(weir, target)
	if m.lowerIsBetter {
		sign, share = "≤", ratio(target, weir)
	}
	cells[5], cells[6] = sign+" "+m.format(target.value), share+": **missed**"
	if weir.valid() && m.atLeastAsGood(weir.value, target.value) {
		cells[6] = share + ": holds"
	}
	return cells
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

package main

import (
	"context"
	"slices"

	"github.com/weirmq/weir/internal/bench"
)

// table is one part of the page of results, which can be measured alone.
type table struct {
	name string
	// rows are what -workloads may name in it.
	rows []string
	// measure fills in a section's Markdown, and any chart.
	measure func(context.Context, *session, *section) error
	// weirOnly needs Weir among the brokers. optional is not part of "all".
	weirOnly, optional bool
}

// conditions opens every report.
var conditions = table{name: "conditions", measure: describeConditions}

// tables are in the order of measuring. Those that need Kafka come last, as it
// stays up to the end.
var tables = []table{
	{name: "one-node", rows: bench.WorkloadNames(), measure: measureOneNode},
	{name: "open-loop", rows: []string{"fanin-q1"}, measure: measureOpenLoop},
	{name: "mixed", rows: []string{"mixed"}, measure: measureMixed},
	{name: "variants", rows: namesOf(variants, func(v variant) string { return v.name }), measure: measureVariants},
	{name: "growth", rows: namesOf(growths, func(g growth) string { return g.name }), measure: measureGrowth, weirOnly: true},
	{
		name: "extensions", measure: measureExtensions, weirOnly: true,
		rows: append(namesOf(trials, func(t trial) string { return t.name }), "fanin-q1", "idle"),
	},
	{name: "cluster", rows: namesOf(crossings, func(c crossing) string { return c.workload }), measure: measureCluster, weirOnly: true},
	{name: "sizing", rows: []string{"sizing"}, measure: measureSizing, weirOnly: true, optional: true},
}

func namesOf[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		if !slices.Contains(names, name(item)) {
			names = append(names, name(item))
		}
	}
	return names
}

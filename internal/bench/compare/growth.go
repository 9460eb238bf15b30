package main

import (
	"context"
	"fmt"

	"github.com/weirmq/weir/internal/bench"
)

// growth is one thing that grows, with its rows of the table.
type growth struct {
	name string
	// measure returns the rows. One that takes time but no CPU has begin instead,
	// and its rows are collected once all others are done.
	measure func(context.Context, *session) ([][]string, error)
	begin   func(context.Context, *session) (collect func() [][]string)
}

var growths = []growth{
	{name: "subscriptions", measure: growSubscriptions},
	{name: "backlog", measure: growBacklog},
	{name: "restart", measure: growStoredState},
	{name: "connections", measure: growConnections},
	{name: "slow-sync", measure: growSync},
	{name: "edge", begin: beginEdge},
	{name: "cores", measure: growCores},
}

// flat is how much a cost may grow with its load, and still count as the same.
const flat = 1.25

func measureGrowth(ctx context.Context, s *session, out *section) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	collectors := make([]func() [][]string, len(growths))
	for i, each := range growths {
		if s.wants(each.name) && each.begin != nil {
			collectors[i] = each.begin(ctx, s)
		}
	}
	for i, each := range growths {
		if s.wants(each.name) && each.measure != nil {
			rows, err := each.measure(ctx, s)
			if err != nil {
				return err
			}
			collectors[i] = func() [][]string { return rows }
		}
	}
	g := newGoalGrid("What grows")
	for _, collect := range collectors {
		if collect != nil {
			for _, row := range collect() {
				g.add(row...)
			}
		}
	}
	out.Markdown = g.with("Restarts, connections and cores are measured on connections in memory, as a process here cannot hold a million sockets; " +
		"each has a goroutine that reads it, as one with TLS has. The slow disk is simulated, and there the load shares the broker's core. " +
		"The backlog is an APPLICATION client's. Figures of memory and of the restart come from one run.")
	return context.Cause(ctx)
}

// scaled returns one of the table's large numbers.
func (o *options) scaled(count int) int { return int(o.scale * float64(count)) }

func growSubscriptions(ctx context.Context, s *session) ([][]string, error) {
	const row = "subscriptions"
	nanoseconds := func(name string) metric {
		return metric{name, true, func(ns float64) string { return bench.Micros(ns / 1e3) }}
	}
	few, many, allocations, size := nanoseconds("ns/match-1k"), nanoseconds("ns/match-1M"), cost("allocs/op"), cost("B/subscription")
	growth := goBenchmark{folder: "core/internal/trie", name: "Growth", flags: []string{"-test.benchmem", fmt.Sprint("-test.benchtime=", s.duration/briefly)}}
	err := s.interleave(ctx, s.rounds, []entry{s.benchmarkEntry(row, many, growth, s.brokerCPU)})
	return [][]string{
		s.goalRow("A match among 1,000,000 subscriptions, with no cache", goal{metric: many, times: 1.5}, s.figure(row, weirName, many), s.figure(row, weirName, few), "among 1,000"),
		s.absoluteRow("Allocations in a match", row, allocations, 0),
		s.absoluteRow("Bytes of a subscription in the trie", row, size, 200),
	}, err
}

func (s *session) absoluteRow(title, row string, m metric, bound float64) []string {
	return s.goalRow(title, goal{metric: m, absolute: bound}, s.figure(row, weirName, m), figure{}, "")
}

func growStoredState(ctx context.Context, s *session) ([][]string, error) {
	const row = "restart"
	took := metric{"s/restart", true, func(seconds float64) string { return fmt.Sprintf("%.3g s", seconds) }}
	held, payload := cost("B/retained"), cost("B/payload")
	err := s.interleave(ctx, 1, []entry{s.benchmarkEntry(row, took, s.coreBenchmark("Restart"), s.brokerCPU, s.loadCPU)})
	title := fmt.Sprintf("Ready after a restart with %s sessions and as many retained messages", bench.Grouped(s.scaled(1e6)))
	return [][]string{
		s.absoluteRow(title, row, took, 10),
		s.goalRow("Bytes of heap for a retained message", goal{metric: held, times: 0.5}, s.figure(row, weirName, held), s.figure(row, weirName, payload), "its payload"),
	}, err
}

func growConnections(ctx context.Context, s *session) ([][]string, error) {
	const row = "connections"
	few, many := cost("B/connection-of-few"), cost("B/connection")
	err := s.interleave(ctx, 1, []entry{s.benchmarkEntry(row, many, s.coreBenchmark("Connections"), s.brokerCPU, s.loadCPU)})
	title := fmt.Sprintf("Bytes of heap and stack for each of %s connections", bench.Grouped(s.scaled(1e6)))
	return [][]string{
		s.goalRow(title, goal{metric: many, times: flat}, s.figure(row, weirName, many), s.figure(row, weirName, few), "of "+bench.Grouped(s.scaled(1e5))),
	}, err
}

func growSync(ctx context.Context, s *session) ([][]string, error) {
	const row = "slow-sync"
	group := append(s.standard(s.config("fanin-q1"), mosquittoName), s.benchmarkEntry(row, throughput, s.coreBenchmark("SlowSync"), s.brokerCPU))
	err := s.interleave(ctx, s.rounds, group)
	const title = "`fanin-q1` when a sync takes 10 ms, deliveries/s"
	return [][]string{
		s.goalRow(title, goal{metric: throughput, times: 1}, s.figure(row, weirName, throughput), s.figure("fanin-q1", mosquittoName, throughput).plain(), mosquittoName),
	}, err
}

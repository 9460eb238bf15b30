package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/bench"
)

// outcome is one run.
type outcome struct {
	result *bench.Result // may be nil if void
	void   string
}

func judged(result *bench.Result, err error) outcome {
	if err != nil {
		return outcome{void: err.Error()}
	}
	return outcome{result: result, void: strings.Join(result.Void, "; ")}
}

func (o outcome) summary() string {
	if o.void != "" {
		return "void: " + o.void
	}
	var parts []string
	for _, m := range metricsOf(o.result.Workload) {
		parts = append(parts, m.format(m.read(o.result))+" "+m.name)
	}
	if o.result.Shape != bench.Idle && o.result.Broker.CPU > 0 {
		parts = append(parts, fmt.Sprintf("broker CPU %.0f%%, load CPU %.0f%%", 100*o.result.Broker.CPU, 100*o.result.LoadCPU))
	}
	return strings.Join(parts, ", ")
}

// series names the rounds of one contender on one workload.
type series struct{ workload, broker, variant string }

type outcomes map[series][]outcome

func (all outcomes) add(workload string, c contender, o outcome) {
	key := series{workload, c.broker, c.variant}
	all[key] = append(all[key], o)
}

func (all outcomes) anyVoid(broker string) bool {
	for key, rounds := range all {
		if key.broker == broker && slices.ContainsFunc(rounds, func(o outcome) bool { return o.void != "" }) {
			return true
		}
	}
	return false
}

// figure is the median of a series. Its zero value stands for a broker that did
// not run.
type figure struct {
	measured, void bool
	value          float64
	cpuPerDelivery float64 // nanoseconds
	loadCPU        float64
}

func (f figure) valid() bool { return f.measured && !f.void }

// best returns the figure of the broker's best variant.
func (all outcomes) best(workload, broker string, m metric) (best figure) {
	for key, rounds := range all {
		if key.workload == workload && key.broker == broker {
			best = m.better(best, summarize(rounds, m))
		}
	}
	return best
}

func (m metric) better(a, b figure) figure {
	if !a.measured || b.valid() && (a.void || !m.atLeastAsGood(a.value, b.value)) {
		return b
	}
	return a
}

// summarize gives no figure if any round was void: the rest would flatter.
func summarize(rounds []outcome, m metric) figure {
	var values, cpu, load []float64
	for _, o := range rounds {
		if o.void != "" {
			return figure{measured: true, void: true}
		}
		values = append(values, m.read(o.result))
		cpu = append(cpu, o.result.Broker.CPUPerDelivery)
		load = append(load, o.result.LoadCPU)
	}
	return figure{measured: true, value: median(values), cpuPerDelivery: median(cpu), loadCPU: median(load)}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/bench"
)

// outcome is one run: its figures by their metrics' names, or why it has none.
type outcome struct {
	Figures map[string]float64 `json:",omitempty"`
	Void    string             `json:",omitempty"`
}

func failed(err error) outcome { return outcome{Void: err.Error()} }

func judged(r *bench.Result, err error) outcome {
	if err == nil {
		err = r.Err()
	}
	if err != nil {
		return failed(err)
	}
	figures := map[string]float64{throughput.name: r.DeliveriesPerSecond, connects.name: r.ConnectsPerSecond}
	if l := r.Latency; l != nil {
		figures[roundTrip.name], figures[p99.name], figures[p999.name] = l.P50, l.P99, l.P999
		figures[loadCPU] = r.LoadCPU
	}
	if b := r.Broker; b != nil {
		figures[memory.name], figures[resident.name] = b.ResidentPerConnection, float64(b.Resident)
		if figures[efficiency.name] = 0; b.CPUPerDelivery > 0 {
			figures[brokerCPU], figures[cpuPerDelivery], figures[efficiency.name] = b.CPU, b.CPUPerDelivery, 1e9/b.CPUPerDelivery
		}
		for i, share := range b.CPUByProcess {
			figures[processCPU(i)] = share
		}
	}
	return outcome{Figures: figures}
}

// summary is for the progress report.
func (o outcome) summary(m metric) string {
	if o.Void != "" {
		return "void: " + o.Void
	}
	text := m.format(o.Figures[m.name]) + " " + m.name
	if m.name == memory.name {
		text += ", " + o.summary(connects)
	}
	if o.Figures[brokerCPU] > 0 {
		text += fmt.Sprintf(", %s each; broker CPU %.0f%%, load CPU %.0f%%",
			bench.Micros(o.Figures[cpuPerDelivery]/1e3), 100*o.Figures[brokerCPU], 100*o.Figures[loadCPU])
	}
	if _, clustered := o.Figures[processCPU(3)]; clustered {
		share := func(i int) float64 { return 100 * o.Figures[processCPU(i)] }
		text += fmt.Sprintf("; nodes %.0f%% and %.0f%%, Kafka %.0f%%, Redis %.0f%%", share(0), share(1), share(2), share(3))
	}
	return text
}

// figure is the median of a series. Its zero value stands for one that did not run.
type figure struct {
	measured, void bool
	value          float64
	cpuPerDelivery float64 // nanoseconds
	loadCPU        float64
}

func exactly(value float64) figure { return figure{measured: true, value: value} }

func (f figure) valid() bool { return f.measured && !f.void }

// plain drops the CPU time, where it would mislead.
func (f figure) plain() figure {
	f.cpuPerDelivery = 0
	return f
}

// summarize gives no figure if any round was void: the rest would flatter.
func summarize(rounds []outcome, m metric) figure {
	if len(rounds) == 0 {
		return figure{}
	}
	var values, cpu, load []float64
	for _, o := range rounds {
		value, found := o.Figures[m.name]
		if !found {
			return figure{measured: true, void: true}
		}
		values, cpu, load = append(values, value), append(cpu, o.Figures[cpuPerDelivery]), append(load, o.Figures[loadCPU])
	}
	f := figure{measured: true, value: median(values), loadCPU: median(load)}
	if m.name == throughput.name {
		f.cpuPerDelivery = median(cpu)
	}
	return f
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// section is a measured table, with every run behind it.
type section struct {
	Name, Markdown string
	Chart          string `json:",omitempty"`
	Series         []savedSeries
}

type savedSeries struct {
	series
	Rounds []outcome
}

func (s section) anyVoid(who string) bool {
	return slices.ContainsFunc(s.Series, func(each savedSeries) bool {
		return each.Who == who && slices.ContainsFunc(each.Rounds, func(o outcome) bool { return o.Void != "" })
	})
}

func (s section) listVoids() (list string) {
	for _, each := range s.Series {
		for round, run := range each.Rounds {
			if run.Void != "" {
				list += fmt.Sprintf("\n- `%s`, %s, round %d: %s", each.Row, each.Who, round+1, strings.ReplaceAll(run.Void, "\n", "; "))
			}
		}
	}
	if list == "" {
		return ""
	}
	return "\n\nVoid runs:\n" + list
}

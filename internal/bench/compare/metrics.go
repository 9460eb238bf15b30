package main

import (
	"fmt"
	"strings"

	"github.com/weirmq/weir/internal/bench"
)

// metric is one figure of a run, and so one row of the table.
type metric struct {
	name          string
	lowerIsBetter bool
	read          func(*bench.Result) float64
	format        func(float64) string
}

var (
	throughput = metric{
		name:   "deliveries/s",
		read:   func(r *bench.Result) float64 { return r.DeliveriesPerSecond },
		format: bench.Grouped[float64],
	}
	roundTrip = metric{
		name: "median latency", lowerIsBetter: true,
		read:   func(r *bench.Result) float64 { return r.Latency.P50 },
		format: bench.Micros,
	}
	memory = metric{
		name: "bytes/connection", lowerIsBetter: true,
		read:   func(r *bench.Result) float64 { return r.Broker.ResidentPerConnection },
		format: bench.Grouped[float64],
	}
	connects = metric{
		name:   "connects/s",
		read:   func(r *bench.Result) float64 { return r.ConnectsPerSecond },
		format: bench.Grouped[float64],
	}
)

func metricsOf(w bench.Workload) []metric {
	switch {
	case w.Shape == bench.Idle:
		return []metric{memory, connects}
	case strings.HasPrefix(w.Name, "ping"):
		return []metric{roundTrip}
	default:
		return []metric{throughput}
	}
}

// atLeastAsGood reports whether figure a equals or beats b.
func (m metric) atLeastAsGood(a, b float64) bool {
	if m.lowerIsBetter {
		return a <= b
	}
	return a >= b
}

// target is a bound on Weir's figure: a multiple of Mosquitto's, or else absolute.
type target struct{ timesMosquitto, absolute float64 }

// row names a row of the table.
type row struct{ workload, metric string }

var targets = map[row]target{
	{"fanin-q0", throughput.name}:  {timesMosquitto: 2},
	{"fanin-q1", throughput.name}:  {timesMosquitto: 1},
	{"fanout-q0", throughput.name}: {timesMosquitto: 5},
	{"fanout-q1", throughput.name}: {timesMosquitto: 1},
	{"p2p-q1", throughput.name}:    {timesMosquitto: 0.6},
	{"ping-q0", roundTrip.name}:    {timesMosquitto: 2},
	{"idle", memory.name}:          {absolute: 8000},
}

// verdict states the target and whether Weir meets it.
func (t target) verdict(m metric, weir, mosquitto figure) string {
	sign := "≥"
	if m.lowerIsBetter {
		sign = "≤"
	}
	goal, bound, known := fmt.Sprintf("%s %s", sign, m.format(t.absolute)), t.absolute, weir.valid()
	if t.timesMosquitto > 0 {
		goal, bound = fmt.Sprintf("%s %g× Mosquitto", sign, t.timesMosquitto), t.timesMosquitto*mosquitto.value
		known = known && mosquitto.valid()
	}
	switch {
	case weir.void || known && !m.atLeastAsGood(weir.value, bound):
		return goal + ": **missed**"
	case known:
		return goal + ": holds"
	default:
		return goal + ": not measured"
	}
}

package main

import (
	"fmt"
	"strings"

	"github.com/weirmq/weir/internal/bench"
)

// metric is one figure of a run.
type metric struct {
	name          string
	lowerIsBetter bool
	format        func(float64) string
}

func rate(name string) metric { return metric{name, false, bench.Grouped[float64]} }
func cost(name string) metric { return metric{name, true, bench.Grouped[float64]} }

// delay is in microseconds.
func delay(name string) metric { return metric{name, true, bench.Micros} }

// volume is in bytes.
func volume(name string) metric { return metric{name, true, megabytes} }

func megabytes(bytes float64) string { return bench.Grouped(bytes/1e6) + " MB" }

var (
	throughput = rate("deliveries/s")
	efficiency = rate("deliveries/CPU-second")
	connects   = rate("connects/s")
	memory     = cost("bytes/connection")
	resident   = volume("resident memory")
	roundTrip  = delay("median latency")
	p99        = delay("p99")
	p999       = delay("p99.9")
)

// The figures that only qualify others. The first two are in cores.
const (
	brokerCPU      = "broker CPU"
	loadCPU        = "load CPU"
	cpuPerDelivery = "CPU ns/delivery"
)

func processCPU(index int) string { return fmt.Sprint("CPU of process ", index+1) }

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

func (m metric) better(a, b figure) figure {
	if !a.measured || b.valid() && (a.void || !m.atLeastAsGood(a.value, b.value)) {
		return b
	}
	return a
}

package observe

import (
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/weirmq/weir/internal/control"
)

// NewRegistry returns the metrics that exist before there is a broker.
func NewRegistry(version string) *prometheus.Registry {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name:        "weir_build_info",
		Help:        "Always 1. The labels name the build.",
		ConstLabels: prometheus.Labels{"version": version, "go_version": runtime.Version()},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(build, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "weir"}))
	return registry
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("weir_"+name, help, labels, nil)
}

var (
	ready         = describe("ready", "1 while the broker accepts clients and its storage confirms writes.")
	connections   = describe("connections", "Open connections.")
	sessions      = describe("sessions", "Sessions, connected or not.")
	subscriptions = describe("subscriptions", "Subscriptions of all sessions.")
	backlogBytes  = describe("backlog_bytes", "Bytes held by stored backlogs.")
	backlogBudget = describe("backlog_budget_bytes", "Bytes that stored backlogs may hold together.")
	received      = describe("messages_received_total", "Messages received from publishers.")
	sent          = describe("messages_sent_total", "Messages sent to subscribers.")
	dropped       = describe("messages_dropped_total", "Messages refused or not delivered.", "cause")
	closed        = describe("connections_closed_total", "Connections refused or ended.", "cause")
)

// Collector reads an engine's counts at each scrape.
type Collector struct{ Engine control.Engine }

// Describe sends nothing: which causes appear is only known at a scrape.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect sends the current values.
func (c Collector) Collect(to chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int64) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
	}
	counter := func(desc *prometheus.Desc, value int64, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	var isReady int64
	if c.Engine.Ready() == nil {
		isReady = 1
	}
	stats := c.Engine.Stats()
	gauge(ready, isReady)
	gauge(connections, stats.Connections)
	gauge(sessions, stats.Sessions)
	gauge(subscriptions, stats.Subscriptions)
	gauge(backlogBytes, stats.BacklogBytes)
	gauge(backlogBudget, stats.BacklogBudget)
	counter(received, stats.MessagesIn)
	counter(sent, stats.MessagesOut)
	for cause, count := range stats.Dropped {
		counter(dropped, count, string(cause))
	}
	for cause, count := range stats.Closed {
		counter(closed, count, string(cause))
	}
}

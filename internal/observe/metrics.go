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
	prometheus.WrapRegistererWithPrefix("weir_", registry).MustRegister(collectors.NewGoCollector())
	return registry
}

// ProcessUsage returns the CPU time so far and the resident memory, where the system tells.
func ProcessUsage() (cpuSeconds float64, memoryBytes int64) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	families, _ := registry.Gather() // it reports no errors
	for _, family := range families {
		switch family.GetName() {
		case "process_cpu_seconds_total":
			cpuSeconds = family.Metric[0].GetCounter().GetValue()
		case "process_resident_memory_bytes":
			memoryBytes = int64(family.Metric[0].GetGauge().GetValue())
		}
	}
	return cpuSeconds, memoryBytes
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
	retained      = describe("retained_messages", "Retained messages.")
	dispatchLag   = describe("dispatch_lag_seconds", "Age of the oldest message that is being dispatched.")
	accepted      = describe("connections_accepted_total", "Connections that were accepted.")
	bytesIn       = describe("received_bytes_total", "Bytes of the MQTT packets from clients.")
	bytesOut      = describe("sent_bytes_total", "Bytes of the MQTT packets to clients.")
	storeTime     = describe("store_latency_seconds", "Time until the log confirms a batch of messages.")
	deliveryTime  = describe("delivery_latency_seconds", "Time from a message's publisher to a connected subscriber.")
	dropped       = describe("messages_dropped_total", "Messages refused or not delivered.", "cause")
	closed        = describe("connections_closed_total", "Connections refused or ended.", "cause")
)

// lossCauses start at zero, or an alert on their increase would miss the first loss.
var lossCauses = []control.Cause{control.BacklogFull, control.BacklogAge, control.BacklogBudget, control.QueueFull}

// Collector reads a node's share at each scrape.
type Collector struct {
	Node interface {
		Ready() error
		Share() Share
	}
}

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
	if c.Node.Ready() == nil {
		isReady = 1
	}
	stats := c.Node.Share()
	gauge(ready, isReady)
	gauge(connections, stats.Connections)
	gauge(sessions, stats.Sessions)
	gauge(subscriptions, stats.Subscriptions)
	gauge(backlogBytes, stats.BacklogBytes)
	gauge(backlogBudget, stats.BacklogBudget)
	counter(received, stats.MessagesIn)
	counter(sent, stats.MessagesOut)
	gauge(retained, stats.Retained)
	counter(accepted, stats.Connects)
	counter(bytesIn, stats.BytesIn)
	counter(bytesOut, stats.BytesOut)
	to <- prometheus.MustNewConstMetric(dispatchLag, prometheus.GaugeValue, stats.DispatchLag.Seconds())
	to <- histogram(storeTime, &stats.StoreLatency)
	to <- histogram(deliveryTime, &stats.DeliveryLatency)
	for _, cause := range lossCauses {
		if _, counted := stats.Dropped[cause]; !counted {
			counter(dropped, 0, string(cause))
		}
	}
	for cause, count := range stats.Dropped {
		counter(dropped, count, string(cause))
	}
	for cause, count := range stats.Closed {
		counter(closed, count, string(cause))
	}
}

func histogram(desc *prometheus.Desc, l *control.Latency) prometheus.Metric {
	buckets, count := map[float64]uint64{}, uint64(0)
	for i, n := range l.Buckets[:len(l.Buckets)-1] {
		count += uint64(n)
		buckets[control.LatencyBound(i).Seconds()] = count
	}
	return prometheus.MustNewConstHistogram(desc, uint64(l.Count()), float64(l.Micros)/1e6, buckets)
}

package observe

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weirmq/weir/internal/control"
)

var (
	extensionHealthy  = describe("extension_healthy", "1 while the extension reports no problem and its last reload succeeded.", "extension")
	extensionCalls    = describe("extension_calls_total", "Calls to the extension.", "extension", "hook")
	extensionFailures = describe("extension_failures_total", "Calls that failed, ran out of time or gave an invalid answer.", "extension", "hook")
	extensionReloads  = describe("extension_reloads_total", "Reloads of the extension.", "extension", "result")
	extensionLogDrops = describe("extension_log_lines_dropped_total", "Lines that the extension logged beyond its rate.", "extension")
)

// ExtensionCollector reads the extensions' counts, and their own metrics, at each scrape.
type ExtensionCollector struct{ Extensions control.Extensions }

// Describe sends nothing: extensions come and go.
func (ExtensionCollector) Describe(chan<- *prometheus.Desc) {}

// Collect sends the current values.
func (c ExtensionCollector) Collect(to chan<- prometheus.Metric) {
	for _, e := range c.Extensions.Extensions() {
		counter := func(desc *prometheus.Desc, value int64, labels ...string) {
			to <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), append([]string{e.Name}, labels...)...)
		}
		var healthy float64
		if e.Problem == "" {
			healthy = 1
		}
		to <- prometheus.MustNewConstMetric(extensionHealthy, prometheus.GaugeValue, healthy, e.Name)
		counter(extensionReloads, e.Reloads, "done")
		counter(extensionReloads, e.FailedReloads, "failed")
		counter(extensionLogDrops, e.DroppedLogLines)
		for _, hook := range e.Hooks {
			counter(extensionCalls, hook.Calls, hook.Name)
			counter(extensionFailures, hook.Failures, hook.Name)
		}
		for _, m := range e.Metrics {
			to <- ownMetric(e.Name, m)
		}
	}
}

// ownMetric has a prefix of its own, so that it cannot pass for one of the broker's.
func ownMetric(extension string, m control.Metric) prometheus.Metric {
	labels := prometheus.Labels{}
	maps.Copy(labels, m.Labels)
	labels["extension"] = extension
	desc := prometheus.NewDesc("weir_custom_"+m.Name, "Reported by an extension.", nil, labels)
	switch m.Kind {
	case control.Histogram:
		return prometheus.MustNewConstHistogram(desc, m.Count, m.Value, m.Buckets)
	case control.Counter:
		return prometheus.MustNewConstMetric(desc, prometheus.CounterValue, m.Value)
	default:
		return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, m.Value)
	}
}

package observe

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weirmq/weir/internal/control"
)

var (
	integrationState     = describe("integration_state", "1 for the state that the integration is in, and 0 for the others.", "integration", "state")
	integrationLag       = describe("integration_lag_messages", "Messages and events that wait for the sink, in this node's share.", "integration")
	integrationLagAge    = describe("integration_lag_seconds", "Age of the oldest of those.", "integration")
	integrationDelivered = describe("integration_delivered_total", "Messages and events that the sink has taken.", "integration")
	integrationRetries   = describe("integration_retries_total", "Attempts at a message or event that failed, and are repeated.", "integration")
	integrationRejected  = describe("integration_rejected_total", "Messages and events that the sink has rejected.", "integration")
	integrationDropped   = describe("integration_dropped_total", "Messages and events that the sink will never get.", "integration")
	integrationDead      = describe("integration_dead_letters", "Dead letters that are kept, in the whole cluster.", "integration")
	integrationRunning   = describe("integration_source_running", "1 while the source's loop runs on this node.", "integration")
	integrationRestarts  = describe("integration_source_restarts_total", "Times that the source's loop has ended by itself.", "integration")

	integrationStates = []control.IntegrationState{control.Running, control.Retrying, control.Paused, control.Removed}
)

// IntegrationCollector reads the state of the sinks and sources at each scrape.
type IntegrationCollector struct{ Integrations control.Integrations }

// Describe sends nothing: integrations come and go.
func (IntegrationCollector) Describe(chan<- *prometheus.Desc) {}

// Collect sends the current values.
func (c IntegrationCollector) Collect(to chan<- prometheus.Metric) {
	oneIf := map[bool]float64{true: 1}
	for _, i := range c.Integrations.Integrations() {
		gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
			to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{i.Name}, labels...)...)
		}
		counter := func(desc *prometheus.Desc, value int64) {
			to <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), i.Name)
		}
		for _, state := range integrationStates {
			gauge(integrationState, oneIf[i.State == state], string(state))
		}
		if i.Sink {
			gauge(integrationLag, float64(i.Lag))
			gauge(integrationLagAge, i.LagAge.Seconds())
			gauge(integrationDead, float64(i.DeadLetters))
			counter(integrationDelivered, i.Delivered)
			counter(integrationRetries, i.Retried)
			counter(integrationRejected, i.Rejected)
			counter(integrationDropped, i.Dropped)
		}
		if i.Source {
			gauge(integrationRunning, oneIf[i.Running])
			counter(integrationRestarts, i.Restarts)
		}
	}
}

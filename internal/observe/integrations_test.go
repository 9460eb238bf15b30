package observe

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weirmq/weir/internal/control"
)

type listed struct {
	control.Broker // nil: what the collector never calls
	all            []control.Integration
}

func (l listed) Integrations() []control.Integration { return l.all }

func TestIntegrationMetricsAreDocumentedAndCarryTheCounts(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(IntegrationCollector{listed{all: []control.Integration{
		{Name: "out", Sink: true, State: control.Retrying, Lag: 2, LagAge: 3 * time.Second, DeadLetters: 4, Delivered: 5, Retried: 6, Rejected: 7, Dropped: 8},
		{Name: "in", Source: true, State: control.Running, Running: true, Restarts: 9},
	}}})
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	manual, got := read(t, "../../docs/monitoring.md"), map[string]float64{}
	for _, family := range families {
		if !strings.Contains(manual, "`"+family.GetName()+"`") {
			t.Errorf("docs/monitoring.md does not list %s", family.GetName())
		}
		for _, metric := range family.Metric {
			name := strings.TrimPrefix(family.GetName(), "weir_integration_")
			for _, label := range metric.Label {
				name += " " + label.GetValue()
			}
			if value := metric.GetGauge().GetValue() + metric.GetCounter().GetValue(); value != 0 {
				got[name] = value
			}
		}
	}
	want := map[string]float64{
		"state out retrying": 1, "lag_messages out": 2, "lag_seconds out": 3, "dead_letters out": 4,
		"delivered_total out": 5, "retries_total out": 6, "rejected_total out": 7, "dropped_total out": 8,
		"state in running": 1, "source_running in": 1, "source_restarts_total in": 9,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

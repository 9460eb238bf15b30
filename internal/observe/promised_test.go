package observe

import (
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/compat"
)

type oneExtension struct{ control.Broker }

func (oneExtension) Extensions() []control.Extension {
	return []control.Extension{{Name: "one", Hooks: []control.Hook{{Name: "tick"}}}}
}

func TestPromisedMetrics(t *testing.T) {
	registry := NewRegistry("test")
	registry.MustRegister(
		Collector{&engine{stats: control.Stats{Closed: map[control.Cause]int64{control.TakenOver: 1}}}},
		ExtensionCollector{oneExtension{}},
		IntegrationCollector{listed{all: []control.Integration{{Name: "both", Sink: true, Source: true}}}},
	)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var listing compat.Listing
	for _, family := range families {
		// Those of the runtime and the process depend on Go and on the system.
		if name := family.GetName(); !strings.HasPrefix(name, "weir_go_") && !strings.HasPrefix(name, "weir_process_") {
			listing.Offer("%s: %s", name, strings.ToLower(family.GetType().String()))
			for _, label := range family.Metric[0].Label {
				listing.Offer("%s{%s}", name, label.GetName())
			}
		}
	}
	listing.Check(t, "metrics")
}

func TestPromisedEncodings(t *testing.T) {
	sample := Sample{Start: 1, End: 2, Figures: [...]int64{
		Connections: 3, Sessions: 4, Subscriptions: 5, BacklogBytes: 6, MessagesIn: 7, MessagesOut: 8, BytesIn: 9, BytesOut: 10, Dropped: 11,
	}}
	sample.Store.Micros, sample.Store.Buckets[1], sample.Delivery.Micros, sample.Delivery.Buckets[2] = 12, 13, 14, 15
	compat.Encoding(t, "history", append([]byte(hourKey(7_200_000)), Samples{sample}.Encode()...))
}

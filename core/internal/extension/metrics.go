package extension

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

// The bounds on one extension's metrics.
const (
	mostSeries   = 256
	mostLabels   = 8
	longestLabel = 128
)

var (
	metricName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)
	// bounds suit seconds as well as counts and sizes.
	bounds      = []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 100, 1e3, 1e4, 1e5, 1e6}
	metricKinds = map[sdk.MetricRequest_Kind]control.MetricKind{
		sdk.MetricRequest_COUNTER: control.Counter, sdk.MetricRequest_GAUGE: control.Gauge, sdk.MetricRequest_HISTOGRAM: control.Histogram,
	}
)

// metrics are an extension's own.
type metrics struct {
	mu     sync.Mutex
	series map[string]*control.Metric
	// shapes has each name's kind and label names, which must not vary.
	shapes map[string]string
}

func (m *metrics) record(r *sdk.MetricRequest) error {
	if err := checkMetric(r); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(r.Labels))
	shape, key := r.Kind.String()+" with the labels ["+strings.Join(names, " ")+"]", r.Name
	for _, name := range names {
		key += "\xff" + r.Labels[name]
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	series := m.series[key]
	switch first, known := m.shapes[r.Name]; {
	case known && first != shape:
		return fmt.Errorf("the metric %s is a %s", r.Name, first)
	case series == nil && len(m.series) == mostSeries:
		return fmt.Errorf("an extension may have %d series of metrics", mostSeries)
	case series == nil:
		if m.series == nil {
			m.series, m.shapes = map[string]*control.Metric{}, map[string]string{}
		}
		series = &control.Metric{Name: r.Name, Kind: metricKinds[r.Kind], Labels: maps.Clone(r.Labels), Buckets: map[float64]uint64{}}
		m.series[key], m.shapes[r.Name] = series, shape
	}
	apply(series, r.Value)
	return nil
}

func apply(series *control.Metric, value float64) {
	if series.Kind == control.Gauge {
		series.Value = 0
	}
	series.Value += value
	if series.Kind != control.Histogram {
		return
	}
	series.Count++
	for _, bound := range bounds {
		var within uint64
		if value <= bound {
			within = 1
		}
		series.Buckets[bound] += within
	}
}

func checkMetric(r *sdk.MetricRequest) error {
	switch {
	case metricKinds[r.GetKind()] == "":
		return fmt.Errorf("%v is not a kind of metric", r.GetKind())
	case !metricName.MatchString(r.Name):
		return fmt.Errorf("the metric's name %.100q does not match %s", r.Name, metricName)
	case math.IsNaN(r.Value) || math.IsInf(r.Value, 0) || r.Kind == sdk.MetricRequest_COUNTER && r.Value < 0:
		return errors.New("a metric's value must be finite, and a counter's not negative")
	case len(r.Labels) > mostLabels:
		return fmt.Errorf("a metric may have %d labels", mostLabels)
	}
	for name, value := range r.Labels {
		if !metricName.MatchString(name) || name == "le" || name == "extension" || len(value) > longestLabel || !utf8.ValidString(value) {
			return fmt.Errorf("the label %.100q must match %s, not be le or extension, and hold up to %d bytes of UTF-8", name, metricName, longestLabel)
		}
	}
	return nil
}

func (m *metrics) all() []control.Metric {
	m.mu.Lock()
	defer m.mu.Unlock()
	var all []control.Metric
	for _, key := range slices.Sorted(maps.Keys(m.series)) {
		series := *m.series[key]
		series.Buckets = maps.Clone(series.Buckets)
		all = append(all, series)
	}
	return all
}

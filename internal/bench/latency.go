package bench

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const maxLatency = time.Hour

// Latency is the time from sending to delivery, in microseconds.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99_9"`
	Max  float64 `json:"max"`
}

// latencies keeps every delivery's time to three digits. Messages that were
// written together and read together share one, and enter the histogram as one run.
type latencies struct {
	histogram *hdrhistogram.Histogram
	latest    time.Duration
	repeats   int64
}

func newLatencies() latencies {
	return latencies{histogram: hdrhistogram.New(1, int64(maxLatency), 3)}
}

func (l *latencies) record(d time.Duration) {
	if d != l.latest {
		l.endRun()
		l.latest = d
	}
	l.repeats++
}

func (l *latencies) endRun() {
	_ = l.histogram.RecordValues(int64(min(max(l.latest, 0), maxLatency)), l.repeats) // fails only out of range
	l.repeats = 0
}

func (l *latencies) summary() *Latency {
	l.endRun()
	if l.histogram.TotalCount() == 0 {
		return nil
	}
	at := func(percentile float64) float64 {
		return float64(l.histogram.ValueAtPercentile(percentile)) / float64(time.Microsecond)
	}
	return &Latency{P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), Max: at(100)}
}

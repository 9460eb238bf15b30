package api

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// CPU use is the mean since an earlier reading, whose age is between these.
const (
	shortestReading = 200 * time.Millisecond
	longestReading  = time.Minute
)

// loadMeter measures this process, and does nothing between questions.
type loadMeter struct {
	mu   sync.Mutex
	last reading
	busy float64
}

type reading struct {
	time               time.Time
	cpuSeconds, memory float64
}

func readProcess() reading {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	families, _ := registry.Gather() // what this system cannot tell stays zero
	r := reading{time: time.Now()}
	for _, family := range families {
		switch family.GetName() {
		case "process_cpu_seconds_total":
			r.cpuSeconds = family.GetMetric()[0].GetCounter().GetValue()
		case "process_resident_memory_bytes":
			r.memory = family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	return r
}

func (m *loadMeter) measure(ctx context.Context) (cores float64, memory int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.last.time) > longestReading {
		m.last = readProcess()
		select {
		case <-time.After(shortestReading):
		case <-ctx.Done():
		}
	}
	if time.Since(m.last.time) >= shortestReading {
		now := readProcess()
		m.busy, m.last = (now.cpuSeconds-m.last.cpuSeconds)/now.time.Sub(m.last.time).Seconds(), now
	}
	return math.Round(m.busy*100) / 100, int64(m.last.memory)
}

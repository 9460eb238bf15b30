package observe

import (
	"time"

	"github.com/weirmq/weir/internal/control"
)

// Chart adds up nodes' samples in steps of equal length.
type Chart struct {
	from, to, step int64
	steps          []tallyOfStep
	// covered is where each node's finest samples begin.
	covered map[string]int64
}

type tallyOfStep struct {
	// start and end bound the part of the step in which some node ran.
	start, end int64
	// sums has each size times milliseconds, and each count.
	sums            [figureCount]float64
	store, delivery control.Latency
}

// Point is one step of a Chart.
type Point struct {
	Time   time.Time
	Length time.Duration
	// Figures has the mean of each size, and each count's rate per second.
	Figures         [figureCount]float64
	Store, Delivery control.Latency
}

// NewChart returns an empty Chart of the time from from to to.
func NewChart(from, to time.Time, step time.Duration) *Chart {
	c := &Chart{from: from.UnixMilli(), to: to.UnixMilli(), step: step.Milliseconds(), covered: map[string]int64{}}
	c.steps = make([]tallyOfStep, (c.to-c.from)/c.step+1)
	return c
}

// Add takes a node's encoded Samples. Its recent ones come first, and then stand in
// for the stored ones of the same time.
func (c *Chart) Add(node string, encoded []byte, recent bool) error {
	samples, err := decodeSamples(encoded)
	until := c.to
	if start, ok := c.covered[node]; ok {
		until = min(until, start)
	}
	for i := range samples {
		c.spread(&samples[i], max(c.from, samples[i].Start), min(until, samples[i].End))
	}
	if recent && len(samples) > 0 {
		c.covered[node] = samples[0].Start
	}
	return err
}

// spread adds a part of a sample to the steps that it overlaps.
func (c *Chart) spread(s *Sample, from, to int64) {
	// A node reads its figures a moment after a step's end, which is no part of the next.
	const lateness = 500
	for from < to {
		i := (from - c.from) / c.step
		t, end := &c.steps[i], min(to, c.from+(i+1)*c.step)
		for figure, value := range s.Figures {
			weighted := float64(value) * float64(end-from)
			if figure >= firstCount {
				weighted /= float64(s.End - s.Start)
			}
			t.sums[figure] += weighted
		}
		if end-from >= min(lateness, (s.End-s.Start)/2) {
			t.store.Add(&s.Store)
			t.delivery.Add(&s.Delivery)
		}
		if t.end == 0 {
			t.start = from
		}
		t.start, t.end, from = min(t.start, from), max(t.end, end), end
	}
}

// Points leaves out the steps in which no node ran.
func (c *Chart) Points() (points []Point) {
	for i, t := range c.steps {
		if t.end == 0 {
			continue
		}
		p := Point{
			Time: time.UnixMilli(c.from + int64(i)*c.step), Length: time.Duration(t.end-t.start) * time.Millisecond,
			Store: t.store, Delivery: t.delivery,
		}
		for figure, sum := range t.sums {
			if p.Figures[figure] = sum / float64(t.end-t.start); figure >= firstCount {
				p.Figures[figure] *= 1000
			}
		}
		points = append(points, p)
	}
	return points
}

package bench

import (
	"math"
	"time"
)

// schedule numbers the messages of all publishers and says how many may be sent.
// With a rate, each has a due time that no delay of the broker moves, so time
// spent waiting for the window counts as latency.
type schedule struct {
	start    time.Duration
	interval float64 // nanoseconds from one message to the next; 0 without a rate
	total    uint64
	released uint64
}

func newSchedule(c *Config, start time.Duration) schedule {
	s := schedule{start: start, total: math.MaxUint64}
	if c.Rate > 0 {
		s.interval = float64(time.Second) / c.Rate
	}
	if c.Messages > 0 {
		s.total = min(uint64(c.Messages), 1<<sequenceBits) * uint64(c.Publishers)
	}
	return s
}

func (s *schedule) paced() bool { return s.interval > 0 }

func (s *schedule) due(position uint64) time.Duration {
	return s.start + time.Duration(math.Ceil(float64(position)*s.interval))
}

// release lets go all that is due.
func (s *schedule) release(now time.Duration) {
	s.released = s.total
	if s.paced() {
		s.released = min(s.total, uint64(float64(now-s.start)/s.interval)+1)
	}
}

// stop withdraws all that is not sent.
func (s *schedule) stop() { s.total, s.released = 0, 0 }

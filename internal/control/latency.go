package control

import (
	"math/bits"
	"time"
)

// Latency is a histogram of durations. Bucket i counts those up to LatencyBound(i)
// that no earlier one has, and the last one all the rest.
type Latency struct {
	Buckets [17]int64
	Micros  int64
}

// LatencyBound doubles from a millisecond.
func LatencyBound(bucket int) time.Duration { return time.Millisecond << bucket }

// Observe counts one duration. It is cheap enough for every message.
func (l *Latency) Observe(micros int64) {
	micros = max(1, micros)
	l.Buckets[min(bits.Len64(uint64(micros-1)/1000), len(l.Buckets)-1)]++
	l.Micros += micros
}

// Add counts all that other has.
func (l *Latency) Add(other *Latency) {
	for i, count := range other.Buckets {
		l.Buckets[i] += count
	}
	l.Micros += other.Micros
}

// Count returns how many durations it has.
func (l *Latency) Count() (count int64) {
	for _, n := range l.Buckets {
		count += n
	}
	return count
}

// Quantile estimates as Prometheus does, by a straight line within a bucket.
func (l *Latency) Quantile(q float64) time.Duration {
	rank, lower := q*float64(l.Count()), time.Duration(0)
	for i, count := range l.Buckets[:len(l.Buckets)-1] {
		if rank <= float64(count) {
			return lower + time.Duration(float64(LatencyBound(i)-lower)*rank/float64(max(1, count)))
		}
		rank, lower = rank-float64(count), LatencyBound(i)
	}
	return lower
}

package observe

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/weirmq/weir/internal/control"
)

// sampleFormat leads a run of Samples. Each says how many numbers it has, so more
// may be added at the end without changing it.
const sampleFormat = 1

var errUnreadableSamples = errors.New("the history is damaged, or was stored by a newer Weir")

// The figures of a Sample. They are stored in this order, before its latencies.
const (
	// Sizes, as of its end.
	Connections = iota
	Sessions
	Subscriptions
	BacklogBytes
	// Counts of what happened during it.
	MessagesIn
	MessagesOut
	BytesIn
	BytesOut
	Dropped
	figureCount

	firstCount = MessagesIn
)

// Sample is what one node did from Start to End, which are Unix milliseconds.
type Sample struct {
	Start, End      int64
	Figures         [figureCount]int64
	Store, Delivery control.Latency
}

// reading is a Sample whose counts are since the process started.
func reading(now time.Time, s Share) Sample {
	return Sample{End: now.UnixMilli(), Store: s.StoreLatency, Delivery: s.DeliveryLatency, Figures: [...]int64{
		Connections: s.Connections, Sessions: s.Sessions, Subscriptions: s.Subscriptions, BacklogBytes: s.BacklogBytes,
		MessagesIn: s.MessagesIn, MessagesOut: s.MessagesOut, BytesIn: s.BytesIn, BytesOut: s.BytesOut, Dropped: Total(s.Dropped),
	}}
}

// since returns what happened between two readings.
func (s Sample) since(earlier Sample) Sample {
	const firstCounted = 2 + firstCount
	before := earlier.numbers()[firstCounted:]
	for i, number := range s.numbers()[firstCounted:] {
		*number -= *before[i]
	}
	s.Start = earlier.End
	return s
}

// numbers lists them all in their stored order.
func (s *Sample) numbers() []*int64 {
	numbers := append(make([]*int64, 0, 64), &s.Start, &s.End)
	for i := range s.Figures {
		numbers = append(numbers, &s.Figures[i])
	}
	for _, l := range []*control.Latency{&s.Store, &s.Delivery} {
		numbers = append(numbers, &l.Micros)
		for i := range l.Buckets {
			numbers = append(numbers, &l.Buckets[i])
		}
	}
	return numbers
}

// Samples are one node's, oldest first.
type Samples []Sample

// Encode returns the form in which they are stored, and cross between nodes.
func (all Samples) Encode() []byte {
	data := []byte{sampleFormat}
	for i := range all {
		numbers := all[i].numbers()
		data = append(data, byte(len(numbers)))
		for _, number := range numbers {
			data = binary.AppendVarint(data, *number)
		}
	}
	return data
}

func decodeSamples(data []byte) (all Samples, err error) {
	if len(data) == 0 || data[0] != sampleFormat {
		return nil, errUnreadableSamples
	}
	var s Sample
	numbers := s.numbers()
	for data = data[1:]; len(data) > 0; all = append(all, s) {
		count := int(data[0])
		if count < 2 { // its Start and End
			return nil, errUnreadableSamples
		}
		s, data = Sample{}, data[1:]
		for i := range count {
			number, size := binary.Varint(data)
			if size <= 0 {
				return nil, errUnreadableSamples
			}
			if data = data[size:]; i < len(numbers) {
				*numbers[i] = number
			}
		}
	}
	return all, nil
}

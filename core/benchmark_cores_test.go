package core_test

import (
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

const (
	fanIns             = 8
	publishersPerFanIn = 16
	window             = 64
)

// fanIn is a subscriber with its publishers, which send a message for each that it
// receives. All of that happens within the broker's writes to the subscriber.
type fanIn struct {
	subscriber memoryClient
	publishers [publishersPerFanIn]struct {
		memoryClient
		message        codec.Publish
		sent, received uint64
	}
	acks, packets []byte
	subscribed    bool
	count         int64

	delivered, faults *atomic.Int64
}

// BenchmarkFanIns runs on connections in memory, so that it scales as the broker
// does, with no load generator or network stack on the processors.
func BenchmarkFanIns(b *testing.B) {
	for qos := range byte(2) {
		b.Run(fmt.Sprintf("q%d", qos), func(b *testing.B) {
			broker, _ := run(b, options(b.TempDir()))
			var delivered, faults atomic.Int64
			for i := range fanIns {
				(&fanIn{delivered: &delivered, faults: &faults}).join(b, broker, i, qos)
			}
			time.Sleep(*duration / 20) // until the windows are full
			before, start := delivered.Load(), time.Now()
			time.Sleep(*duration)
			b.ReportMetric(float64(delivered.Load()-before)/time.Since(start).Seconds(), "deliveries/s")
			if open := control.Of(broker).Stats().Connections; faults.Load() > 0 || open != fanIns*(publishersPerFanIn+1) {
				b.Fatalf("%d messages were out of order, and %d connections are open", faults.Load(), open)
			}
		})
	}
}

func (f *fanIn) join(b *testing.B, broker *core.Broker, index int, qos byte) {
	for i := range f.publishers {
		p := &f.publishers[i]
		p.message = codec.Publish{Topic: fmt.Appendf(nil, "plant/%d/%d", index, i), Payload: make([]byte, 64), QoS: qos}
		p.message.Payload[0] = byte(i)
		p.join(b, broker, codec.Connect{ClientID: fmt.Sprintf("sensor-%d-%d", index, i), CleanStart: true}, "", 0)
	}
	f.subscriber.receive, f.subscriber.flush = f.receive, f.flush
	f.subscriber.join(b, broker, codec.Connect{ClientID: fmt.Sprint("reader-", index), CleanStart: qos == 0}, fmt.Sprintf("plant/%d/+", index), qos)
}

func (f *fanIn) receive(_ *memoryClient, frame codec.Frame) {
	var message codec.Publish
	if frame.Type() != codec.TypePublish {
		f.subscribed = f.subscribed || frame.Type() == codec.TypeSuback
		return
	}
	if message.Decode(frame, codec.V311) != nil {
		f.faults.Add(1)
		return
	}
	p := &f.publishers[message.Payload[0]]
	if binary.BigEndian.Uint64(message.Payload[1:]) != p.received {
		f.faults.Add(1)
	}
	p.received++
	f.count++
	if message.QoS > 0 {
		ack := codec.Ack{Kind: codec.TypePuback, PacketID: message.PacketID}
		f.acks = ack.Append(f.acks, codec.V311)
	}
}

func (f *fanIn) flush() {
	if !f.subscribed {
		return
	}
	f.delivered.Add(f.count)
	if f.count = 0; len(f.acks) > 0 {
		f.subscriber.send(f.acks)
		f.acks = f.acks[:0]
	}
	for i := range f.publishers {
		p := &f.publishers[i]
		for f.packets = f.packets[:0]; p.sent < p.received+window; p.sent++ {
			binary.BigEndian.PutUint64(p.message.Payload[1:], p.sent)
			p.message.PacketID = uint16(p.sent%65_535) + 1
			f.packets = p.message.Append(f.packets, codec.V311)
		}
		if len(f.packets) > 0 {
			p.send(f.packets)
		}
	}
}

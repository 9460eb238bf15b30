package conformance

import (
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

const (
	// floodSize is the payload of each message in a flood.
	floodSize = 32 << 10
	// floodLimit is how many of them no bounded buffer takes: 256 MiB.
	floodLimit = 8192
)

// shrinkBuffers keeps the kernel from hiding much of a backlog.
func (c *client) shrinkBuffers() *client {
	c.b.t.Helper()
	c.b.must("shrink the read buffer", c.socket.SetReadBuffer(128<<10))
	c.b.must("shrink the write buffer", c.socket.SetWriteBuffer(128<<10))
	return c
}

// floodUntilPaused publishes a series until the broker stops reading. finish
// waits for the write that is stuck, and returns the number of messages.
func (c *client) floodUntilPaused(topic string, qos byte, bystander *client) (finish func() int) {
	b := c.b
	b.t.Helper()
	var (
		sent atomic.Int64
		stop atomic.Bool
	)
	done := make(chan error, 1)
	go func() {
		var err error
		for n := 0; n < floodLimit && err == nil && !stop.Load(); n++ {
			err = c.WritePatiently(withID(padded(topic, qos, n, n+1, floodSize)[0], uint16(n+1)))
			sent.Add(1)
		}
		done <- err
	}()
	// A pause shows only as a writer that gets nowhere while every shard has turns.
	for last, idleRounds := int64(0), 0; idleRounds < 15; idleRounds++ {
		if !clustered || idleRounds%5 == 4 { // there it takes many requests to Kafka
			b.advance(0)
		}
		bystander.giveTurns()
		if now := sent.Load(); now != last || now == 0 {
			last, idleRounds = now, 0
		}
	}
	stop.Store(true)
	if sent.Load() == floodLimit {
		b.t.Fatalf("the broker took %d MiB and went on reading", floodLimit*floodSize>>20)
	}
	return func() int {
		b.t.Helper()
		select {
		case err := <-done:
			b.must("flood", err)
		case <-time.After(wire.Timeout):
			b.t.Fatal("the broker never read on")
		}
		return int(sent.Load())
	}
}

// overflow publishes a series until a queue is full, and returns its length. A
// witness must get it all, which shows that the slow subscriber slows nobody.
func (b *broker) overflow(topic string, qos byte) (sent int) {
	b.t.Helper()
	publisher, witness := b.publisher(), b.subscriber(v5, "witness", topic, qos)
	for ; sent < floodLimit; sent += 4 {
		if s := b.stats(); s.Dropped[control.QueueFull]+s.Closed[control.QueueFull] > 0 {
			witness.disconnect()
			return sent
		}
		batch := padded(topic, qos, sent, sent+4, floodSize)
		publisher.publishAll(batch)
		witness.expect(batch...)
	}
	b.t.Fatalf("no queue was full after %d MiB", floodLimit*floodSize>>20)
	return sent
}

// drain reads messages up to the first other packet, and returns that
// and the messages' numbers.
func (c *client) drain() (numbers []int, end codec.Packet) {
	c.b.t.Helper()
	for {
		packet, err := c.Read()
		c.b.must("drain", err)
		p, ok := packet.(*codec.Publish)
		if !ok {
			return numbers, packet
		}
		numbers = append(numbers, numberOf(c.b.t, p))
	}
}

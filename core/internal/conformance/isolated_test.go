package conformance

import (
	"slices"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

var queueLimits = map[string]limits.Limits{
	"messages": {QueueMessages: 32},
	"bytes":    {QueueBytes: 32 * floodSize},
	"budget":   {QueueBudget: 32 * floodSize},
}

// deaf is a subscriber to "a" that the test will leave unread.
func (b *broker) deaf(listener string, qos byte, k kind) *client {
	b.t.Helper()
	c := b.dialOver(listener, v5).login(k.id, k.session).shrinkBuffers()
	c.Subscribe("a", qos)
	return c
}

// Isolated: QoS 0 for a subscriber that never reads is dropped at each limit,
// and what arrives and what is counted add up.
func TestQoS0IsDroppedForASlowSubscriber(t *testing.T) {
	each(t, queueLimits, func(t *testing.T, l limits.Limits) {
		b := startLimited(t, l)
		c := b.deaf(overTCP, 0, clean)
		sent := b.overflow("a", 0)
		var got []int
		b.await("every message has arrived or is counted", func() bool {
			c.Send(&codec.Pingreq{})
			numbers, _ := c.drain()
			got = append(got, numbers...)
			return len(got)+int(b.stats().Dropped[control.QueueFull]) >= sent
		})
		if !slices.IsSorted(got) {
			t.Fatalf("got the numbers %v", got)
		}
		b.expectDropped(control.QueueFull, sent-len(got))
		c.expectQuiet()
	})
}

// Isolated: a clean session is disconnected rather than left with a silent gap.
func TestSlowCleanSessionIsDisconnected(t *testing.T) {
	eachPair(t, queueLimits, ackedQoS, func(t *testing.T, l limits.Limits, qos byte) {
		b := startLimited(t, l)
		c := b.subscriber(v5, "slow", "a", qos, receiveMaximum(1))
		b.overflow("a", qos)
		c.take(padded("a", qos, 0, 1, floodSize)[0])
		c.ExpectDisconnect(codec.QuotaExceeded)
		c.expectCause(control.QueueFull)
	})
}

// Isolated: closing does not wait for a socket that never drains.
func TestDeafSubscriberCanBeClosed(t *testing.T) {
	each(t, transports, func(t *testing.T, listener string) {
		b := startLimited(t, queueLimits["messages"])
		deaf := b.deaf(listener, 0, clean)
		b.overflow("a", 0)
		b.connect(v5, deaf.id).expectQuiet()
		deaf.expectCause(control.TakenOver)
	})
}

// Isolated, Delivered: a persistent session's backlog waits in storage, beyond
// the reach of the queue limits.
func TestSlowPersistentSubscriberLosesNothing(t *testing.T) {
	each(t, persistentKinds, func(t *testing.T, k kind) {
		b := startLimited(t, queueLimits["messages"])
		c, sent := b.deaf(overTCP, 1, k), padded("a", 1, 0, 160, floodSize)
		publisher, witness := b.publisher(), b.subscriber(v5, "witness", "a", 1)
		for batch := range slices.Chunk(sent, 10) {
			publisher.publishAll(batch)
			witness.expect(batch...)
		}
		c.expect(sent...)
	})
}

// MQTT-3.12.4-1, MQTT-3.3.4-1: answers are neither dropped with the messages in
// a full queue nor kept waiting behind them.
func TestAnswersOvertakeAFullQueue(t *testing.T) {
	each(t, transports, func(t *testing.T, listener string) {
		b := startLimited(t, limits.Limits{QueueMessages: 128})
		c, watcher := b.deaf(listener, 0, clean), b.subscriber(v5, "watcher", "b", 1)
		b.overflow("a", 0)
		c.Send(&codec.Pingreq{}, withID(message("b", "heard", 1), 1))
		watcher.expect(message("b", "heard", 1))

		_, first := c.drain()
		expectPacket(t, first, &codec.Pingresp{})
		_, second := c.drain()
		expectPacket(t, second, ack(codec.TypePuback, 1))
		wire.Expect[*codec.Publish](c.Client)
	})
}

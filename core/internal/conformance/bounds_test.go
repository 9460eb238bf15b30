package conformance

import (
	"slices"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// Once, Delivered: refusing the repeat of a message frees its packet ID for the next.
func TestRefusedRepeatFreesItsIDAfterAnOutage(t *testing.T) {
	each(t, outages, func(t *testing.T, o outage) {
		b := start(t)
		b.subscriber(v5, "listener", "#", 2, persistent).disconnect()
		first := withID(message("a/b/c", "0", 2), 7)
		publisher := b.connect(v5, "publisher", persistent)
		publisher.Send(first)
		publisher.expectAck(codec.TypePubrec, 7, codec.Success)
		b.limits.TopicLevels = 2
		o.strike(b)
		publisher = b.resume(v5, "publisher")
		publisher.expectRejected(repeated(first), codec.TopicNameInvalid)
		publisher.Publish(withID(message("a", "1", 2), 7))
		b.resume(v5, "listener").expect(message("a/b/c", "0", 2), message("a", "1", 2))
	})
}

// Isolated: what is in flight can be shed by no limit, so it has a bound in bytes.
func TestBytesInFlightAreBounded(t *testing.T) {
	b := start(t)
	c, publisher := b.subscriber(v5, "device", "a", 1, persistent), b.publisher()
	sent := padded("a", 1, 0, 5, 3<<20)
	publisher.publishAll(sent)
	oldest := c.take(sent[0])
	c.take(sent[1])
	c.take(sent[2])
	b.awaitDispatch()
	c.Send(&codec.Pingreq{})
	wire.Expect[*codec.Pingresp](c.Client)
	c.Acknowledge(oldest)
	c.take(sent[3])
}

// Isolated: one SUBSCRIBE is a bounded amount of work.
func TestOnlySoManyFiltersOfOneSubscribeAreTaken(t *testing.T) {
	const taken = 10_000
	b := startLimited(t, limits.Limits{Subscriptions: 5})
	b.publisher().Publish(retained("a", "kept", 1))
	c := b.connect(v5, "device")
	reasons := c.Request(codec.Subscribe{Subscriptions: slices.Repeat([]codec.Subscription{{Filter: "a", QoS: 1}}, taken+1)})
	expectReasons(t, reasons[taken-1:], codec.GrantedQoS1, codec.QuotaExceeded)
	c.expect(retained("a", "kept", 1))
	c.expectQuiet()
}

// Wills: a client that leaves properly and comes straight back has all its last
// packets read first, although they were waiting.
func TestQuickReconnectKeepsTheOldConnectionsLastPackets(t *testing.T) {
	b := start(t)
	listener := b.subscriber(v5, "listener", "#", 1)
	old := b.connect(v5, "device", persistent, willOf(message("will", "gone", 1)))
	packets := []codec.Packet{}
	for id := range uint16(20) { // each makes the rest wait for storage
		packets = append(packets, &codec.Subscribe{PacketID: id + 1, Subscriptions: []codec.Subscription{{Filter: "other"}}})
	}
	old.Send(append(packets, message("a", "last", 0), &codec.Disconnect{})...)
	old.Close()
	b.resume(v5, "device").Publish(message("a", "next", 1))
	listener.expect(message("a", "last", 0), message("a", "next", 1))
}

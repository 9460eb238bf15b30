package bench

import (
	"fmt"
	"time"

	"github.com/weirmq/weir/core/codec"
)

// subscriber acknowledges messages and enters them in the tally.
type subscriber struct {
	client
	traffic *traffic
	// flows[i] is that of publisher firstPublisher+i.
	firstPublisher int
	flows          []flow
	// unreleased has a bit for each packet ID between PUBLISH and PUBREL.
	unreleased *[1 << 10]uint64
}

func (s *subscriber) writable() {}

func (s *subscriber) handle(frame codec.Frame, now time.Duration) error {
	switch frame.Type() {
	case codec.TypePublish:
		var message codec.Publish
		if err := message.Decode(frame, s.fleet.version); err != nil {
			return fmt.Errorf("the broker sent a bad PUBLISH: %w", err)
		}
		if s.accept(&message) {
			s.count(&message, now)
		}
		return nil
	case codec.TypePubrel:
		var release codec.Ack
		if err := release.Decode(frame, s.fleet.version); err != nil {
			return fmt.Errorf("the broker sent a bad PUBREL: %w", err)
		}
		s.setUnreleased(release.PacketID, false)
		s.acknowledge(codec.TypePubcomp, release.PacketID)
		return nil
	default:
		return unexpected(frame)
	}
}

// accept acknowledges a message, and reports whether an application would see
// it: not if it is a QoS 2 retransmission (MQTT-4.3.3-10).
func (s *subscriber) accept(message *codec.Publish) bool {
	switch message.QoS {
	case 1:
		s.acknowledge(codec.TypePuback, message.PacketID)
	case 2:
		s.acknowledge(codec.TypePubrec, message.PacketID)
		return !s.setUnreleased(message.PacketID, true)
	}
	return true
}

func (s *subscriber) setUnreleased(packetID uint16, on bool) (was bool) {
	if s.unreleased == nil {
		s.unreleased = new([1 << 10]uint64)
	}
	word, bit := &s.unreleased[packetID/64], uint64(1)<<(packetID%64)
	if was = *word&bit != 0; was != on {
		*word ^= bit
	}
	return was
}

func (s *subscriber) count(message *codec.Publish, now time.Duration) {
	t := s.traffic
	stamp, intact := t.payload.read(message.Payload)
	index := stamp.publisher - s.firstPublisher
	if !intact || message.QoS != t.message.QoS || index < 0 || index >= len(s.flows) ||
		stamp.sequence >= t.publishers[stamp.publisher].window.next {
		t.corrupt++
		return
	}
	flow, sender := &s.flows[index], t.publishers[stamp.publisher]
	awaited := flow.next
	switch flow.record(stamp.sequence) {
	case newest:
		// What was skipped leaves the window too, or one loss would end all sending.
		if sender.window.pass(awaited, stamp.sequence) {
			sender.wake()
		}
	case late:
		t.reordered++
	case repeated:
		t.duplicates++
		return
	}
	t.delivered++
	t.latency.record(now - stamp.sent)
}

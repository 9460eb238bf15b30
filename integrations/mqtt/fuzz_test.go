package mqtt

import (
	"bufio"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/integrations/internal/relay"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

// Whatever the other broker sends is cut into packets where our own codec cuts it.
func FuzzPackets(f *testing.F) {
	for _, version := range []codec.Version{codec.V311, codec.V5} {
		for _, p := range []codec.Packet{
			&codec.Publish{Topic: []byte("t"), QoS: 1, PacketID: 1, Payload: []byte("x"), Properties: codec.Properties{}.AddUser("a", "b")},
			&codec.Connack{}, &codec.Disconnect{}, &codec.Ack{Kind: codec.TypePubrec, PacketID: 1},
		} {
			f.Add(p.Append(nil, version), uint8(0))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		var frame []byte
		var err error
		fuzzing.Frugal(t, len(data), func() { frame, err = readFrame(bufio.NewReader(fuzzing.InPieces(data, piece))) })
		if _, size, _ := codec.Split(data, largestControl); size > 0 && size <= len(data) && (err != nil || len(frame) != size) {
			t.Fatalf("it has %d bytes, %v, want %d", len(frame), err, size)
		}
		for _, version := range []string{v5, "3.1.1"} {
			if err == nil {
				fuzzing.Frugal(t, len(frame), func() { _, _ = decode(frame, version) })
			}
		}
	})
}

// A rule and its reverse give a topic back.
func FuzzRule(f *testing.F) {
	f.Add("$share/g/a/+/#", "b/+/c/#", "a/1/2/3")
	f.Fuzz(func(t *testing.T, from, to, topic string) {
		r := rule{From: from, To: to}
		if r.check() != nil || !codec.ValidTopic(topic) {
			return
		}
		mapped, ok := r.apply(topic)
		if ok != relay.Overlap(r.filter(), topic) {
			t.Fatalf("it applies: %v; Overlap differs", ok)
		}
		reverse := rule{From: r.target(), To: r.filter()}
		if back, _ := reverse.apply(mapped); ok && !reverse.shared() && mapped != "" && mapped[0] != '$' && back != topic {
			t.Errorf("it became %q, and then %q", mapped, back)
		}
	})
}

func FuzzSize(f *testing.F) {
	f.Add([]byte(`"128 KiB"`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s size
		if s.UnmarshalJSON(data) == nil && (s < 1 || s > largestPacket) {
			t.Errorf("it passes as %d", s)
		}
	})
}

package codec

import "testing"

func telemetry(properties Properties) *Publish {
	return &Publish{Topic: []byte("fleet/device-0000042/temp"), Payload: make([]byte, 64), QoS: 1, PacketID: 7, Properties: properties}
}

func someProperties() Properties {
	return Properties{}.AddNumber(PropMessageExpiry, 60).AddText(PropContentType, "text/plain").AddUser("unit", "°C")
}

// The variables live inside the measured function, so that one that escapes to the heap is counted too.
func TestMessagePathDoesNotAllocate(t *testing.T) {
	plainPublish, richPublish := telemetry(nil).Append(nil, V5), telemetry(someProperties()).Append(nil, V5)
	plainAck, richAck := framed("40 0001"), framed("50 0001 87 05 1f 'no")
	hugeHeader, out := wire("30 ffffff7f"), make([]byte, 0, 1024)
	allocations := testing.AllocsPerRun(100, func() {
		for _, b := range [][]byte{plainPublish, richPublish} {
			var p Publish
			if frame, _, _ := Split(b, MaxPacketSize); p.Decode(frame, V5) != nil || len(p.Append(out, V5)) != p.Size(V5) {
				t.Fatal("PUBLISH did not pass")
			}
			expiry, _ := p.Properties.Number(PropMessageExpiry)
			contentType, _ := p.Properties.Data(PropContentType)
			kept := Properties(out).AddExcept(p.Properties, PropMessageExpiry, PropTopicAlias).AddNumber(PropMessageExpiry, expiry)
			for property := range kept.All() {
				if property.ID == PropContentType && len(property.Data) != len(contentType) {
					t.Fatal("the content type changed")
				}
			}
		}
		for _, b := range [][]byte{plainAck, richAck} {
			var a Ack
			if frame, _, _ := Split(b, MaxPacketSize); a.Decode(frame, V5) != nil || len(a.Append(out, V5)) != len(b) {
				t.Fatal("the acknowledgement did not pass")
			}
		}
		if _, size, _ := Split(hugeHeader, MaxPacketSize); size != MaxPacketSize || !ValidTopic("a/topic/that/is/longer/than/thirty-two/bytes") {
			t.Fatal("wrong answer")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkSplit(b *testing.B) {
	buf := telemetry(nil).Append(nil, V5)
	for b.Loop() {
		if _, _, err := Split(buf, MaxPacketSize); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkPackets(b *testing.B) {
	for _, c := range []struct {
		name   string
		packet decodable
	}{
		{"Publish", telemetry(nil)},
		{"PublishWithProperties", telemetry(someProperties())},
		{"Ack", &Ack{Kind: TypePuback, PacketID: 7}},
		{"Connect", &Connect{Version: V5, ClientID: "device-0000042", Username: "fleet", Password: []byte("token")}},
	} {
		frame, size, _ := Split(c.packet.Append(nil, V5), MaxPacketSize)
		b.Run(c.name+"/Decode", func(b *testing.B) {
			for b.Loop() {
				if err := c.packet.Decode(frame, V5); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(c.name+"/Append", func(b *testing.B) {
			out := make([]byte, 0, size)
			for b.Loop() {
				c.packet.Append(out, V5)
			}
		})
	}
}

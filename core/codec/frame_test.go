package codec

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// MQTT-2.1.3-1
func TestSplitJudgesTheFirstByteAlone(t *testing.T) {
	legal := wire("10 20 30 31 32 33 34 35 3a 3b 3c 3d 40 50 62 6a 70 82 8a 90 a2 aa b0 c0 d0 e0 f0")
	for header := range 256 {
		want := MalformedPacket
		if slices.Contains(legal, byte(header)) {
			want = Success
		}
		if _, size, err := Split([]byte{byte(header)}, MaxPacketSize); size != 0 || reasonOf(t, err) != want {
			t.Errorf("%02x: size %d and %v, want %v", header, size, err, want)
		}
	}
}

func TestSplitReadsTheRemainingLength(t *testing.T) {
	for _, c := range []struct {
		words       string
		limit, size int
		reason      Reason
	}{
		{"30 7f", 129, 129, Success},
		{"30 7f", 128, 0, PacketTooLarge}, // MQTT-3.2.2-15: the limit counts the fixed header
		{"30 8001", MaxPacketSize, 3 + 128, Success},
		{"30 ff7f", MaxPacketSize, 3 + 16_383, Success},
		{"30 808001", MaxPacketSize, 4 + 16_384, Success},
		{"30 ffff7f", MaxPacketSize, 4 + 2_097_151, Success},
		{"30 80808001", MaxPacketSize, 5 + 2_097_152, Success},
		{"30 ffffff7f", MaxPacketSize, MaxPacketSize, Success},
		{"30 ffffff7f", MaxPacketSize - 1, 0, PacketTooLarge},
		{"30 ffffff", MaxPacketSize, 0, Success},
		{"30 ffffff80", MaxPacketSize, 0, MalformedPacket},
		{"30 8000", MaxPacketSize, 0, MalformedPacket}, // MQTT-1.5.5-1
		{"30 ff8000", MaxPacketSize, 0, MalformedPacket},
	} {
		if _, size, err := Split(wire(c.words), c.limit); size != c.size || reasonOf(t, err) != c.reason {
			t.Errorf("%s: size %d and %v, want %d and %v", c.words, size, err, c.size, c.reason)
		}
	}
}

func TestStreamCutAtEveryByte(t *testing.T) {
	packets := [][]byte{(&Publish{Topic: []byte("long"), Payload: make([]byte, 20_000)}).Append(nil, V5)}
	for _, s := range canonical {
		packets = append(packets, framed(s.words))
	}
	stream := slices.Concat(packets...)
	for _, packet := range packets {
		for cut := range len(packet) {
			if frame, size, err := Split(stream[:cut], MaxPacketSize); err != nil || frame.Body != nil || size != 0 && size != len(packet) {
				t.Fatalf("%.20x cut at %d: size %d, %v", packet, cut, size, err)
			}
		}
		frame, size, err := Split(stream, MaxPacketSize)
		if err != nil || size != len(packet) || frame.Header != packet[0] || !bytes.HasSuffix(packet, frame.Body) {
			t.Fatalf("%.20x: %+v, size %d, %v", packet, frame, size, err)
		}
		stream = stream[size:]
	}
}

// A body that ends early is refused, or is a shorter packet in its own right.
func TestBodyCutAtEveryByte(t *testing.T) {
	for _, s := range canonical {
		b := wire(s.words)
		for cut := 1; cut < len(b); cut++ {
			p, err := Decode(Frame{b[0], b[1:cut:cut]}, s.version)
			if reasonOf(t, err).Failed() {
				continue
			}
			if again := p.Append(nil, s.version)[2:]; !bytes.HasPrefix(b[1:cut], again) {
				t.Errorf("%s cut at %d is taken for %+v", s.name, cut, p)
			}
		}
	}
}

func TestLengthsAroundEachWidth(t *testing.T) {
	for _, boundary := range []int{1 << 7, 1 << 14, 1 << 21} {
		for length := boundary - 5; length <= boundary; length++ {
			publish := &Publish{Topic: []byte("t"), Payload: make([]byte, length)}
			header := publish.AppendHeader(nil, V5)
			if _, size, err := Split(header, MaxPacketSize); err != nil || size != publish.Size(V5) || size != len(header)+length {
				t.Errorf("a payload of %d: size %d, Size %d, %v", length, size, publish.Size(V5), err)
			}
		}
	}
	// Other packets learn their length only after the body is written.
	for _, boundary := range []int{1 << 7, 1 << 14} {
		for length := boundary - 3; length <= boundary-2; length++ {
			suback := &Suback{PacketID: 1, Reasons: slices.Repeat([]Reason{GrantedQoS1}, length)}
			frame, _, err := Split(suback.Append([]byte{0}, V311)[1:], MaxPacketSize)
			if want := append([]byte{0, 1}, bytes.Repeat([]byte{1}, length)...); err != nil || !bytes.Equal(frame.Body, want) {
				t.Errorf("%d reasons: a body of %d, %v", length, len(frame.Body), err)
			}
		}
	}
}

func TestOverlongFieldKeepsTheFraming(t *testing.T) {
	long := strings.Repeat("x", maxFieldSize+10)
	publish := &Publish{Topic: []byte(long), Payload: []byte("p"), Properties: Properties{}.AddText(PropContentType, long)}
	got, err := parse(publish.Append(nil, V5), V5)
	if err != nil {
		t.Fatal(err)
	}
	if p := got.(*Publish); len(p.Topic) != maxFieldSize || string(p.Payload) != "p" {
		t.Errorf("a topic of %d bytes and the payload %q", len(p.Topic), p.Payload)
	}
}

func TestAppendingToADecodedFieldLeavesTheBufferAlone(t *testing.T) {
	buf := append(framed("30 'a 02 0101 7878"), "next packet"...)
	want := bytes.Clone(buf)
	frame, _, _ := Split(buf, MaxPacketSize)
	var p Publish
	if err := p.Decode(frame, V5); err != nil {
		t.Fatal(err)
	}
	p.Topic, p.Payload, p.Properties = append(p.Topic, '!'), append(p.Payload, '!'), p.Properties.AddNumber(PropSubscriptionID, 1)
	if !bytes.Equal(buf, want) {
		t.Errorf("the buffer became % x", buf)
	}
}

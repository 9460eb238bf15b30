package codec

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// Statement numbers are those of MQTT 5 unless a name says otherwise.
var refused = []struct {
	name    string
	version Version
	words   string
	reason  Reason
}{
	{"MQTT-3.1.2-1 another protocol", V5, "10 'HTTP 04 00 0000 'id", MalformedPacket},
	{"MQTT-3.1.2-2 unknown level", V5, "10 'MQTT 06", UnsupportedProtocolVersion},
	{"MQTT-3.1.2-3 reserved flag", V311, "10 'MQTT 04 01 0000 'id", MalformedPacket},
	{"MQTT-3.1.2-9 will flag without a will", V311, "10 'MQTT 04 04 0000 'id", MalformedPacket},
	{"MQTT-3.1.2-11 will QoS without a will", V5, "10 'MQTT 05 08 0000 00 'id", MalformedPacket},
	{"MQTT-3.1.2-12 will QoS 3", V31, "10 'MQIsdp 03 1c 0000 'id 'w '", MalformedPacket},
	{"MQTT-3.1.2-13 will retain without a will", V5, "10 'MQTT 05 20 0000 00 'id", MalformedPacket},
	{"MQTT-3.1.2-16 user name without its flag", V5, "10 'MQTT 05 00 0000 00 'id 'u", MalformedPacket},
	{"MQTT-3.1.2-17 flag without a user name", V311, "10 'MQTT 04 80 0000 'id", MalformedPacket},
	{"MQTT-3.1.2-19 flag without a password", V5, "10 'MQTT 05 c0 0000 00 'id 'u", MalformedPacket},
	{"MQTT-3.1.2-22 of 3.1.1 password alone", V311, "10 'MQTT 04 40 0000 'id 'pw", MalformedPacket},
	{"MQTT-3.1.3-3 no client ID", V311, "10 'MQTT 04 02 0000", MalformedPacket},
	{"MQTT-3.1.3-4 client ID not UTF-8", V311, "10 'MQTT 04 02 0000 '\xff", MalformedPacket},
	{"MQTT-3.1.3-11 will topic not UTF-8", V311, "10 'MQTT 04 04 0000 'id '\xc0\x80 '", MalformedPacket},
	{"MQTT-3.1.3-12 user name with U+0000", V311, "10 'MQTT 04 80 0000 'id 'a\x00", MalformedPacket},
	{"MQTT-4.7.0-1 wildcard in the will topic", V311, "10 'MQTT 04 04 0000 'id 'a/# '", TopicNameInvalid},
	{"MQTT-4.7.3-1 empty will topic", V311, "10 'MQTT 04 04 0000 'id ' '", TopicNameInvalid},
	{"wildcard in the will's response topic", V5, "10 'MQTT 05 04 0000 00 'id 04 08 '+ 'w '", ProtocolError},
	{"alias in a will", V5, "10 'MQTT 05 04 0000 00 'id 03 230001 'w '", MalformedPacket},
	{"authentication data without a method", V5, "10 'MQTT 05 00 0000 04 16 'd 'id", ProtocolError},
	{"Receive Maximum 0", V5, "10 'MQTT 05 00 0000 03 210000 'id", ProtocolError},
	{"Maximum Packet Size 0", V5, "10 'MQTT 05 00 0000 05 2700000000 'id", ProtocolError},
	{"Request Problem Information 2", V5, "10 'MQTT 05 00 0000 02 1702 'id", ProtocolError},

	{"MQTT-3.2.2-1 reserved flag", V311, "20 02 00", MalformedPacket},
	{"MQTT-3.2.2-6 session with a refusal", V5, "20 01 87 00", ProtocolError},
	{"return code 6", V311, "20 00 06", ProtocolError},
	{"MQTT-2.2.2-1 no Property Length", V5, "20 00 00", MalformedPacket},
	{"Maximum QoS 2", V5, "20 00 00 02 2402", ProtocolError},

	{"MQTT-3.3.1-2 DUP at QoS 0", V311, "38 'a", MalformedPacket},
	{"MQTT-3.3.1-4 QoS 3", V311, "36 'a 0001", MalformedPacket},
	{"MQTT-1.5.4-1 surrogate", V311, "30 '\xed\xa0\x80", MalformedPacket},
	{"MQTT-1.5.4-2 U+0000", V311, "30 'a\x00", MalformedPacket},
	{"MQTT-3.3.2-2 wildcard +", V311, "30 'a/+", TopicNameInvalid},
	{"MQTT-3.3.2-2 wildcard #", V5, "30 'é# 00", TopicNameInvalid},
	{"MQTT-4.7.3-1 empty topic", V311, "30 '", ProtocolError},
	{"empty topic without an alias", V5, "30 ' 02 0101", ProtocolError},
	{"MQTT-2.2.1-3 PUBLISH with ID 0", V311, "32 'a 0000", ProtocolError},
	{"MQTT-3.3.2-8 alias 0", V5, "30 'a 03 230000", TopicAliasInvalid},
	{"MQTT-3.3.2-13 response topic not UTF-8", V5, "30 'a 04 08 '\x80", MalformedPacket},
	{"MQTT-3.3.2-14 wildcard in the response topic", V5, "30 'a 04 08 '#", ProtocolError},
	{"MQTT-4.7.3-1 empty response topic", V5, "30 'a 03 08 '", ProtocolError},
	{"MQTT-1.5.7-1 user property name", V5, "30 'a 07 26 '\x00 'v", MalformedPacket},
	{"MQTT-1.5.7-1 user property value", V5, "30 'a 07 26 'k '\xff", MalformedPacket},
	{"Payload Format Indicator 2", V5, "30 'a 02 0102", ProtocolError},
	{"properties beyond the packet", V5, "30 'a ffffff7f", MalformedPacket},
	{"property beyond the properties", V5, "30 'a 02 02 00000001", MalformedPacket},
	{"MQTT-1.5.5-1 padded Property Length", V5, "30 'a 8000", MalformedPacket},
	{"MQTT-1.5.5-1 padded subscription ID", V5, "30 'a 03 0b8100", MalformedPacket},

	{"PUBACK with ID 0", V5, "40 0000", ProtocolError},
	{"PUBACK with a reason in 3.1.1", V311, "40 0001 00", MalformedPacket},
	{"PUBACK with bytes left over", V5, "40 0001 00 00 00", MalformedPacket},
	{"MQTT-3.6.1-1 PUBREL without its flag", V31, "60 0001", MalformedPacket},
	{"MQTT-3.6.1-1 PUBREL with DUP", V311, "6a 0001", MalformedPacket},

	{"MQTT-3.8.1-1 SUBSCRIBE with DUP", V5, "8a 0001 00 'a 00", MalformedPacket},
	{"MQTT-2.2.1-3 SUBSCRIBE with ID 0", V311, "82 0000 'a 00", ProtocolError},
	{"MQTT-3.8.3-1 filter not UTF-8", V311, "82 0001 '\xff 00", MalformedPacket},
	{"MQTT-3.8.3-2 no subscription", V5, "82 0001 00", ProtocolError},
	{"MQTT-3.8.3-4 No Local when shared", V5, "82 0001 00 '$share/g/a 04", ProtocolError},
	{"MQTT-3.8.3-5 reserved option", V5, "82 0001 00 'a 40", MalformedPacket},
	{"an option of 5 in 3.1.1", V311, "82 0001 'a 04", MalformedPacket},
	{"QoS 3 in 3.1.1", V311, "82 0001 'a 03", MalformedPacket},
	{"QoS 3 in 5", V5, "82 0001 00 'a 03", ProtocolError},
	{"Retain Handling 3", V5, "82 0001 00 'a 30", ProtocolError},
	{"MQTT-4.7.1-1 bad second filter", V311, "82 0001 'a 00 '#/a 00", MalformedPacket},
	{"subscription ID 0", V5, "82 0001 02 0b00 'a 00", ProtocolError},
	{"MQTT-3.9.3-2 of 3.1.1 reserved code", V311, "90 0001 87", ProtocolError},
	{"empty SUBACK", V311, "90 0001", ProtocolError},
	{"MQTT-3.10.1-1 UNSUBSCRIBE with DUP", V311, "aa 0001 'a", MalformedPacket},
	{"MQTT-3.10.3-2 no filter", V311, "a2 0001", ProtocolError},
	{"MQTT-4.7.1-2 bad filter", V5, "a2 0001 00 'a+", MalformedPacket},
	{"UNSUBACK with a reason in 3.1.1", V311, "b0 0001 00", MalformedPacket},

	{"PINGREQ with a body", V5, "c0 00", MalformedPacket},
	{"MQTT-3.14.1-1 DISCONNECT with a flag", V5, "e1", MalformedPacket},
	{"DISCONNECT with a reason in 3.1.1", V311, "e0 00", MalformedPacket},
	{"MQTT-3.15.1-1 AUTH with a flag", V5, "f2", MalformedPacket},
	{"AUTH in 3.1.1", V311, "f0", MalformedPacket},
	{"AUTH without a Property Length", V5, "f0 18", MalformedPacket},
	{"AUTH without a method", V5, "f0 18 00", ProtocolError},
	{"type 0", V5, "00", MalformedPacket},
}

func TestRefusals(t *testing.T) {
	for _, c := range refused {
		b := framed(c.words)
		if _, err := parse(b, c.version); reasonOf(t, err) != c.reason {
			t.Errorf("%s: got %v, want %v", c.name, err, c.reason)
		}
		// Decode must not rely on Split's checks.
		if p, err := Decode(Frame{b[0], b[2:]}, c.version); p != nil || reasonOf(t, err) != c.reason {
			t.Errorf("%s, without Split: got %v, want %v", c.name, err, c.reason)
		}
	}
}

func TestRefusedConnectKeepsItsVersion(t *testing.T) {
	for _, c := range []struct {
		words   string
		version Version
		reason  Reason
	}{
		{"'MQTT 05 01", V5, MalformedPacket},
		{"'MQTT 84", V311, MalformedPacket},
		{"'MQIsdp 03 00 0000", V31, MalformedPacket},
		{"'MQTT", 0, MalformedPacket},
		{"'mqtt 05 00 0000 00 'id", 0, MalformedPacket},
		{"'MQTT 03 00 0000 'id", 0, UnsupportedProtocolVersion},
		{"'MQIsdp 04 00 0000 'id", 0, UnsupportedProtocolVersion},
		{"'MQTT 86 ff", 0, UnsupportedProtocolVersion},
	} {
		connect := Connect{Version: 9}
		err := connect.Decode(Frame{0x10, wire(c.words)}, V311)
		if connect.Version != c.version || reasonOf(t, err) != c.reason {
			t.Errorf("%s: version %d and %v, want %d and %v", c.words, connect.Version, err, c.version, c.reason)
		}
	}
}

func TestDecodeIntoAnotherTypeIsAProtocolError(t *testing.T) {
	for _, s := range canonical {
		frame, _, _ := Split(framed(s.words), MaxPacketSize)
		for other := TypeConnect; other <= TypeAuth; other++ {
			if p := newPacket(other); reflect.TypeOf(p) != reflect.TypeOf(s.packet) {
				if err := p.Decode(frame, s.version); reasonOf(t, err) != ProtocolError {
					t.Errorf("%s as %v: %v", s.name, other, err)
				}
			}
		}
	}
}

// MQTT-3.2.2-8, MQTT-3.4.2-1, MQTT-3.5.2-1, MQTT-3.6.2-1, MQTT-3.7.2-1, MQTT-3.9.3-2, MQTT-3.11.3-2, MQTT-3.14.2-1, MQTT-3.15.2-1
func TestReasonCodesOfEachPacket(t *testing.T) {
	for _, c := range []struct{ before, after, allowed string }{
		{"20 00", "00", "00 80 81 82 83 84 85 86 87 88 89 8a 8c 90 95 97 99 9a 9b 9c 9d 9f"},
		{"40 0001", "", "00 10 80 83 87 90 91 97 99"},
		{"50 0001", "", "00 10 80 83 87 90 91 97 99"},
		{"62 0001", "", "00 92"},
		{"70 0001", "", "00 92"},
		{"90 0001 00", "", "00 01 02 80 83 87 8f 91 97 9e a1 a2"},
		{"b0 0001 00", "", "00 11 80 83 87 8f 91"},
		{"e0", "", "00 04 80 81 82 83 87 89 8b 8c 8d 8e 8f 90 93 94 95 96 97 98 99 9a 9b 9c 9d 9e 9f a0 a1 a2"},
		{"f0", "04 15 'm", "00 18 19"},
	} {
		for code := range 256 {
			b := slices.Concat(wire(c.before), []byte{byte(code)}, wire(c.after))
			want := ProtocolError
			if slices.Contains(wire(c.allowed), byte(code)) {
				want = Success
			}
			if _, err := Decode(Frame{b[0], b[1:]}, V5); reasonOf(t, err) != want {
				t.Errorf("% x: got %v, want %v", b, err, want)
			}
		}
	}
}

func TestErrorsQuoteAndShortenThePeersText(t *testing.T) {
	topic := "line\n#" + strings.Repeat("x", 10_000)
	_, err := parse((&Publish{Topic: []byte(topic)}).Append(nil, V5), V5)
	if err == nil || len(err.Error()) > 200 || !strings.Contains(err.Error(), `"line\n#x`) {
		t.Errorf("got %.300q", err)
	}
}

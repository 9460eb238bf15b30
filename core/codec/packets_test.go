package codec

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"strings"
	"testing"
)

// wire turns words into bytes: hexadecimal as it stands, and 'text as an MQTT string with its length.
func wire(words string) []byte {
	out := []byte{}
	for word := range strings.SplitSeq(words, " ") {
		if text, ok := strings.CutPrefix(word, "'"); ok {
			out = append(append(out, byte(len(text)>>8), byte(len(text))), text...)
			continue
		}
		decoded, err := hex.DecodeString(word)
		if err != nil {
			panic(err)
		}
		out = append(out, decoded...)
	}
	return out
}

// framed is wire for a short packet written without its Remaining Length.
func framed(words string) []byte {
	b := wire(words)
	return append([]byte{b[0], byte(len(b) - 1)}, b[1:]...)
}

var errNotWhole = errors.New("not exactly one packet")

func parse(b []byte, v Version) (Packet, error) {
	frame, size, err := Split(b, MaxPacketSize)
	if err != nil {
		return nil, err
	}
	if size != len(b) {
		return nil, errNotWhole
	}
	return Decode(frame, v)
}

// reasonOf returns Success for nil.
func reasonOf(t testing.TB, err error) Reason {
	t.Helper()
	if err == nil {
		return Success
	}
	var refusal *Error
	if !errors.As(err, &refusal) || !refusal.Reason.Failed() || refusal.Detail == "" {
		t.Fatalf("%#v is not a proper *Error", err)
	}
	return refusal.Reason
}

type sample struct {
	name    string
	version Version
	words   string
	packet  Packet
}

func (s sample) checkDecode(t *testing.T) {
	t.Helper()
	if got, err := parse(framed(s.words), s.version); err != nil || !reflect.DeepEqual(got, s.packet) {
		t.Errorf("%s: decoded %+v, %v; want %+v", s.name, got, err, s.packet)
	}
}

func (s sample) checkAppend(t *testing.T) {
	t.Helper()
	want := append([]byte("before"), framed(s.words)...)
	if got := s.packet.Append([]byte("before"), s.version); !bytes.Equal(got, want) {
		t.Errorf("%s: appended % x, want % x", s.name, got, want)
	}
}

// canonical holds packets with the very bytes that they encode to.
// Statement numbers are those of MQTT 5 unless a name says otherwise.
var canonical = []sample{
	{"CONNECT 3.1", V31, "10 'MQIsdp 03 02 003c 'id", &Connect{Version: V31, CleanStart: true, KeepAlive: 60, ClientID: "id"}},
	{"CONNECT 3.1 bridge", V31, "10 'MQIsdp 83 00 0000 'b", &Connect{Version: V31, Bridge: true, ClientID: "b"}},
	{"CONNECT 3.1.1 bridge", V311, "10 'MQTT 84 00 0000 'b", &Connect{Version: V311, Bridge: true, ClientID: "b"}},
	{"CONNECT 5 bridge", V5, "10 'MQTT 85 00 0000 00 'b", &Connect{Version: V5, Bridge: true, ClientID: "b"}},
	{"MQTT-3.1.3-6 empty client ID", V311, "10 'MQTT 04 02 0000 '", &Connect{Version: V311, CleanStart: true}},
	{"MQTT-3.1.3-1 order of the 3.1.1 payload", V311, "10 'MQTT 04 ee 000a 'id 'last/will 'bye 'ann 0002ff00", &Connect{
		Version: V311, CleanStart: true, KeepAlive: 10, ClientID: "id",
		Will:        &Will{Topic: "last/will", Payload: []byte("bye"), QoS: 1, Retain: true},
		HasUsername: true, Username: "ann", HasPassword: true, Password: []byte{0xff, 0},
	}},
	{"MQTT-3.1.3-1 order of the payload", V5, "10 'MQTT 05 d4 ffff 05 110000000a 'id 05 1800000003 'w ' ' '", &Connect{
		Version: V5, KeepAlive: 65535, ClientID: "id", Properties: wire("110000000a"),
		Will:        &Will{Topic: "w", Payload: []byte{}, QoS: 2, Properties: wire("1800000003")},
		HasUsername: true, HasPassword: true, Password: []byte{},
	}},
	{"password alone in 5", V5, "10 'MQTT 05 40 0000 00 'id 'pw", &Connect{Version: V5, ClientID: "id", HasPassword: true, Password: []byte("pw")}},

	{"CONNACK with a session", V311, "20 01 00", &Connack{SessionPresent: true}},
	{"CONNACK code 1", V31, "20 00 01", &Connack{Reason: UnsupportedProtocolVersion}},
	{"CONNACK code 2", V311, "20 00 02", &Connack{Reason: ClientIdentifierNotValid}},
	{"CONNACK code 3", V311, "20 00 03", &Connack{Reason: ServerUnavailable}},
	{"CONNACK code 4", V311, "20 00 04", &Connack{Reason: BadUsernameOrPassword}},
	{"CONNACK code 5", V311, "20 00 05", &Connack{Reason: NotAuthorized}},
	{"MQTT-2.2.2-1 no properties", V5, "20 00 8a 00", &Connack{Reason: Banned}},
	{"CONNACK with properties", V5, "20 01 00 03 21000a", &Connack{SessionPresent: true, Properties: wire("21000a")}},

	{"MQTT-2.2.1-2 no packet ID at QoS 0", V311, "30 'a/b 6869", &Publish{Topic: []byte("a/b"), Payload: []byte("hi")}},
	{"PUBLISH with every flag", V31, "3d 'a 0102", &Publish{Topic: []byte("a"), Payload: []byte{}, QoS: 2, Retain: true, Dup: true, PacketID: 258}},
	{"PUBLISH 5", V5, "32 'a ffff 00 00ff", &Publish{Topic: []byte("a"), Payload: []byte{0, 0xff}, QoS: 1, PacketID: 65535}},
	{"PUBLISH by alias", V5, "30 ' 03 230001 78", &Publish{Topic: []byte{}, Payload: []byte("x"), Properties: wire("230001")}},
	{"MQTT-3.3.4-4 several subscription IDs", V5, "30 'a 05 0b01 0b8001", &Publish{Topic: []byte("a"), Payload: []byte{}, Properties: wire("0b01 0b8001")}},
	{"MQTT-1.5.4-3 the BOM stays", V311, "30 '\ufeff\U0002A6D4", &Publish{Topic: []byte("\ufeff\U0002A6D4"), Payload: []byte{}}},

	{"PUBACK", V311, "40 0001", &Ack{Kind: TypePuback, PacketID: 1}},
	{"PUBREC, shortest form", V5, "50 0100", &Ack{Kind: TypePubrec, PacketID: 256}},
	{"MQTT-3.6.1-1 flags of PUBREL", V31, "62 0001", &Ack{Kind: TypePubrel, PacketID: 1}},
	{"PUBCOMP with a reason alone", V5, "70 0001 92", &Ack{Kind: TypePubcomp, PacketID: 1, Reason: PacketIdentifierNotFound}},
	{"PUBACK with properties", V5, "40 0001 00 05 1f 'ok", &Ack{Kind: TypePuback, PacketID: 1, Properties: wire("1f 'ok")}},

	{"MQTT-3.8.1-1 flags of SUBSCRIBE", V311, "82 000a 'a/+ 01 '$share/g/# 02", &Subscribe{
		PacketID: 10, Subscriptions: []Subscription{{Filter: "a/+", QoS: 1}, {Filter: "$share/g/#", QoS: 2}},
	}},
	{"subscription options", V5, "82 000a 05 0bffffff7f 'a 26 'b 18", &Subscribe{
		PacketID: 10, Properties: wire("0bffffff7f"),
		Subscriptions: []Subscription{{Filter: "a", QoS: 2, NoLocal: true, RetainHandling: 2}, {Filter: "b", RetainAsPublished: true, RetainHandling: 1}},
	}},
	{"SUBACK 3.1.1", V311, "90 000a 00 02 80", &Suback{PacketID: 10, Reasons: []Reason{Success, GrantedQoS2, UnspecifiedError}}},
	{"SUBACK 5", V5, "90 000a 00 01 87", &Suback{PacketID: 10, Reasons: []Reason{GrantedQoS1, NotAuthorized}}},
	{"MQTT-3.10.1-1 flags of UNSUBSCRIBE", V311, "a2 000a 'a '#", &Unsubscribe{PacketID: 10, Filters: []string{"a", "#"}}},
	{"UNSUBSCRIBE 5", V5, "a2 000a 07 26 'k 'v 'a", &Unsubscribe{PacketID: 10, Filters: []string{"a"}, Properties: wire("26 'k 'v")}},
	{"UNSUBACK 3.1.1", V311, "b0 000a", &Unsuback{PacketID: 10}},
	{"UNSUBACK 5", V5, "b0 000a 00 00 11", &Unsuback{PacketID: 10, Reasons: []Reason{Success, NoSubscriptionExisted}}},

	{"PINGREQ", V31, "c0", &Pingreq{}},
	{"PINGRESP", V5, "d0", &Pingresp{}},
	{"DISCONNECT 3.1.1", V311, "e0", &Disconnect{}},
	{"DISCONNECT, shortest form", V5, "e0", &Disconnect{}},
	{"DISCONNECT with a reason alone", V5, "e0 04", &Disconnect{Reason: DisconnectWithWill}},
	{"DISCONNECT with properties", V5, "e0 00 05 1100000000", &Disconnect{Properties: wire("1100000000")}},
	{"AUTH, shortest form", V5, "f0", &Auth{}},
	{"AUTH", V5, "f0 18 08 15 'm 16 'd", &Auth{Reason: ContinueAuthentication, Properties: wire("15 'm 16 'd")}},
}

func TestCanonicalBytes(t *testing.T) {
	for _, s := range canonical {
		s.checkDecode(t)
		s.checkAppend(t)
		if got := s.packet.Type(); got != Type(framed(s.words)[0]>>4) {
			t.Errorf("%s: the type is %v", s.name, got)
		}
	}
}

// tolerated holds legal bytes that Append would write otherwise.
var tolerated = []sample{
	{"long PUBACK", V5, "40 0001 00 00", &Ack{Kind: TypePuback, PacketID: 1}},
	{"long DISCONNECT", V5, "e0 00 00", &Disconnect{}},
	{"3.1 PUBREL with DUP", V31, "6a 0001", &Ack{Kind: TypePubrel, PacketID: 1}},
	{"3.1 SUBSCRIBE with DUP", V31, "8a 0001 'a 00", &Subscribe{PacketID: 1, Subscriptions: []Subscription{{Filter: "a"}}}},
	{"3.1 UNSUBSCRIBE with DUP", V31, "aa 0001 'a", &Unsubscribe{PacketID: 1, Filters: []string{"a"}}},
	{"3.1 flags without credentials", V31, "10 'MQIsdp 03 c0 0000 'id", &Connect{Version: V31, ClientID: "id"}},
	{"3.1 flag without a password", V31, "10 'MQIsdp 03 c0 0000 'id 'u", &Connect{Version: V31, ClientID: "id", HasUsername: true, Username: "u"}},
	{"3.1 unused CONNECT flags", V31, "10 'MQIsdp 03 29 0000 'id", &Connect{Version: V31, ClientID: "id"}},
	{"3.1 unused CONNACK byte", V31, "20 ff 00", &Connack{}},
	{"CONNECT states its version", V5, "10 'MQTT 04 00 0000 'id", &Connect{Version: V311, ClientID: "id"}},
	{"a 3.1.1 server refuses a 5 client", V5, "20 00 01", &Connack{Reason: UnsupportedProtocolVersion}},
}

func TestToleratedBytes(t *testing.T) {
	for _, s := range tolerated {
		s.checkDecode(t)
	}
}

func TestAppendLeavesOutWhatCannotBeSent(t *testing.T) {
	user := Properties{}.AddUser("k", "v")
	for _, s := range []sample{
		{"properties of CONNECT", V311, "10 'MQTT 04 c4 0000 ' 'w ' 'u 'p", &Connect{
			Properties: user, Will: &Will{Topic: "w", Properties: user}, Username: "u", Password: []byte("p"),
		}},
		{"the argument's version", V5, "10 'MQTT 04 00 0000 '", &Connect{Version: V311}},
		{"Session Present in 3.1", V31, "20 00 00", &Connack{SessionPresent: true, Properties: user}},
		{"MQTT-3.2.2-6 Session Present with a refusal", V5, "20 00 87 00", &Connack{SessionPresent: true, Reason: NotAuthorized}},
		{"Banned", V311, "20 00 05", &Connack{Reason: Banned}},
		{"Quota Exceeded", V311, "20 00 03", &Connack{Reason: QuotaExceeded}},
		{"MQTT-3.3.1-2 DUP at QoS 0", V311, "30 'a", &Publish{Topic: []byte("a"), Dup: true, PacketID: 1, Properties: user}},
		{"reason of PUBACK", V311, "40 0001", &Ack{Kind: TypePuback, PacketID: 1, Reason: NotAuthorized, Properties: user}},
		{"subscription options", V311, "82 0001 'a 01", &Subscribe{
			PacketID: 1, Properties: user, Subscriptions: []Subscription{{"a", 1, true, true, 2}},
		}},
		{"MQTT-3.9.3-2 of 3.1.1", V311, "90 0001 80 01", &Suback{PacketID: 1, Reasons: []Reason{QuotaExceeded, GrantedQoS1}}},
		{"reasons of UNSUBACK", V311, "b0 0001", &Unsuback{PacketID: 1, Reasons: []Reason{NoSubscriptionExisted}}},
		{"reason of DISCONNECT", V311, "e0", &Disconnect{Reason: ServerBusy, Properties: user}},
	} {
		s.checkAppend(t)
	}
}

func TestDecodeOverwritesEveryField(t *testing.T) {
	for _, earlier := range canonical {
		for _, s := range canonical {
			if reflect.TypeOf(earlier.packet) != reflect.TypeOf(s.packet) {
				continue
			}
			reused, _ := parse(framed(earlier.words), earlier.version)
			frame, _, _ := Split(framed(s.words), MaxPacketSize)
			if err := reused.(decodable).Decode(frame, s.version); err != nil || !reflect.DeepEqual(reused, s.packet) {
				t.Errorf("%s after %s: %+v, %v", s.name, earlier.name, reused, err)
			}
		}
	}
}

func TestNames(t *testing.T) {
	for _, c := range [][2]string{
		{TypePubrel.String(), "PUBREL"},
		{Type(0).String(), "packet type 0"},
		{Type(16).String(), "packet type 16"},
		{NotAuthorized.String(), "not authorized"},
		{Reason(3).String(), "reason 0x03"},
		{(&Error{ProtocolError, "why"}).Error(), "protocol error: why"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

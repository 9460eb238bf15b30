package codec

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// generator makes valid packets, in the form that Decode gives them.
type generator struct {
	*rand.Rand
	version Version
}

func (g generator) flip() bool       { return g.IntN(2) == 0 }
func (g generator) upToTwo() byte    { return byte(g.IntN(3)) }
func (g generator) packetID() uint16 { return uint16(1 + g.IntN(65_535)) }

func (g generator) topic() string {
	pieces := []string{"a", "/", " ", "é", "\ufeff", "\U0001F30A", strings.Repeat("long", 20)}
	var topic strings.Builder
	for range 1 + g.IntN(8) {
		topic.WriteString(pieces[g.IntN(len(pieces))])
	}
	return topic.String()
}

func (g generator) filter() string {
	return g.topic() + []string{"", "/#", "/+/x"}[g.IntN(3)]
}

func (g generator) data() []byte {
	data := make([]byte, g.IntN(1<<g.IntN(10)))
	for i := range data {
		data[i] = byte(g.Uint32())
	}
	return data
}

func (g generator) reason(t Type) Reason {
	for g.version == V5 {
		if reason := Reason(g.IntN(256)); reasons[reason].places&t.place() != 0 {
			return reason
		}
	}
	return Success
}

func (g generator) properties(place places) (p Properties) {
	if g.version < V5 || g.IntN(4) == 0 && place != inAuth {
		return nil
	}
	ids := wire(allowedProperties[place])
	for _, i := range g.Perm(len(ids)) {
		id := PropertyID(ids[i])
		if id != PropAuthMethod && g.flip() {
			continue
		}
		switch propertyRules[id].format {
		case formatBool:
			p = p.AddNumber(id, g.Uint32N(2))
		case formatText:
			p = p.AddText(id, g.topic())
		case formatBinary:
			p = p.AddData(id, g.data())
		case formatPair:
			p = p.AddUser(g.topic(), g.filter()).AddUser("", "")
		default:
			p = p.AddNumber(id, 1+g.Uint32N(1<<g.IntN(32)))
		}
	}
	return p
}

func (g generator) connect() *Connect {
	c := &Connect{
		Version: g.version, Bridge: g.flip(), CleanStart: g.flip(), KeepAlive: uint16(g.Uint32()),
		ClientID: g.filter(), Properties: g.properties(inConnect),
	}
	if g.flip() {
		c.Will = &Will{g.topic(), g.data(), g.upToTwo(), g.flip(), g.properties(inWill)}
	}
	if g.flip() {
		c.HasUsername, c.Username = true, g.filter()
	}
	if g.flip() && (c.HasUsername || g.version == V5) {
		c.HasPassword, c.Password = true, g.data()
	}
	return c
}

func (g generator) packet(t Type) Packet {
	v5, properties := g.version == V5, g.properties(t.place())
	switch t {
	case TypeConnect:
		return g.connect()
	case TypeConnack:
		reason := g.reason(t)
		return &Connack{reason == Success && g.version != V31 && g.flip(), reason, properties}
	case TypePublish:
		p := &Publish{Topic: []byte(g.topic()), Payload: g.data(), QoS: g.upToTwo(), Retain: g.flip(), Properties: properties}
		if p.QoS > 0 {
			p.Dup, p.PacketID = g.flip(), g.packetID()
		}
		return p
	case TypeSubscribe:
		second := Subscription{Filter: g.filter(), QoS: g.upToTwo()}
		if v5 {
			second.NoLocal, second.RetainAsPublished, second.RetainHandling = g.flip(), g.flip(), g.upToTwo()
		}
		return &Subscribe{g.packetID(), []Subscription{{Filter: "$share/g/" + g.filter()}, second}, properties}
	case TypeSuback:
		return &Suback{g.packetID(), []Reason{g.reason(t), Reason(g.upToTwo())}, properties}
	case TypeUnsubscribe:
		return &Unsubscribe{g.packetID(), []string{g.filter(), g.filter()}, properties}
	case TypeUnsuback:
		if !v5 {
			return &Unsuback{PacketID: g.packetID()}
		}
		return &Unsuback{g.packetID(), []Reason{g.reason(t), g.reason(t)}, properties}
	case TypePingreq, TypePingresp:
		return newPacket(t)
	case TypeDisconnect:
		return &Disconnect{g.reason(t), properties}
	case TypeAuth:
		return &Auth{g.reason(t), properties}
	default:
		return &Ack{t, g.packetID(), g.reason(t), properties}
	}
}

func checkRoundTrip(t *testing.T, p Packet, v Version) {
	t.Helper()
	encoded := p.Append(nil, v)
	if got, err := parse(encoded, v); err != nil || !reflect.DeepEqual(got, p) {
		t.Fatalf("version %d: %+v became % x and then %+v, %v", v, p, encoded, got, err)
	}
	if publish, ok := p.(*Publish); ok && publish.Size(v) != len(encoded) {
		t.Fatalf("version %d: Size is %d for % x", v, publish.Size(v), encoded)
	}
}

func TestRandomPacketsSurviveARoundTrip(t *testing.T) {
	for v := V31; v <= V5; v++ {
		g := generator{rand.New(rand.NewPCG(1, uint64(v))), v}
		for kind := TypeConnect; kind < TypeAuth || kind == TypeAuth && v == V5; kind++ {
			for range 150 {
				checkRoundTrip(t, g.packet(kind), v)
			}
		}
	}
}

// FuzzDecode checks that any bytes give a *Error or a packet that survives a round trip.
func FuzzDecode(f *testing.F) {
	for _, s := range slices.Concat(canonical, tolerated) {
		f.Add(framed(s.words))
	}
	for _, c := range refused {
		f.Add(framed(c.words))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before := bytes.Clone(data)
		frame, size, err := Split(data, MaxPacketSize)
		if reasonOf(t, err).Failed() || size == 0 || size > len(data) {
			if len(data) < 2 {
				return
			}
			// Most mutations spoil the length; the body is worth decoding all the same.
			frame = Frame{data[0], data[2:]}
		}
		for v := V31; v <= V5; v++ {
			if p, err := Decode(frame, v); !reasonOf(t, err).Failed() {
				checkRoundTrip(t, p, v)
			}
		}
		if !bytes.Equal(data, before) {
			t.Fatalf("decoding changed % x", before)
		}
	})
}

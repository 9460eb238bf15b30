package codec

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"testing"
)

// everyProperty holds a legal use of each property, with its ID first.
var everyProperty = []string{
	"01 01", "02 00000001", "03 'x", "08 'x", "09 '\xff", "0b 8001", "11 00000001", "12 'x", "13 0001",
	"15 'x", "16 '\xff", "17 01", "18 00000001", "19 01", "1a 'x", "1c 'x", "1f 'x", "21 0001", "22 0001",
	"23 0001", "24 01", "25 01", "26 'k 'v", "27 00000001", "28 01", "29 01", "2a 01",
}

// allowedProperties lists the IDs by packet, as chapter 3 of the specification does.
var allowedProperties = map[places]string{
	inWill:                  "01 02 03 08 09 18 26",
	inConnect:               "11 15 16 17 19 21 22 26 27",
	inConnack:               "11 12 13 15 16 1a 1c 1f 21 22 24 25 26 27 28 29 2a",
	inPublish:               "01 02 03 08 09 0b 23 26",
	TypePuback.place():      "1f 26",
	TypePubrec.place():      "1f 26",
	TypePubrel.place():      "1f 26",
	TypePubcomp.place():     "1f 26",
	inSubscribe:             "0b 26",
	inSuback:                "1f 26",
	TypeUnsubscribe.place(): "26",
	inUnsuback:              "1f 26",
	inDisconnect:            "11 1c 1f 26",
	inAuth:                  "15 16 1f 26",
}

func TestPropertiesOfEachPacket(t *testing.T) {
	for place, allowed := range allowedProperties {
		expect := func(p Properties, want Reason) {
			t.Helper()
			if err := p.validate(place); reasonOf(t, err) != want {
				t.Errorf("% x in %s: got %v, want %v", p, place.name(), err, want)
			}
		}
		for id := range 256 {
			if !slices.Contains(wire(allowed), byte(id)) {
				expect(Properties{byte(id), 0, 1, 'x', 1}, MalformedPacket)
			}
		}
		for _, words := range everyProperty {
			p := wire(words)
			if !slices.Contains(wire(allowed), p[0]) {
				expect(p, MalformedPacket)
				continue
			}
			expect(p, Success)
			for cut := 1; cut < len(p); cut++ {
				expect(p[:cut], MalformedPacket)
			}
			repeated := ProtocolError
			if p[0] == 0x26 || p[0] == 0x0b && place == inPublish {
				repeated = Success
			}
			expect(slices.Concat(p, wire("26 ' '"), p), repeated)
		}
	}
}

// MQTT-3.3.2-18: user properties keep their order.
func TestBuildAndReadProperties(t *testing.T) {
	p := Properties{}.AddUser("k", "2").AddNumber(PropPayloadFormat, 1).AddNumber(PropTopicAlias, 258).
		AddNumber(PropMessageExpiry, math.MaxUint32).AddNumber(PropSubscriptionID, 128).
		AddText(PropContentType, "").AddData(PropCorrelationData, []byte{0}).AddUser("k", "1")
	if want := wire("26 'k '2 0101 230102 02ffffffff 0b8001 03 ' 09 '\x00 26 'k '1"); !bytes.Equal(p, want) {
		t.Fatalf("built % x", p)
	}
	want := []Property{
		{ID: PropUser, Name: []byte("k"), Data: []byte("2")},
		{ID: PropPayloadFormat, Number: 1},
		{ID: PropTopicAlias, Number: 258},
		{ID: PropMessageExpiry, Number: math.MaxUint32},
		{ID: PropSubscriptionID, Number: 128},
		{ID: PropContentType, Data: []byte{}},
		{ID: PropCorrelationData, Data: []byte{0}},
		{ID: PropUser, Name: []byte("k"), Data: []byte("1")},
	}
	if got := slices.Collect(p.All()); !reflect.DeepEqual(got, want) {
		t.Errorf("All yields %+v", got)
	}
	for _, property := range want[:len(want)-1] {
		number, hasNumber := p.Number(property.ID)
		data, hasData := p.Data(property.ID)
		if !hasNumber || !hasData || number != property.Number || !bytes.Equal(data, property.Data) {
			t.Errorf("looking up %+v gives %d and %q", property, number, data)
		}
	}
	_, hasNumber := p.Number(PropWillDelay)
	if _, hasData := p.Data(PropResponseTopic); hasNumber || hasData {
		t.Error("found an absent property")
	}
	kept := Properties{0x01, 0}.AddExcept(p, PropPayloadFormat, PropTopicAlias, PropMessageExpiry, PropContentType)
	if !bytes.Equal(kept, wire("0100 26 'k '2 0b8001 09 '\x00 26 'k '1")) {
		t.Errorf("AddExcept gives % x", kept)
	}
}

func TestAddNumberSaturates(t *testing.T) {
	p := Properties{}.AddNumber(PropReceiveMaximum, 1<<16).AddNumber(PropSubscriptionID, 1<<28)
	if !bytes.Equal(p, wire("21ffff 0bffffff7f")) {
		t.Errorf("got % x", p)
	}
}

func TestAddingAnotherKindPanics(t *testing.T) {
	for name, add := range map[string]func() Properties{
		"AddNumber": func() Properties { return Properties{}.AddNumber(PropContentType, 1) },
		"AddText":   func() Properties { return Properties{}.AddText(PropUser, "x") },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() { _ = recover() }()
			t.Errorf("got % x", add())
		})
	}
}

func TestReadingStopsAtDamage(t *testing.T) {
	for _, damage := range []string{"ff 0101", "02 00", "26 'k 00", "0b 80"} {
		if got := slices.Collect(Properties(wire("0101 " + damage)).All()); len(got) != 1 {
			t.Errorf("%s: got %+v", damage, got)
		}
	}
}

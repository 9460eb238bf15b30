package message

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
)

func sample() Message {
	return Message{
		QoS: 2, Retain: true, HasExpiry: true, Expiry: 10, Time: 0x0102030405,
		Sender: NewSender("id", "u", "", 7), Topic: []byte("a/b"),
		Properties: codec.Properties{}.AddNumber(codec.PropPayloadFormat, 1), Payload: []byte("hi"),
	}
}

// Data folders hold these bytes: a change needs a new format version.
func TestTheStoredFormIsFixed(t *testing.T) {
	m := sample()
	record := AppendItem(NewRecord(0), Guarded, Guard{Owner: [16]byte{15: 9}, PacketID: 300}, &m)
	Stamp(record, 0xAA, 3)
	const want = "01" + "aa00000000000000" + "0300000000000000" + // version, writer, serial
		"02" + "00000000000000000000000000000009" + "ac02" + "1d" + // kind, owner, packet ID, length
		"0e05040302010000" + "0a000000" + "07" + "026964" + "0175" + "00" + "07" + "03612f62" + "020101" + "6869"
	if got := hex.EncodeToString(record); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRoundTrip(t *testing.T) {
	for _, topic := range []int{1, 127, 128, 16383, 16384, 65535} {
		m := sample()
		m.Topic = bytes.Repeat([]byte("t"), topic)
		m.Body = m.Append(nil)
		var parsed Message
		if err := parsed.Parse(m.Body); err != nil || !reflect.DeepEqual(parsed, m) || len(m.Body) != m.Size() {
			t.Errorf("a topic of %d bytes: error %v, %d bytes for a Size of %d", topic, err, len(m.Body), m.Size())
		}
	}
}

func TestOwnLetsGoOfBorrowedMemory(t *testing.T) {
	m := sample()
	borrowed := m.Payload
	m.Own()
	clear(borrowed)
	if string(m.Payload) != "hi" {
		t.Errorf("the payload is %q", m.Payload)
	}
}

func TestACutRecordIsReportedAsDamaged(t *testing.T) {
	m := sample()
	record := AppendItem(NewRecord(0), Plain, Guard{}, &m)
	for cut := range len(record) {
		r := ReadRecord(record[:cut])
		if r.Next(new(Item)) || cut != recordHeader && !errors.Is(r.Err(), storage.ErrCorrupt) {
			t.Errorf("cut at %d: error %v", cut, r.Err())
		}
	}
}

func TestExpiry(t *testing.T) { // MQTT-3.3.2-5, MQTT-3.3.2-6
	for _, c := range []struct {
		interval  uint32
		waited    int64
		expired   bool
		remaining uint32
	}{
		{10, 0, false, 10},
		{10, 3999, false, 7},
		{10, 9999, false, 1},
		{10, 10_000, true, 1},
		{10, -5000, false, 10}, // the date was set back
		{0, 999, false, 0},
		{0, 1000, true, 0},
		{1<<32 - 1, 1000, false, 1<<32 - 2},
	} {
		m := Message{HasExpiry: true, Expiry: c.interval, Time: 1_000_000}
		if now := m.Time + c.waited; m.Expired(now) != c.expired || m.Remaining(now) != c.remaining {
			t.Errorf("%+v: expired %v, remaining %d", c, m.Expired(now), m.Remaining(now))
		}
	}
}

package message

import (
	"bytes"
	"errors"
	"net/netip"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
	"github.com/weirmq/weir/sdk"
)

func parsed(body []byte) (Message, error) {
	var m Message
	err := m.Parse(body)
	m.Body = nil // it has the bits that mean nothing, too
	return m, err
}

func FuzzMessage(f *testing.F) {
	m := sample()
	f.Add(m.Append(nil))
	m.Topic = bytes.Repeat([]byte("t"), 130)
	f.Add(m.Append(nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		m, ok := fuzzing.RoundTrip(t, body, parsed, func(m Message) []byte { return m.Append(nil) })
		if !ok {
			return
		}
		if size := len(m.Append(nil)); m.Size() != size {
			t.Errorf("Size is %d, want %d", m.Size(), size)
		}
		if view := ToSDK([]*Message{&m})[0]; view.ClientId != string(m.Sender.ClientID()) || view.Origin != string(m.Sender.Origin()) {
			t.Errorf("an extension sees %+v", view)
		}
	})
}

func FuzzEvent(f *testing.F) {
	m := (&Event{Kind: sdk.EventKind_CONNECTED, ClientID: "c", Listener: "l", Remote: netip.MustParseAddrPort("[2001:db8::1%z]:1"), Cause: "x"}).Message()
	f.Add(m.Append(nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		m, err := parsed(body)
		if err != nil || KindOfEvent(&m) >= 0x80 {
			return
		}
		first := ParseEvent(&m)
		if again := first.Message(); ParseEvent(&again) != first || first.Kind != KindOfEvent(&m) {
			t.Errorf("%+v became %+v", first, ParseEvent(&again))
		}
	})
}

func FuzzRecord(f *testing.F) {
	m := sample()
	f.Add(AppendItem(AppendItem(AppendItem(NewRecord(0), Plain, Guard{}, &m), Release, Guard{PacketID: 1}, nil), Guarded, Guard{}, &m))
	f.Fuzz(func(t *testing.T, record []byte) {
		var item Item
		r := ReadRecord(record)
		for unread := r.Unread(); r.Next(&item); unread = r.Unread() {
			if item.Kind != Plain {
				continue
			}
			// Sinks get such items as they lie, and read them without any check.
			if body, rest := storage.CutBody(unread); !bytes.Equal(body, item.Body) || len(rest) != len(r.Unread()) {
				t.Fatalf("a sink would get % x for % x", body, item.Body)
			}
		}
		if r.Err() == nil && len(r.Unread()) > 0 {
			t.Errorf("% x is passed over in silence", r.Unread())
		}
	})
}

func TestAnItemsKindIsOneByte(t *testing.T) {
	r := ReadRecord(append(NewRecord(0), 0x80|byte(Plain), 0, 1, 'x'))
	if r.Next(new(Item)) || !errors.Is(r.Err(), storage.ErrCorrupt) {
		t.Errorf("got %v", r.Err())
	}
}

package message

import (
	"net/netip"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/compat"
	"github.com/weirmq/weir/sdk"
)

func TestPromisedEncodings(t *testing.T) {
	full := Message{
		QoS: 2, Retain: true, HasExpiry: true, Expiry: 300, Time: 1 << 40, Sender: NewSender("client", "user", "origin", 4),
		Topic: []byte("topic"), Properties: codec.Properties(nil).AddUser("name", "value"), Payload: []byte("payload"),
	}
	compat.Encoding(t, "message", full.Append(nil))

	event := Event{
		Kind: sdk.EventKind_UNSUBSCRIBED, Time: 5, ClientID: "client", Username: "user", Identity: "identity", ProtocolVersion: 4,
		Listener: "listener", Remote: netip.MustParseAddrPort("192.0.2.7:1883"), Filter: "filter", Cause: "cause",
	}
	compat.Growable(t, "client event", new(event.Message()).Append(nil), func(data []byte) ([]byte, error) {
		var m Message
		err := m.Parse(data)
		return new(new(ParseEvent(&m)).Message()).Append(nil), err
	})

	bare, guard := &Message{Topic: []byte("t")}, Guard{Owner: [16]byte{1, 15: 2}, PacketID: 300}
	record := AppendItem(AppendItem(NewRecord(0), Plain, Guard{}, bare), Guarded, guard, bare)
	record = AppendItem(AppendItem(AppendItem(record, Release, guard, nil), Forget, guard, nil), ClientEvent, Guard{}, bare)
	Stamp(record, 6, 7)
	compat.Encoding(t, "log record", record)
}

package message

import (
	"net/netip"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/sdk"
)

// EventKind says what happened to a client. The values are stored.
type EventKind = sdk.EventKind

// EventKinds is a set of them.
type EventKinds uint64

// NewEventKinds returns the set of kinds.
func NewEventKinds(kinds ...EventKind) (set EventKinds) {
	for _, kind := range kinds {
		set |= 1 << uint8(kind)
	}
	return set
}

// Has reports whether kind is in the set.
func (set EventKinds) Has(kind EventKind) bool { return set>>uint8(kind)&1 != 0 }

// Event is something that happened to a client, for sinks. It is stored as a
// Message from that client, whose payload has the rest.
type Event struct {
	Kind               EventKind
	Time               int64
	ClientID, Username string
	Identity           string
	ProtocolVersion    byte
	Listener           string
	Remote             netip.AddrPort
	Filter, Cause      string
}

// Message returns the stored form.
func (e *Event) Message() Message {
	remote, _ := e.Remote.MarshalBinary() // it never fails
	payload := pack.Bytes(pack.Bytes(pack.Bytes([]byte{byte(e.Kind)}, e.Listener), remote), e.Cause)
	payload = pack.Number(pack.Bytes(payload, e.Identity), uint64(e.ProtocolVersion))
	return Message{Time: e.Time, Sender: NewSender(e.ClientID, e.Username, "", 0), Topic: []byte(e.Filter), Payload: payload}
}

// KindOfEvent returns the Kind of a stored Event.
func KindOfEvent(m *Message) EventKind {
	if len(m.Payload) == 0 {
		return sdk.EventKind_EVENT_KIND_UNSPECIFIED
	}
	return EventKind(m.Payload[0])
}

// ParseEvent is the reverse of Event.Message. A field that is cut off stays empty.
func ParseEvent(m *Message) Event {
	sender, r := pack.Read(m.Sender), pack.Read(m.Payload)
	e := Event{
		Time: m.Time, ClientID: sender.Text(), Username: sender.Text(), Filter: string(m.Topic),
		Kind: EventKind(r.Number()), Listener: r.Text(),
	}
	_ = e.Remote.UnmarshalBinary(r.Bytes())
	e.Cause, e.Identity, e.ProtocolVersion = r.Text(), r.Text(), byte(r.Number())
	return e
}

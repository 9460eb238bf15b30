package session

import (
	"errors"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// Refusal turns a connection away before it reaches a Hub.
type Refusal struct {
	Cause  control.Cause
	Detail string
	// Reply is what to send before closing, if anything.
	Reply []byte
}

// Greet looks at the bytes that a connection has sent so far. Once they hold a
// whole CONNECT it returns that, with its size. It returns neither a CONNECT nor
// a Refusal while more bytes are needed.
func Greet(data []byte, limit int) (connect *codec.Connect, size int, refusal *Refusal) {
	if len(data) > 0 && codec.Type(data[0]>>4) != codec.TypeConnect { // MQTT-3.1.0-1
		return nil, 0, &Refusal{Cause: control.ProtocolError, Detail: "the first packet is not CONNECT"}
	}
	frame, size, err := codec.Split(data, limit)
	if err != nil {
		return nil, 0, refuseUnreadable(announcedVersion(data), err)
	}
	if size == 0 || size > len(data) {
		return nil, 0, nil
	}
	connect = new(codec.Connect)
	if err := connect.Decode(frame, 0); err != nil {
		return nil, 0, refuseUnreadable(connect.Version, err)
	}
	// MQTT 3.1 has no assigned IDs, and in 3.1.1 nobody could resume one (MQTT-3.1.3-8).
	if connect.ClientID == "" && (connect.Version == codec.V31 || connect.Version == codec.V311 && !connect.CleanStart) {
		return nil, 0, Refuse(connect.Version, codec.ClientIdentifierNotValid, control.ProtocolError, "the client ID is empty")
	}
	return connect, size, nil
}

// Refuse returns a Refusal whose reply is a CONNACK.
func Refuse(version codec.Version, reason codec.Reason, cause control.Cause, detail string) *Refusal {
	connack := codec.Connack{Reason: reason}
	return &Refusal{Cause: cause, Detail: detail, Reply: connack.Append(nil, version)}
}

// RefuseUnfinished turns away the start of a long CONNECT, for which there is no room.
func RefuseUnfinished(data []byte) *Refusal {
	const detail = "too many long CONNECT packets are arriving at once"
	if announcedVersion(data) == codec.V5 {
		return Refuse(codec.V5, codec.QuotaExceeded, control.QueueFull, detail)
	}
	return &Refusal{Cause: control.QueueFull, Detail: detail}
}

func refuseUnreadable(version codec.Version, err error) *Refusal {
	reason, cause, detail := explain(err)
	switch {
	case version == codec.V5:
		return Refuse(version, reason, cause, detail)
	case reason == codec.UnsupportedProtocolVersion: // MQTT-3.1.2-2, in the form that every version can read
		return Refuse(codec.V311, reason, cause, detail)
	default:
		return &Refusal{Cause: cause, Detail: detail}
	}
}

// announcedVersion finds MQTT 5 in the start of a CONNECT that will not be read
// whole, so that the client can be told why.
func announcedVersion(data []byte) codec.Version {
	const v5 = "\x00\x04MQTT\x05"
	for i := 1; i < min(len(data), 5); i++ {
		if data[i] < 0x80 {
			if rest := data[i+1:]; len(rest) >= len(v5) && string(rest[:len(v5)]) == v5 {
				return codec.V5
			}
			break
		}
	}
	return 0
}

// explain turns an error of the codec into the reasons for closing.
func explain(err error) (codec.Reason, control.Cause, string) {
	var bad *codec.Error
	if !errors.As(err, &bad) {
		return codec.MalformedPacket, control.MalformedPacket, err.Error()
	}
	switch bad.Reason {
	case codec.MalformedPacket:
		return bad.Reason, control.MalformedPacket, bad.Detail
	case codec.PacketTooLarge:
		return bad.Reason, control.PacketTooLarge, bad.Detail
	default:
		return bad.Reason, control.ProtocolError, bad.Detail
	}
}

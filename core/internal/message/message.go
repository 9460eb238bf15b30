// Package message is the stored form of a published message, and of the log
// records that carry many of them. The same bytes serve the log, mailboxes and
// retained copies, so a message is encoded once.
package message

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// Large is the payload size from which sharing one copy beats copying.
const Large = 8 << 10

// A body starts with 8 little-endian bytes: these flags, then the time.
const (
	qosMask    = 0b0011
	flagRetain = 0b0100
	flagExpiry = 0b1000
	headSize   = 8
)

// Message is a view of a published message.
type Message struct {
	QoS       byte
	Retain    bool
	HasExpiry bool
	// Expiry is the Message Expiry Interval in seconds, counted from Time.
	Expiry uint32
	// Time is when the broker took it, as a stamp of package timeline.
	Time   int64
	Sender Sender
	Topic  []byte
	// Properties are those that every subscriber gets unchanged.
	Properties codec.Properties
	Payload    []byte

	// Body is the encoded form, which never changes. While it is nil the other
	// slices are borrowed, and Own must be called before keeping any.
	Body []byte
}

// Size returns the length of the encoded form.
func (m *Message) Size() int {
	size := headSize + prefixed(m.Sender) + prefixed(m.Topic) + prefixed(m.Properties) + len(m.Payload)
	if m.HasExpiry {
		size += 4
	}
	return size
}

func prefixed(data []byte) int {
	size := 1 + len(data)
	for n := len(data); n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

// Append appends the encoded form.
func (m *Message) Append(dst []byte) []byte {
	head := uint64(m.Time)<<8 | uint64(m.QoS)
	if m.Retain {
		head |= flagRetain
	}
	if m.HasExpiry {
		dst = binary.LittleEndian.AppendUint64(dst, head|flagExpiry)
		dst = binary.LittleEndian.AppendUint32(dst, m.Expiry)
	} else {
		dst = binary.LittleEndian.AppendUint64(dst, head)
	}
	dst = pack.Bytes(dst, m.Sender)
	dst = pack.Bytes(dst, m.Topic)
	if len(m.Properties) == 0 {
		dst = append(dst, 0)
	} else {
		dst = pack.Bytes(dst, m.Properties)
	}
	return append(dst, m.Payload...)
}

// Own makes m independent of borrowed memory, and returns its Body.
func (m *Message) Own() []byte {
	if m.Body == nil {
		size := m.Size()
		if len(m.Payload) >= Large {
			size -= len(m.Payload) // append makes room for it, and need not zero that first
		}
		_ = m.Parse(m.Append(make([]byte, 0, size))) // what Append wrote always parses
	}
	return m.Body
}

// Keep returns a body that may be kept for long.
func (m *Message) Keep() []byte {
	if m.Body == nil {
		return m.Own()
	}
	return Detach(m.Body)
}

var errDamaged = fmt.Errorf("%w: a message ends early", storage.ErrCorrupt)

// Parse makes m a view of an encoded message.
func (m *Message) Parse(body []byte) error {
	if len(body) < headSize {
		return errDamaged
	}
	head, rest := binary.LittleEndian.Uint64(body), body[headSize:]
	m.QoS, m.Retain, m.HasExpiry = byte(head&qosMask), head&flagRetain != 0, head&flagExpiry != 0
	m.Time, m.Expiry, m.Body = int64(head)>>8, 0, body
	if m.HasExpiry {
		if len(rest) < 4 {
			return errDamaged
		}
		m.Expiry, rest = binary.LittleEndian.Uint32(rest), rest[4:]
	}
	if sender := shortEnd(rest, 0); sender > 0 {
		if topic := shortEnd(rest, sender); topic > 0 {
			if properties := shortEnd(rest, topic); properties > 0 && properties <= len(rest) {
				m.Sender, m.Topic = rest[1:sender:sender], rest[sender+1:topic:topic]
				m.Properties, m.Payload = rest[topic+1:properties:properties], rest[properties:]
				return nil
			}
		}
	}
	m.Sender, rest = cut(rest)
	m.Topic, rest = cut(rest)
	m.Properties, m.Payload = cut(rest)
	if m.Payload == nil {
		return errDamaged
	}
	return nil
}

// shortEnd returns where the field at start ends if one byte holds its length, as
// it nearly always does, or else 0.
func shortEnd(data []byte, start int) int {
	if start >= len(data) || data[start] >= 0x80 {
		return 0
	}
	return start + 1 + int(data[start])
}

// cut splits off one length-prefixed field. rest is nil if there is none.
func cut(data []byte) (field, rest []byte) {
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return nil, nil
	}
	end := size + int(length)
	return data[size:end:end], data[end:]
}

// Expired reports whether m's lifetime is over at the stamp now.
// An interval of 0 lasts for the second that it is received in, so that it
// reaches those who are connected.
func (m *Message) Expired(now int64) bool {
	return m.HasExpiry && now-m.Time >= 1000*max(1, int64(m.Expiry))
}

// Remaining returns the Message Expiry Interval to send at now (MQTT-3.3.2-6).
// It does not fall to 0, which some receivers read as "never".
func (m *Message) Remaining(now int64) uint32 {
	waited := max(0, now-m.Time) / 1000
	return uint32(max(int64(m.Expiry)-waited, min(1, int64(m.Expiry))))
}

// Sender says where a message came from. A connection encodes it once.
type Sender []byte

// NewSender encodes a Sender. origin names the part of the program that
// published, and is empty for a client; epoch counts a session's connections.
func NewSender(clientID, username, origin string, epoch uint64) Sender {
	sender := make([]byte, 0, len(clientID)+len(username)+len(origin)+4)
	sender = pack.Bytes(sender, clientID)
	sender = pack.Bytes(sender, username)
	sender = pack.Bytes(sender, origin)
	return pack.Number(sender, epoch)
}

// ClientID returns the publisher's client ID, which is empty if it is no client.
func (s Sender) ClientID() []byte {
	id, _ := cut(s)
	return id
}

// Origin returns what published the message, which is empty if it is a client.
func (s Sender) Origin() []byte {
	_, rest := cut(s)
	_, rest = cut(rest)
	origin, _ := cut(rest)
	return origin
}

// Detach returns a body that may be kept for long. A small one is copied, as it
// may be a slice of a whole batch, which it would keep in memory.
func Detach(body []byte) []byte {
	if len(body) >= Large {
		return body
	}
	return bytes.Clone(body)
}

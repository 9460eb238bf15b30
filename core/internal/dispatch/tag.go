package dispatch

import (
	"fmt"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
)

// Tag says how a subscription wants its messages: one byte of options, then
// its Subscription Identifiers as MQTT properties. It is stored with each
// mailbox entry.
type Tag string

const (
	tagQoS = 0b011
	// tagKeepRetain passes a message's RETAIN flag on.
	tagKeepRetain = 0b100
)

var errDamagedTag = fmt.Errorf("%w: a subscription's options are missing or invalid", storage.ErrCorrupt)

// NewTag returns a subscription's Tag. id is 0 if it has no identifier.
func NewTag(qos byte, retainAsPublished bool, id uint32) Tag {
	options := qos
	if retainAsPublished {
		options |= tagKeepRetain
	}
	if id == 0 {
		return Tag([]byte{options})
	}
	return Tag(codec.Properties{options}.AddNumber(codec.PropSubscriptionID, id))
}

// Check finds damage in a stored Tag. The other methods need one that has none.
func (t Tag) Check() error {
	if t == "" || t[0]&^tagKeepRetain > 2 {
		return errDamagedTag
	}
	return nil
}

// QoS returns the highest QoS to deliver at.
func (t Tag) QoS() byte { return t[0] & tagQoS }

// KeepsRetain reports whether the RETAIN flag is delivered as published.
func (t Tag) KeepsRetain() bool { return t[0]&tagKeepRetain != 0 }

// Identifiers returns the Subscription Identifier properties.
func (t Tag) Identifiers() string { return string(t[1:]) }

// ForRetained returns the Tag for stored retained messages, which always keep
// their flag (MQTT-3.3.1-9).
func (t Tag) ForRetained() Tag { return withOptions(t[0]|tagKeepRetain, t.Identifiers()) }

// WithQoS returns the Tag with another highest QoS.
func (t Tag) WithQoS(qos byte) Tag {
	if qos == t.QoS() {
		return t
	}
	return withOptions(t[0]&^tagQoS|qos, t.Identifiers())
}

// mergeInto adds t's wishes to the bytes of another Tag.
func (t Tag) mergeInto(other []byte) []byte {
	other[0] = max(t.QoS(), other[0]&tagQoS) | (t[0]|other[0])&tagKeepRetain
	return append(other, t.Identifiers()...)
}

func withOptions(options byte, identifiers string) Tag {
	const allOptions = "\x00\x01\x02\x03\x04\x05\x06\x07" // slices of it need no allocation
	return Tag(allOptions[options:options+1] + identifiers)
}

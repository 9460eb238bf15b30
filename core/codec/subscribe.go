package codec

import "encoding/binary"

// The Subscription Options. Below MQTT 5 all but the QoS are reserved.
const (
	optionQoS               = 0x03
	optionNoLocal           = 0x04
	optionRetainAsPublished = 0x08
	optionRetainHandling    = 0x30
	optionsReserved         = 0xC0

	retainHandlingShift = 4
)

// Subscribe asks for one or more subscriptions.
type Subscribe struct {
	PacketID      uint16
	Subscriptions []Subscription
	Properties    Properties
}

// Subscription is a filter with its options. Below MQTT 5 the only option is QoS.
type Subscription struct {
	Filter            string // with its "$share/group/", if any
	QoS               byte
	NoLocal           bool
	RetainAsPublished bool
	RetainHandling    byte // retained messages are sent 0: always, 1: if the subscription is new, 2: never
}

// Type returns [TypeSubscribe].
func (*Subscribe) Type() Type { return TypeSubscribe }

// Decode overwrites s with the packet in f.
func (s *Subscribe) Decode(f Frame, v Version) error {
	r := newReader(f, TypeSubscribe, v)
	*s = Subscribe{PacketID: r.packetID(), Properties: r.properties()}
	s.Subscriptions = readList(&r, "topic filter", (*reader).subscription) // MQTT-3.8.3-2
	return r.finish()
}

// Append implements [Packet].
func (s *Subscribe) Append(dst []byte, v Version) []byte {
	dst, body := beginList(dst, TypeSubscribe, s.PacketID, s.Properties, v)
	for _, sub := range s.Subscriptions {
		options := sub.QoS & optionQoS
		if v >= V5 {
			options |= flagIf(sub.NoLocal, optionNoLocal) | flagIf(sub.RetainAsPublished, optionRetainAsPublished) |
				sub.RetainHandling<<retainHandlingShift&optionRetainHandling
		}
		dst = append(appendField(dst, sub.Filter), options)
	}
	return endPacket(dst, body)
}

func (r *reader) subscription() Subscription {
	filter, options := r.filter(), r.uint8("subscription options")
	sub := Subscription{
		Filter:            filter,
		QoS:               options & optionQoS,
		NoLocal:           options&optionNoLocal != 0,
		RetainAsPublished: options&optionRetainAsPublished != 0,
		RetainHandling:    options & optionRetainHandling >> retainHandlingShift,
	}
	group, _ := SplitShared(filter)
	switch {
	case options&optionsReserved != 0, r.version < V5 && options > 2: // MQTT-3.8.3-5
		r.failf(MalformedPacket, "the subscription to %s has the options %08b", excerpt(filter), options)
	case sub.QoS == 3, sub.RetainHandling == 3:
		r.failf(ProtocolError, "the subscription to %s has a QoS or Retain Handling of 3", excerpt(filter))
	case sub.NoLocal && group != "": // MQTT-3.8.3-4
		r.failf(ProtocolError, "the shared subscription to %s sets No Local", excerpt(filter))
	}
	return sub
}

func (r *reader) filter() string {
	filter := r.text("topic filter")
	if !ValidFilter(filter) {
		r.failf(MalformedPacket, "%s is not a topic filter", excerpt(filter))
	}
	return filter
}

// Suback answers a SUBSCRIBE.
type Suback struct {
	PacketID   uint16
	Reasons    []Reason // one for each subscription; below MQTT 5 every failure is UnspecifiedError
	Properties Properties
}

// Type returns [TypeSuback].
func (*Suback) Type() Type { return TypeSuback }

// Decode overwrites s with the packet in f.
func (s *Suback) Decode(f Frame, v Version) error {
	r := newReader(f, TypeSuback, v)
	*s = Suback{PacketID: r.packetID(), Properties: r.properties()}
	s.Reasons = readList(&r, "reason code", (*reader).reason)
	for _, reason := range s.Reasons {
		if v < V5 && reason > UnspecifiedError {
			r.failf(ProtocolError, "SUBACK cannot have the return code 0x%02X", byte(reason)) // MQTT-3.9.3-2 of 3.1.1
			break
		}
	}
	return r.finish()
}

// Append implements [Packet].
func (s *Suback) Append(dst []byte, v Version) []byte {
	dst, body := beginList(dst, TypeSuback, s.PacketID, s.Properties, v)
	for _, reason := range s.Reasons {
		if v < V5 && reason.Failed() {
			reason = UnspecifiedError
		}
		dst = append(dst, byte(reason))
	}
	return endPacket(dst, body)
}

// Unsubscribe ends one or more subscriptions.
type Unsubscribe struct {
	PacketID   uint16
	Filters    []string
	Properties Properties
}

// Type returns [TypeUnsubscribe].
func (*Unsubscribe) Type() Type { return TypeUnsubscribe }

// Decode overwrites u with the packet in f.
func (u *Unsubscribe) Decode(f Frame, v Version) error {
	r := newReader(f, TypeUnsubscribe, v)
	*u = Unsubscribe{PacketID: r.packetID(), Properties: r.properties()}
	u.Filters = readList(&r, "topic filter", (*reader).filter) // MQTT-3.10.3-2
	return r.finish()
}

// Append implements [Packet].
func (u *Unsubscribe) Append(dst []byte, v Version) []byte {
	dst, body := beginList(dst, TypeUnsubscribe, u.PacketID, u.Properties, v)
	for _, filter := range u.Filters {
		dst = appendField(dst, filter)
	}
	return endPacket(dst, body)
}

// Unsuback answers an UNSUBSCRIBE.
type Unsuback struct {
	PacketID   uint16
	Reasons    []Reason // one for each filter; not sent below MQTT 5
	Properties Properties
}

// Type returns [TypeUnsuback].
func (*Unsuback) Type() Type { return TypeUnsuback }

// Decode overwrites u with the packet in f.
func (u *Unsuback) Decode(f Frame, v Version) error {
	r := newReader(f, TypeUnsuback, v)
	*u = Unsuback{PacketID: r.packetID(), Properties: r.properties()}
	if v >= V5 {
		u.Reasons = readList(&r, "reason code", (*reader).reason)
	}
	return r.finish()
}

// Append implements [Packet].
func (u *Unsuback) Append(dst []byte, v Version) []byte {
	dst, body := beginList(dst, TypeUnsuback, u.PacketID, u.Properties, v)
	if v >= V5 {
		for _, reason := range u.Reasons {
			dst = append(dst, byte(reason))
		}
	}
	return endPacket(dst, body)
}

// readList reads items until the body ends, and wants at least one.
func readList[T any](r *reader, name string, item func(*reader) T) (items []T) {
	if !r.more() {
		r.failf(ProtocolError, "%v has no %s", r.packet, name)
	}
	for r.more() {
		items = append(items, item(r))
	}
	return items
}

// beginList is [beginPacket] followed by the variable header that the packets of this file share.
func beginList(dst []byte, t Type, packetID uint16, properties Properties, v Version) (out []byte, body int) {
	dst, body = beginPacket(dst, t)
	return properties.appendTo(binary.BigEndian.AppendUint16(dst, packetID), v), body
}

package codec

import "encoding/binary"

// Publish carries an application message. It decodes and appends without allocating.
type Publish struct {
	Topic      []byte // in MQTT 5, empty if a Topic Alias stands for it
	Payload    []byte
	QoS        byte
	Retain     bool
	Dup        bool   // not sent at QoS 0
	PacketID   uint16 // not sent at QoS 0
	Properties Properties
}

// Type returns [TypePublish].
func (*Publish) Type() Type { return TypePublish }

// Decode overwrites p with the packet in f.
func (p *Publish) Decode(f Frame, v Version) error {
	// This runs for every message, so it indexes the body instead of using a reader.
	if f.Type() != TypePublish || !legalHeaders[f.Header] {
		return f.mismatch(TypePublish)
	}
	p.QoS = f.Header & flagsQoS >> 1
	p.Retain = f.Header&flagRetain != 0
	p.Dup = f.Header&flagDup != 0

	end := fieldEnd(f.Body, 0)
	if end == 0 {
		return truncated(TypePublish, "topic name")
	}
	topic, rest := f.Body[2:end:end], f.Body[end:]
	if !plain(topic) && !validTopicText(topic) {
		return badTopic(topic) // MQTT-3.3.2-1, MQTT-3.3.2-2
	}

	p.PacketID = 0
	if p.QoS > 0 {
		if len(rest) < 2 {
			return truncated(TypePublish, "packet identifier")
		}
		p.PacketID, rest = binary.BigEndian.Uint16(rest), rest[2:]
		if p.PacketID == 0 {
			return zeroPacketID(TypePublish)
		}
	}

	p.Properties = nil
	switch {
	case v < V5:
	case len(rest) > 0 && rest[0] == 0:
		rest = rest[1:]
	default:
		properties, size, err := decodeProperties(rest, inPublish)
		if err != nil {
			return err
		}
		p.Properties, rest = properties, rest[size:]
	}

	if len(topic) == 0 && !p.Properties.has(PropTopicAlias) {
		return errorf(ProtocolError, "PUBLISH has neither a topic name nor a Topic Alias")
	}
	p.Topic, p.Payload = topic, rest
	return nil
}

// Size returns the number of bytes that Append adds.
func (p *Publish) Size(v Version) int {
	length := p.remainingLength(v)
	return 1 + varintSize(length) + length
}

// Append implements [Packet].
func (p *Publish) Append(dst []byte, v Version) []byte {
	return append(p.AppendHeader(dst, v), p.Payload...)
}

// AppendHeader appends all of the packet but its payload, which the caller sends next.
func (p *Publish) AppendHeader(dst []byte, v Version) []byte {
	header := byte(TypePublish)<<4 | p.QoS<<1&flagsQoS
	if p.Retain {
		header |= flagRetain
	}
	if p.Dup && p.QoS > 0 {
		header |= flagDup
	}
	dst = appendVarint(append(dst, header), p.remainingLength(v))
	dst = appendField(dst, p.Topic)
	if p.QoS > 0 {
		dst = binary.BigEndian.AppendUint16(dst, p.PacketID)
	}
	if v >= V5 && len(p.Properties) == 0 {
		return append(dst, 0)
	}
	return p.Properties.appendTo(dst, v)
}

func (p *Publish) remainingLength(v Version) int {
	length := 2 + min(len(p.Topic), maxFieldSize) + len(p.Payload)
	if p.QoS > 0 {
		length += 2
	}
	if v >= V5 {
		length += varintSize(len(p.Properties)) + len(p.Properties)
	}
	return length
}

// Ack is a step in the delivery of a QoS 1 or 2 message. It decodes and appends without allocating.
type Ack struct {
	Kind       Type // TypePuback, TypePubrec, TypePubrel or TypePubcomp
	PacketID   uint16
	Reason     Reason // not sent below MQTT 5
	Properties Properties
}

// Type returns a.Kind.
func (a *Ack) Type() Type { return a.Kind }

// Decode overwrites a with the packet in f.
func (a *Ack) Decode(f Frame, v Version) error {
	kind := f.Type()
	if kind < TypePuback || kind > TypePubcomp {
		return errorf(ProtocolError, "expected the acknowledgement of a message, got %v", kind)
	}
	// Nearly every acknowledgement is a packet identifier alone.
	if len(f.Body) == 2 && f.Header == kind.header() {
		if id := binary.BigEndian.Uint16(f.Body); id != 0 {
			*a = Ack{Kind: kind, PacketID: id}
			return nil
		}
	}
	r := newReader(f, kind, v)
	a.Kind, a.PacketID = kind, r.packetID()
	a.Reason, a.Properties = r.outcome()
	return r.finish()
}

// Append implements [Packet]. It writes the shortest form that MQTT allows.
func (a *Ack) Append(dst []byte, v Version) []byte {
	if v < V5 || a.Reason == Success && len(a.Properties) == 0 {
		return append(dst, a.Kind.header(), 2, byte(a.PacketID>>8), byte(a.PacketID))
	}
	dst, body := beginPacket(dst, a.Kind)
	dst = binary.BigEndian.AppendUint16(dst, a.PacketID)
	return endPacket(appendOutcome(dst, a.Reason, a.Properties, v), body)
}

package codec

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
)

// PropertyID identifies an MQTT 5 property.
type PropertyID byte

// The properties.
const (
	PropPayloadFormat           PropertyID = 0x01
	PropMessageExpiry           PropertyID = 0x02
	PropContentType             PropertyID = 0x03
	PropResponseTopic           PropertyID = 0x08
	PropCorrelationData         PropertyID = 0x09
	PropSubscriptionID          PropertyID = 0x0B
	PropSessionExpiry           PropertyID = 0x11
	PropAssignedClientID        PropertyID = 0x12
	PropServerKeepAlive         PropertyID = 0x13
	PropAuthMethod              PropertyID = 0x15
	PropAuthData                PropertyID = 0x16
	PropRequestProblemInfo      PropertyID = 0x17
	PropWillDelay               PropertyID = 0x18
	PropRequestResponseInfo     PropertyID = 0x19
	PropResponseInfo            PropertyID = 0x1A
	PropServerReference         PropertyID = 0x1C
	PropReasonString            PropertyID = 0x1F
	PropReceiveMaximum          PropertyID = 0x21
	PropTopicAliasMaximum       PropertyID = 0x22
	PropTopicAlias              PropertyID = 0x23
	PropMaximumQoS              PropertyID = 0x24
	PropRetainAvailable         PropertyID = 0x25
	PropUser                    PropertyID = 0x26
	PropMaximumPacketSize       PropertyID = 0x27
	PropWildcardAvailable       PropertyID = 0x28
	PropSubscriptionIDAvailable PropertyID = 0x29
	PropSharedAvailable         PropertyID = 0x2A
)

// Properties are MQTT 5 properties in their wire form, without the length
// prefix, so that they are forwarded by copying and keep their order. The zero
// value is empty.
//
// The Add methods work like append, and panic if the property is of another
// kind. The other methods stop at bytes that are not a property.
type Properties []byte

// Property is one property. Its slices alias the [Properties] that it came from.
type Property struct {
	ID     PropertyID
	Number uint32 // the value of an integer property
	Name   []byte // the name of a PropUser
	Data   []byte // the value of a string or binary property, or of a PropUser
}

// All yields the properties in order.
func (p Properties) All() iter.Seq[Property] {
	return func(yield func(Property) bool) {
		for encoded := range p.each {
			if !yield(encoded.parse()) {
				return
			}
		}
	}
}

// Number returns the value of the first integer property with this ID.
func (p Properties) Number(id PropertyID) (uint32, bool) {
	encoded := p.find(id)
	if encoded == nil {
		return 0, false
	}
	return propertyRules[id].format.number(encoded[1:]), true
}

// Data returns the value of the first string or binary property with this ID.
func (p Properties) Data(id PropertyID) ([]byte, bool) {
	encoded := p.find(id)
	if encoded == nil {
		return nil, false
	}
	return encoded.parse().Data, true
}

// AddNumber adds an integer property. If n does not fit, it adds the largest value that does.
func (p Properties) AddNumber(id PropertyID, n uint32) Properties {
	p = append(p, byte(id))
	switch propertyRules[id].format {
	case formatBool:
		return append(p, byte(min(n, math.MaxUint8)))
	case formatUint16:
		return binary.BigEndian.AppendUint16(p, uint16(min(n, math.MaxUint16)))
	case formatUint32:
		return binary.BigEndian.AppendUint32(p, n)
	case formatVarint:
		return appendVarint(p, int(min(n, maxVarint)))
	default:
		panic(fmt.Sprintf("codec: property 0x%02X is not an integer", byte(id)))
	}
}

// AddData adds a binary or string property.
func (p Properties) AddData(id PropertyID, data []byte) Properties {
	return appendField(p.beginField(id), data)
}

// AddText adds a string or binary property.
func (p Properties) AddText(id PropertyID, text string) Properties {
	return appendField(p.beginField(id), text)
}

// AddUser adds a User Property.
func (p Properties) AddUser(name, value string) Properties {
	return appendField(appendField(append(p, byte(PropUser)), name), value)
}

// AddExcept adds those properties of from that have none of the given IDs.
func (p Properties) AddExcept(from Properties, ids ...PropertyID) Properties {
	for encoded := range from.each {
		if !slices.Contains(ids, PropertyID(encoded[0])) {
			p = append(p, encoded...)
		}
	}
	return p
}

func (p Properties) beginField(id PropertyID) Properties {
	if f := propertyRules[id].format; f != formatText && f != formatBinary {
		panic(fmt.Sprintf("codec: property 0x%02X is neither a string nor binary data", byte(id)))
	}
	return append(p, byte(id))
}

// appendTo appends the properties behind their length, or nothing below MQTT 5.
func (p Properties) appendTo(dst []byte, v Version) []byte {
	if v < V5 {
		return dst
	}
	return append(appendVarint(dst, len(p)), p...)
}

func (p Properties) has(id PropertyID) bool { return p.find(id) != nil }

func (p Properties) find(id PropertyID) encodedProperty {
	for encoded := range p.each {
		if PropertyID(encoded[0]) == id {
			return encoded
		}
	}
	return nil
}

func (p Properties) each(yield func(encodedProperty) bool) {
	for len(p) > 0 {
		size := p.firstSize()
		if size == 0 || !yield(encodedProperty(p[:size:size])) {
			return
		}
		p = p[size:]
	}
}

// firstSize returns the size of the first property with its ID, or 0 if it is unknown or incomplete.
func (p Properties) firstSize() (size int) {
	switch propertyRules[p[0]].format {
	case formatBool:
		size = 2
	case formatUint16:
		size = 3
	case formatUint32:
		size = 5
	case formatVarint:
		if _, width := varint(p[1:]); width > 0 {
			size = 1 + width
		}
	case formatText, formatBinary:
		size = fieldEnd(p, 1)
	case formatPair:
		if nameEnd := fieldEnd(p, 1); nameEnd > 0 {
			size = fieldEnd(p, nameEnd)
		}
	case formatUnknown:
	}
	if size > len(p) {
		return 0
	}
	return size
}

// encodedProperty is exactly one whole property: its ID, then its value.
type encodedProperty []byte

func (e encodedProperty) parse() Property {
	id := PropertyID(e[0])
	switch f := propertyRules[id].format; f {
	case formatText, formatBinary:
		return Property{ID: id, Data: e[3:]}
	case formatPair:
		nameEnd := fieldEnd(e, 1)
		return Property{ID: id, Name: e[3:nameEnd:nameEnd], Data: e[nameEnd+2:]}
	default:
		return Property{ID: id, Number: f.number(e[1:])}
	}
}

// number decodes a whole value of an integer format, and returns 0 for the other formats.
func (f format) number(value []byte) uint32 {
	switch f {
	case formatBool:
		return uint32(value[0])
	case formatUint16:
		return uint32(binary.BigEndian.Uint16(value))
	case formatUint32:
		return binary.BigEndian.Uint32(value)
	case formatVarint:
		n, _ := varint(value)
		return uint32(n)
	default:
		return 0
	}
}

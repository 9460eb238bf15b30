package codec

import "math/bits"

// places is a set of the spots where a property or a reason code may stand.
// Each packet type has the bit of its number; a will takes the unused bit 0.
type places uint16

const (
	inWill       places = 1
	inConnect    places = 1 << TypeConnect
	inConnack    places = 1 << TypeConnack
	inPublish    places = 1 << TypePublish
	inReceipt    places = 1<<TypePuback | 1<<TypePubrec
	inRelease    places = 1<<TypePubrel | 1<<TypePubcomp
	inSubscribe  places = 1 << TypeSubscribe
	inSuback     places = 1 << TypeSuback
	inUnsuback   places = 1 << TypeUnsuback
	inDisconnect places = 1 << TypeDisconnect
	inAuth       places = 1 << TypeAuth

	inMessage   = inPublish | inWill
	inHandshake = inConnect | inConnack
	inClosing   = inConnack | inDisconnect
	inReplies   = inClosing | inReceipt | inSuback | inUnsuback
	anywhere    = ^places(0)
)

func (t Type) place() places { return 1 << t }

// name describes a single place.
func (p places) name() string {
	if p == inWill {
		return "a will"
	}
	return Type(bits.TrailingZeros16(uint16(p))).String()
}

// format is how the value of a property is encoded.
type format byte

const (
	formatUnknown format = iota
	formatBool           // one byte: every such property is 0 or 1
	formatUint16
	formatUint32
	formatVarint
	formatText
	formatBinary
	formatPair
)

// propertyRules holds each property's name, encoding and places (MQTT 5, section 2.2.2.2).
var propertyRules = [256]struct {
	name   string
	format format
	places places
}{
	PropPayloadFormat:           {"Payload Format Indicator", formatBool, inMessage},
	PropMessageExpiry:           {"Message Expiry Interval", formatUint32, inMessage},
	PropContentType:             {"Content Type", formatText, inMessage},
	PropResponseTopic:           {"Response Topic", formatText, inMessage},
	PropCorrelationData:         {"Correlation Data", formatBinary, inMessage},
	PropSubscriptionID:          {"Subscription Identifier", formatVarint, inPublish | inSubscribe},
	PropSessionExpiry:           {"Session Expiry Interval", formatUint32, inHandshake | inDisconnect},
	PropAssignedClientID:        {"Assigned Client Identifier", formatText, inConnack},
	PropServerKeepAlive:         {"Server Keep Alive", formatUint16, inConnack},
	PropAuthMethod:              {"Authentication Method", formatText, inHandshake | inAuth},
	PropAuthData:                {"Authentication Data", formatBinary, inHandshake | inAuth},
	PropRequestProblemInfo:      {"Request Problem Information", formatBool, inConnect},
	PropWillDelay:               {"Will Delay Interval", formatUint32, inWill},
	PropRequestResponseInfo:     {"Request Response Information", formatBool, inConnect},
	PropResponseInfo:            {"Response Information", formatText, inConnack},
	PropServerReference:         {"Server Reference", formatText, inClosing},
	PropReasonString:            {"Reason String", formatText, inReplies | inRelease | inAuth},
	PropReceiveMaximum:          {"Receive Maximum", formatUint16, inHandshake},
	PropTopicAliasMaximum:       {"Topic Alias Maximum", formatUint16, inHandshake},
	PropTopicAlias:              {"Topic Alias", formatUint16, inPublish},
	PropMaximumQoS:              {"Maximum QoS", formatBool, inConnack},
	PropRetainAvailable:         {"Retain Available", formatBool, inConnack},
	PropUser:                    {"User Property", formatPair, anywhere},
	PropMaximumPacketSize:       {"Maximum Packet Size", formatUint32, inHandshake},
	PropWildcardAvailable:       {"Wildcard Subscription Available", formatBool, inConnack},
	PropSubscriptionIDAvailable: {"Subscription Identifier Available", formatBool, inConnack},
	PropSharedAvailable:         {"Shared Subscription Available", formatBool, inConnack},
}

// decodeProperties validates the length-prefixed properties at the start of b.
// It returns them, nil if there are none, and how many bytes they take with the prefix.
func decodeProperties(b []byte, place places) (properties Properties, size int, err error) {
	length, width := varint(b)
	size = width + length
	if width <= 0 || size > len(b) {
		return nil, 0, errorf(MalformedPacket, "%s has a bad Property Length", place.name())
	}
	if length == 0 {
		return nil, size, nil
	}
	// The capacity ends with the properties, so that adding one cannot overwrite what follows them.
	properties = b[width:size:size]
	if err := properties.validate(place); err != nil {
		return nil, 0, err
	}
	return properties, size, nil
}

func (p Properties) validate(place places) error {
	var seen uint64
	for len(p) > 0 {
		id := PropertyID(p[0])
		rule := &propertyRules[id]
		if rule.places&place == 0 {
			return errorf(MalformedPacket, "%s cannot have the property 0x%02X", place.name(), byte(id))
		}
		size := p.firstSize()
		if size == 0 {
			return errorf(MalformedPacket, "the %s is cut short or badly encoded", rule.name)
		}
		repeatable := id == PropUser || id == PropSubscriptionID && place == inPublish
		if seen&(1<<id) != 0 && !repeatable {
			return errorf(ProtocolError, "%s has more than one %s", place.name(), rule.name)
		}
		seen |= 1 << id
		if err := validateValue(id, p[1:size]); err != nil {
			return err
		}
		p = p[size:]
	}
	return nil
}

// validateValue checks the range or the text of a value whose size is known to be right.
func validateValue(id PropertyID, value []byte) error {
	rule := &propertyRules[id]
	switch rule.format {
	case formatPair, formatText:
		for len(value) > 0 {
			end := fieldEnd(value, 0)
			text := value[2:end]
			if !validText(text) {
				return badText(rule.name, text)
			}
			if id == PropResponseTopic && (len(text) == 0 || !validTopicText(text)) { // MQTT-3.3.2-14
				return errorf(ProtocolError, "the %s %s is empty or contains a wildcard", rule.name, excerpt(text))
			}
			value = value[end:]
		}
	case formatBool:
		if value[0] > 1 {
			return errorf(ProtocolError, "the %s is %d, not 0 or 1", rule.name, value[0])
		}
	case formatUint16, formatUint32, formatVarint:
		if reason := reasonForZero(id); reason.Failed() && rule.format.number(value) == 0 {
			return errorf(reason, "the %s cannot be 0", rule.name)
		}
	case formatBinary, formatUnknown:
	}
	return nil
}

// reasonForZero returns the verdict on an integer property whose value is 0.
func reasonForZero(id PropertyID) Reason {
	switch id {
	case PropTopicAlias:
		return TopicAliasInvalid // MQTT-3.3.2-8
	case PropSubscriptionID, PropReceiveMaximum, PropMaximumPacketSize:
		return ProtocolError
	default:
		return Success
	}
}

package message

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/sdk"
)

// FromSDK holds a message to the rules for one that a client sends: topicLevels
// and packetSize are the broker's limits. The result borrows m's payload, and has
// no Time or Sender.
func FromSDK(m *sdk.Message, topicLevels, packetSize int) (Message, error) {
	topic := []byte(m.GetTopic())
	switch {
	case !codec.ValidTopic(m.GetTopic()):
		return Message{}, errors.New("the topic must be UTF-8 of 1 to 65,535 bytes, without + and #")
	case TooDeep(topic, topicLevels):
		return Message{}, fmt.Errorf("the topic has more than %d levels", topicLevels)
	case m.Qos > 2:
		return Message{}, fmt.Errorf("QoS %d is not 0, 1 or 2", m.Qos)
	case m.PayloadIsUtf8 && !utf8.Valid(m.Payload):
		return Message{}, errors.New("the payload is marked as UTF-8 and is not")
	}
	properties, err := propertiesOf(m)
	if err != nil {
		return Message{}, err
	}
	packet := codec.Publish{Topic: topic, Payload: m.Payload, QoS: byte(m.Qos), PacketID: 1, Properties: properties}
	if size := packet.Size(codec.V5); size > packetSize {
		return Message{}, fmt.Errorf("%d bytes is over the limit of %d", size, packetSize)
	}
	if len(properties) > 0 { // the decoder knows what they may hold
		packet.Payload = nil
		var frame codec.Frame
		if frame, _, err = codec.Split(packet.Append(nil, codec.V5), codec.MaxPacketSize); err == nil {
			err = packet.Decode(frame, codec.V5)
		}
	}
	return Message{
		QoS: byte(m.Qos), Retain: m.Retain, HasExpiry: m.ExpirySeconds != nil, Expiry: m.GetExpirySeconds(),
		Topic: topic, Properties: properties, Payload: m.Payload,
	}, err
}

func propertiesOf(m *sdk.Message) (codec.Properties, error) {
	longest := max(len(m.ContentType), len(m.ResponseTopic), len(m.CorrelationData))
	for _, pair := range m.UserProperties {
		longest = max(longest, len(pair.GetName()), len(pair.GetValue()))
	}
	if longest > math.MaxUint16 {
		return nil, errors.New("a property is longer than 65,535 bytes")
	}
	var p codec.Properties
	if m.PayloadIsUtf8 {
		p = p.AddNumber(codec.PropPayloadFormat, 1)
	}
	if m.ContentType != "" {
		p = p.AddText(codec.PropContentType, m.ContentType)
	}
	if m.ResponseTopic != "" {
		p = p.AddText(codec.PropResponseTopic, m.ResponseTopic)
	}
	if len(m.CorrelationData) > 0 {
		p = p.AddData(codec.PropCorrelationData, m.CorrelationData)
	}
	for _, pair := range m.UserProperties {
		p = p.AddUser(pair.GetName(), pair.GetValue())
	}
	return p, nil
}

// ToSDK returns messages as an extension sees them, without their IDs. They share
// no memory with the originals, and a batch takes only a few allocations.
func ToSDK(messages []*Message) []*sdk.Message { return new(Views).Of(messages) }

// Views is the memory for ToSDK, for a caller that can use it again.
type Views struct {
	views    []*sdk.Message
	slab     []sdk.Message
	payloads []byte
}

// Of is ToSDK, and overwrites what it returned before.
func (v *Views) Of(messages []*Message) []*sdk.Message {
	size := 0
	for _, m := range messages {
		size += len(m.Payload)
	}
	v.views, v.slab = zeroed(v.views, len(messages)), zeroed(v.slab, len(messages))
	if v.payloads == nil || cap(v.payloads) < size {
		v.payloads = make([]byte, 0, size)
	}
	views, slab, payloads := v.views, v.slab, v.payloads[:0]
	last := &sdk.Message{}
	for i, m := range messages {
		view := &slab[i]
		if i > 0 && bytes.Equal(m.Sender, messages[i-1].Sender) {
			view.ClientId, view.Username, view.Origin = last.ClientId, last.Username, last.Origin
		} else {
			clientID, rest := cut(m.Sender)
			username, rest := cut(rest)
			origin, _ := cut(rest)
			view.ClientId, view.Username, view.Origin = reuse(last.ClientId, clientID), reuse(last.Username, username), reuse(last.Origin, origin)
		}
		view.Topic = reuse(last.Topic, m.Topic)
		view.Qos, view.Retain, view.TimeUnixMs = uint32(m.QoS), m.Retain, m.Time
		start := len(payloads)
		payloads = append(payloads, m.Payload...)
		view.Payload = payloads[start:len(payloads):len(payloads)]
		if m.HasExpiry {
			view.ExpirySeconds = new(m.Expiry)
		}
		if len(m.Properties) > 0 {
			describeProperties(view, m.Properties)
		}
		views[i], last = view, view
	}
	return views
}

func zeroed[T any](old []T, length int) []T {
	if old == nil || cap(old) < length {
		return make([]T, length)
	}
	clear(old[:length])
	return old[:length]
}

// reuse returns data as a string, without allocating if that is text.
func reuse(text string, data []byte) string {
	if text == string(data) {
		return text
	}
	return string(data)
}

func describeProperties(view *sdk.Message, properties codec.Properties) {
	for p := range properties.All() {
		switch p.ID {
		case codec.PropPayloadFormat:
			view.PayloadIsUtf8 = p.Number == 1
		case codec.PropContentType:
			view.ContentType = string(p.Data)
		case codec.PropResponseTopic:
			view.ResponseTopic = string(p.Data)
		case codec.PropCorrelationData:
			view.CorrelationData = bytes.Clone(p.Data)
		case codec.PropUser:
			view.UserProperties = append(view.UserProperties, &sdk.Pair{Name: string(p.Name), Value: string(p.Data)})
		}
	}
}

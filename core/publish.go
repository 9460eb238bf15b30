package core

import (
	"context"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/sdk"
)

// embedder is the origin of the messages that Publish is given.
const embedder = "core"

// Publish sends messages, in order, and returns once they are stored. If one is
// invalid, none is sent. It waits while storage is down; if ctx ends first, the
// messages may still be delivered. So they may if a cluster declares this node
// dead during the call, which fails it unless all have QoS 1 and can be repeated.
func (b *Broker) Publish(ctx context.Context, messages ...*sdk.Message) error {
	return b.publish(ctx, embedder, messages)
}

func (b *Broker) publish(ctx context.Context, origin string, messages []*sdk.Message) error {
	converted := make([]message.Message, len(messages))
	for i, m := range messages {
		var err error
		if converted[i], err = b.convert(m); err != nil {
			return &extension.InvalidMessage{Index: i, Topic: m.GetTopic(), Err: err}
		}
	}
	return b.node.Publish(ctx, origin, converted)
}

// convert holds a message to the rules for one that a client sends.
func (b *Broker) convert(m *sdk.Message) (message.Message, error) {
	switch {
	case !codec.ValidTopic(m.GetTopic()):
		return message.Message{}, errors.New("the topic must be UTF-8 of 1 to 65,535 bytes, without + and #")
	case session.TooDeep([]byte(m.Topic), b.limits.TopicLevels):
		return message.Message{}, fmt.Errorf("the topic has more than %d levels", b.limits.TopicLevels)
	case m.Qos > 2:
		return message.Message{}, fmt.Errorf("QoS %d is not 0, 1 or 2", m.Qos)
	case m.PayloadIsUtf8 && !utf8.Valid(m.Payload):
		return message.Message{}, errors.New("the payload is marked as UTF-8 and is not")
	}
	properties, err := propertiesOf(m)
	if err != nil {
		return message.Message{}, err
	}
	packet := codec.Publish{Topic: []byte(m.Topic), Payload: m.Payload, QoS: byte(m.Qos), PacketID: 1, Properties: properties}
	if size := packet.Size(codec.V5); size > b.limits.PacketSize {
		return message.Message{}, fmt.Errorf("%d bytes is over the limit of %d", size, b.limits.PacketSize)
	}
	// The decoder knows what properties may hold.
	packet.Payload = nil
	frame, _, err := codec.Split(packet.Append(nil, codec.V5), codec.MaxPacketSize)
	if err == nil {
		err = packet.Decode(frame, codec.V5)
	}
	return message.Message{
		QoS: byte(m.Qos), Retain: m.Retain, HasExpiry: m.ExpirySeconds != nil, Expiry: m.GetExpirySeconds(),
		Topic: packet.Topic, Properties: properties, Payload: m.Payload,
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

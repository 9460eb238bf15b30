package mqtt

import (
	"errors"
	"fmt"
	"math"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirmq/weir/integrations/internal/template"
	"github.com/weirmq/weir/sdk"
)

// packetOf returns an item as the connection's terms allow it, or an error if it
// can never be sent.
func (c config) packetOf(d *sdk.Delivery, t terms) (*packets.Publish, error) {
	m := d.Message
	p := &packets.Publish{Payload: c.Body(d), QoS: min(byte(m.GetQos()), t.qos), Retain: m.GetRetain() && t.retain, Properties: &packets.Properties{}}
	if m == nil {
		var err error
		if p.Topic, err = c.eventTopic.Render(d, template.TopicLevel); err != nil {
			return nil, fmt.Errorf("in event_topic, %w", err)
		}
		p.QoS = min(1, t.qos)
	} else {
		p.Topic, _ = remap(c.Out, m.Topic)
		p.Properties = &packets.Properties{MessageExpiry: m.ExpirySeconds, ContentType: m.ContentType, ResponseTopic: m.ResponseTopic}
	}
	if p.Topic == "" || len(p.Topic) > math.MaxUint16 {
		return nil, errors.New("the topic would be empty, or longer than 65,535 bytes")
	}
	if len(m.GetCorrelationData()) > 0 {
		p.Properties.CorrelationData = m.CorrelationData
	}
	if m.GetPayloadIsUtf8() {
		p.Properties.PayloadFormat = new(byte(1))
	}
	if c.Wraps(d) {
		p.Properties.ContentType = "application/json"
	}
	for _, pair := range m.GetUserProperties() {
		p.Properties.User = append(p.Properties.User, packets.User{Key: pair.GetName(), Value: pair.GetValue()})
	}
	return p, nil
}

func messageOf(p *packets.Publish, topic string) *sdk.Message {
	m := &sdk.Message{
		Topic: topic, Payload: p.Payload, Qos: uint32(p.QoS), Retain: p.Retain,
		PayloadIsUtf8: p.Properties.PayloadFormat != nil && *p.Properties.PayloadFormat == 1,
		ExpirySeconds: p.Properties.MessageExpiry, ContentType: p.Properties.ContentType,
		ResponseTopic: p.Properties.ResponseTopic, CorrelationData: p.Properties.CorrelationData,
	}
	for _, pair := range p.Properties.User {
		m.UserProperties = append(m.UserProperties, &sdk.Pair{Name: pair.Key, Value: pair.Value})
	}
	return m
}

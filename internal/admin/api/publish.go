package api

import (
	"cmp"
	"context"
	"math"

	"github.com/weirmq/weir/internal/control"
)

// largestPublish has room for the default limit on packets, in base64.
const largestPublish = 24 << 20

// MessageProperties are embedded wherever a message has those of MQTT 5.
type MessageProperties struct {
	PayloadIsUTF8   bool           `json:"payload_is_utf8,omitempty" doc:"The Payload Format Indicator."`
	ExpirySeconds   *int64         `json:"expiry_seconds,omitempty" minimum:"0" maximum:"4294967295" doc:"The Message Expiry Interval: how long it has left."`
	ContentType     string         `json:"content_type,omitempty" maxLength:"65535" doc:"Such as application/json."`
	ResponseTopic   string         `json:"response_topic,omitempty" maxLength:"65535" doc:"Where an answer should go."`
	CorrelationData []byte         `json:"correlation_data_base64,omitempty" doc:"Up to 65,535 bytes, in base64."`
	User            []userProperty `json:"user_properties,omitempty" maxItems:"1000" doc:"Each an object with a name and a value."`
}

type userProperty struct {
	Name  string `json:"name" maxLength:"65535"`
	Value string `json:"value" maxLength:"65535"`
}

func messagePropertiesOf(p control.Properties) MessageProperties {
	shown := MessageProperties{PayloadIsUTF8: p.PayloadIsUTF8, ContentType: p.ContentType, ResponseTopic: p.ResponseTopic, CorrelationData: p.CorrelationData}
	if p.ExpirySeconds != nil {
		shown.ExpirySeconds = new(int64(*p.ExpirySeconds))
	}
	for _, pair := range p.User {
		shown.User = append(shown.User, userProperty(pair))
	}
	return shown
}

func (p MessageProperties) forBroker() control.Properties {
	given := control.Properties{PayloadIsUTF8: p.PayloadIsUTF8, ContentType: p.ContentType, ResponseTopic: p.ResponseTopic, CorrelationData: p.CorrelationData}
	if p.ExpirySeconds != nil {
		given.ExpirySeconds = new(uint32(min(*p.ExpirySeconds, math.MaxUint32)))
	}
	for _, pair := range p.User {
		given.User = append(given.User, control.UserProperty(pair))
	}
	return given
}

type publication struct {
	Topic string `json:"topic" maxLength:"65535"`
	Payload
	QoS    *int `json:"qos,omitempty" minimum:"0" maximum:"2" doc:"1 if it is left out."`
	Retain bool `json:"retain,omitempty" doc:"Keep it for later subscribers. With no payload, this clears what is kept."`
	MessageProperties
}

func (a *api) addPublish() {
	act(a, route{At: "POST /publish", Command: "publish", Summary: "Publish a message, and answer once it is stored", BodySize: largestPublish},
		func(ctx context.Context, in *struct{ Body publication }) error {
			p := in.Body
			callerOf(ctx).detail = p.Topic
			if p.Text != "" && len(p.Bytes) > 0 {
				return badField("body.payload_base64", "give payload or payload_base64, not both")
			}
			return placed("body", a.Broker.PublishMessage(ctx, control.Message{
				Topic: p.Topic, Payload: append(p.Bytes, p.Text...), QoS: byte(*cmp.Or(p.QoS, new(1))), Retain: p.Retain, Properties: p.forBroker(),
			}))
		})
}

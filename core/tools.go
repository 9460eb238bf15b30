package core

import (
	"context"
	"errors"
	"io"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage/kafka"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

// operator is the origin of the messages that the API publishes.
const operator = "api"

// tools are the parts of control.Broker that need more than an engine.
type tools struct{ broker *Broker }

// PublishMessage adds one field at a time, so that a refusal can name it.
func (t tools) PublishMessage(ctx context.Context, m control.Message) error {
	var (
		limits    = t.broker.limits
		draft     = &sdk.Message{Retain: m.Retain, PayloadIsUtf8: m.PayloadIsUTF8, ExpirySeconds: m.ExpirySeconds}
		converted message.Message
		err       error
	)
	for _, field := range []struct {
		name string
		add  func()
	}{
		{"topic", func() { draft.Topic = m.Topic }},
		{"qos", func() { draft.Qos = uint32(m.QoS) }},
		{"content_type", func() { draft.ContentType = m.ContentType }},
		{"response_topic", func() { draft.ResponseTopic = m.ResponseTopic }},
		{"correlation_data_base64", func() { draft.CorrelationData = m.CorrelationData }},
		{"user_properties", func() {
			for _, p := range m.User {
				draft.UserProperties = append(draft.UserProperties, &sdk.Pair{Name: p.Name, Value: p.Value})
			}
		}},
		{"payload", func() { draft.Payload = m.Payload }},
	} {
		field.add()
		if converted, err = message.FromSDK(draft, limits.TopicLevels, limits.PacketSize); err == nil && message.Reserved(converted.Topic) {
			err = errors.New("only the broker publishes under $SYS")
		}
		if err != nil {
			return &control.BadField{Field: field.name, Why: err.Error()}
		}
	}
	return t.broker.node.Publish(ctx, operator, []message.Message{converted})
}

func (t tools) Backup(ctx context.Context) (io.ReadCloser, error) { return t.broker.Backup(ctx) }

func (t tools) Kafka() (control.Kafka, error) {
	b := t.broker
	cluster, ok := b.backend.(clustered)
	if !ok {
		return nil, control.Conflict("there is no Kafka: this broker is one node, with its messages in its data folder")
	}
	options, _, err := cluster.options(b.limits.PacketSize, b.log)
	return surveyed{kafka.Survey{Options: options}, b}, err
}

type surveyed struct {
	kafka.Survey
	broker *Broker
}

func (s surveyed) Dispatch(ctx context.Context) (control.KafkaGroup, error) {
	lag, err := s.broker.node.Undispatched(ctx)
	return control.KafkaGroup{Name: "dispatch", Topics: []string{s.Options.Cluster + ".messages"}, Lag: &lag}, err
}

package api

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/control"
)

type retainedMessage struct {
	Topic string `json:"topic"`
	Payload
	Size      int       `json:"size" doc:"The bytes of the whole payload."`
	Truncated bool      `json:"truncated,omitempty" doc:"Whether this is only the payload's first 256 bytes or so, as in a list."`
	QoS       byte      `json:"qos"`
	Time      time.Time `json:"time,omitzero" doc:"When it was published. Absent if the stored message is damaged."`
	ClientID  string    `json:"client_id,omitempty"`
	Username  string    `json:"username,omitempty"`
	Origin    string    `json:"origin,omitempty" doc:"What published it, if no client did: api, or an extension."`
	MessageProperties
}

func retainedOf(m control.Message) retainedMessage {
	return retainedMessage{
		Topic: m.Topic, Payload: payloadOf(m.Payload), Size: m.Size, Truncated: len(m.Payload) < m.Size, QoS: m.QoS, Time: m.Time.UTC(),
		ClientID: m.ClientID, Username: m.Username, Origin: m.Origin, MessageProperties: messagePropertiesOf(m.Properties),
	}
}

type topicLevel struct {
	Name        string           `json:"name" doc:"The level itself, which may be empty."`
	Topic       string           `json:"topic"`
	HasChildren bool             `json:"has_children" doc:"Whether messages are retained under it. Their prefix is its topic and a slash."`
	Retained    bool             `json:"retained" doc:"Whether a message is retained at it."`
	Message     *retainedMessage `json:"message,omitempty"`
}

func topicLevelOf(l control.Level) topicLevel {
	level := topicLevel{Name: l.Topic[strings.LastIndexByte(l.Topic, '/')+1:], Topic: l.Topic, HasChildren: l.HasChildren}
	if l.Message != nil {
		level.Retained, level.Message = true, new(retainedOf(*l.Message))
	}
	return level
}

// byTopic is a query, as a path cannot carry every topic: "/" is one.
type byTopic struct {
	Topic string `query:"topic" required:"true" maxLength:"65535" pattern:"^[^+#\\x00]+$" patternDescription:"a topic, without + and #"`
}

func (in byTopic) absent() error {
	return fmt.Errorf("a retained message at %.200q: %w", in.Topic, control.ErrNotFound)
}

func (a *api) addRetained() {
	answer(a, route{
		At: "GET /retained", Command: "retained list", Summary: "List retained messages by topic, with their payloads shortened and no properties",
		Columns: "topic qos size time payload",
	}, func(ctx context.Context, in *struct {
		Paging
		Filter string `query:"filter" maxLength:"65535" doc:"A topic filter. Without one, topics that start with $ are listed too."`
	},
	) (page[retainedMessage], error) {
		return pageByKey(in.Paging, retainedOf, func(from string, limit int) ([]control.Message, string, error) {
			return a.Broker.RetainedMessages(ctx, control.RetainedQuery{Filter: in.Filter, From: from, Limit: limit})
		})
	})
	answer(a, route{
		At: "GET /retained/tree", Command: "retained tree", Summary: "List one level of the tree of retained topics",
		Columns: "topic retained has_children",
	}, func(ctx context.Context, in *struct {
		Paging
		Prefix string `query:"prefix" maxLength:"65535" pattern:"^([^+#]*/)?$" patternDescription:"a topic and a slash, such as sensors/" doc:"The parent's topic and a slash. Without it, the first level."`
	},
	) (page[topicLevel], error) {
		return pageByKey(in.Paging, topicLevelOf, func(from string, limit int) ([]control.Level, string, error) {
			return a.Broker.RetainedLevels(ctx, in.Prefix, from, limit)
		})
	})
	answer(a, route{At: "GET /retained/message", Command: "retained get", Summary: "Show one retained message whole"},
		func(ctx context.Context, in *byTopic) (retainedMessage, error) {
			found, _, err := a.Broker.RetainedMessages(ctx, control.RetainedQuery{Filter: in.Topic, Limit: 1, Whole: true})
			switch {
			case err != nil:
				return retainedMessage{}, asTopic(err)
			case len(found) == 0:
				return retainedMessage{}, in.absent()
			}
			return retainedOf(found[0]), nil
		})
	act(a, route{At: "DELETE /retained/message", Command: "retained delete", Summary: "Delete one retained message, without telling subscribers"},
		func(ctx context.Context, in *byTopic) error {
			callerOf(ctx).detail = in.Topic
			deleted, err := a.Broker.DeleteRetained(ctx, in.Topic)
			if err == nil && deleted == 0 {
				return in.absent()
			}
			return asTopic(err)
		})
	answer(a, route{At: "DELETE /retained", Command: "retained clear", Summary: "Delete the retained messages that match a filter, without telling subscribers"},
		func(ctx context.Context, in *struct {
			Filter string `query:"filter" required:"true" maxLength:"65535" doc:"A topic filter. As in MQTT, # leaves out the topics that start with $."`
		},
		) (counted, error) {
			deleted, err := a.Broker.DeleteRetained(ctx, in.Filter)
			callerOf(ctx).detail = fmt.Sprintf("%d at %s", deleted, in.Filter)
			return counted{deleted}, placed("query", err)
		})
}

// pageByKey pages a list whose cursor is any text.
func pageByKey[B, T any](p Paging, convert func(B) T, list func(from string, limit int) ([]B, string, error)) (page[T], error) {
	span, err := spanOf(p)
	if err != nil {
		return page[T]{}, err
	}
	items, next, err := list(span.After, span.Limit)
	return pageOf(items, cursorOf(next), convert), placed("query", err)
}

// placed says in which part of the request a field is that the broker has refused.
func placed(part string, err error) error {
	if bad, ok := errors.AsType[*control.BadField](err); ok {
		return badField(part+"."+bad.Field, bad.Why)
	}
	return err
}

func asTopic(err error) error {
	if errors.As(err, new(*control.BadField)) {
		return badField("query.topic", "it must be UTF-8 of 1 to 65,535 bytes")
	}
	return err
}

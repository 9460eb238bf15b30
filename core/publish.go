package core

import (
	"context"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/message"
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
	var invalid extension.InvalidMessages
	for i, m := range messages {
		var err error
		if converted[i], err = message.FromSDK(m, b.limits.TopicLevels, b.limits.PacketSize); err != nil {
			invalid = append(invalid, extension.InvalidMessage{Index: i, Topic: m.GetTopic(), Err: err})
		}
	}
	if invalid != nil {
		return invalid
	}
	return b.node.Publish(ctx, origin, converted)
}

package core_test

import (
	"context"
	"testing"
	"time"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// topicSink passes on the topic of each message.
type topicSink chan string

func (topicSink) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_DELIVER}}, nil
}

func (s topicSink) Deliver(_ context.Context, r *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	response := &sdk.DeliverResponse{}
	for _, d := range r.Deliveries {
		s <- d.Message.Topic
		response.Receipts = append(response.Receipts, &sdk.Receipt{Outcome: sdk.Receipt_DONE})
	}
	return response, nil
}

func TestSinkHasItsTopicsOnceNewOrReloadHasReturned(t *testing.T) {
	sink := make(topicSink, 100)
	taking := func(topic string) core.Options {
		o := options(t.TempDir())
		o.Extensions = map[string]core.Extension{"out": {New: func() sdk.Extension { return sink }, Topics: []string{topic}}}
		return o
	}
	broker, _ := run(t, taking("a"))
	for i, topic := range []string{"a", "b", "c"} {
		if i > 0 {
			if err := broker.Reload(t.Context(), taking(topic)); err != nil {
				t.Fatal(err)
			}
		}
		if err := broker.Publish(t.Context(), &sdk.Message{Topic: "a"}, &sdk.Message{Topic: "b"}, &sdk.Message{Topic: "c"}); err != nil {
			t.Fatal(err)
		}
		select {
		case got := <-sink:
			if got != topic {
				t.Fatalf("a sink on %q got %q", topic, got)
			}
		case <-time.After(wire.Timeout):
			t.Fatalf("a sink on %q got nothing", topic)
		}
	}
}

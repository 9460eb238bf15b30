package core_test

import (
	"context"
	"slices"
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

// hostKeeper hands over its host.
type hostKeeper chan sdk.Host

func (k hostKeeper) Init(_ context.Context, host sdk.Host, _ *sdk.InitRequest) (*sdk.InitResponse, error) {
	k <- host
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_COMMAND}, Commands: []*sdk.CommandInfo{{Name: "none"}}}, nil
}

func (hostKeeper) Command(context.Context, *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	return &sdk.CommandResponse{}, nil
}

func TestPublishSkipsOnlyTheInvalid(t *testing.T) {
	sink, source, o := make(topicSink, 100), make(hostKeeper, 1), options(t.TempDir())
	o.Extensions = map[string]core.Extension{
		"out": {New: func() sdk.Extension { return sink }, Topics: []string{"#"}},
		"in":  {New: func() sdk.Extension { return source }, Publish: []string{"in/#"}},
	}
	run(t, o)
	response, err := (<-source).Publish(t.Context(), &sdk.PublishRequest{SkipInvalid: true, Messages: []*sdk.Message{
		{Topic: "in/+"}, {Topic: "elsewhere"}, {Topic: "in/1"}, {Topic: "in/qos", Qos: 3}, {Topic: "in/#"}, {Topic: "in/2"},
	}})
	var skipped []uint32
	for _, s := range response.GetSkipped() {
		skipped = append(skipped, s.Index)
	}
	if err != nil || !slices.Equal(skipped, []uint32{0, 1, 3, 4}) {
		t.Fatalf("it skipped %v, with the error %v", skipped, err)
	}
	sink.expect(t, "in/1")
	sink.expect(t, "in/2")
}

func (s topicSink) expect(t *testing.T, topic string) {
	t.Helper()
	select {
	case got := <-s:
		if got != topic {
			t.Fatalf("the sink got %q, want %q", got, topic)
		}
	case <-time.After(wire.Timeout):
		t.Fatalf("the sink did not get %q", topic)
	}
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
		sink.expect(t, topic)
	}
}

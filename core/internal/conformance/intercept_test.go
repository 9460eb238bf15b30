package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

func replacedBy(m *sdk.Message) *sdk.Interception {
	return &sdk.Interception{Outcome: sdk.Interception_REPLACE, Replacement: m}
}

// censor rejects the payload "bad", keeps "fine", and signs any other.
func censor(m *sdk.Message) *sdk.Interception {
	switch string(m.Payload) {
	case "bad":
		return &sdk.Interception{Outcome: sdk.Interception_REJECT, Reason: "it is bad"}
	case "fine":
		clear(m.Payload) // this is its own copy
		return nil
	}
	m.Payload = fmt.Appendf(m.Payload, " by %s", m.ClientId)
	return replacedBy(m)
}

// Ordered, also among messages that are not intercepted. An interceptor sees only
// what is authorized and on its filters.
func TestInterceptorKeepsReplacesAndRejects(t *testing.T) {
	each(t, byName[byte](0, 1, 2), func(t *testing.T, qos byte) {
		h := interceptor("in/#", censor)
		b := startWith(t, setup{hooks: map[string]*hook{"censor": h, "acl": authorizer(denying("publisher", "in/closed"))}})
		watcher, c := b.subscriber(v5, "watcher", "#", 2), b.publisher()
		c.publishAll([]*codec.Publish{message("in/a", "fine", qos), message("out", "bad", qos), retained("in/b", "1", qos), message("out", "2", qos)})
		watcher.expect(message("in/a", "fine", qos), message("out", "bad", qos), message("in/b", "1 by publisher", qos), message("out", "2", qos))

		c.expectRejected(message("in/closed", "", 1), codec.NotAuthorized)
		c.expectRejected(retained("in/b", "bad", max(1, qos)), codec.ImplementationSpecificError)
		b.awaitDetail(control.Dropped, "publisher", control.Rejected, `"censor" rejected it: "it is bad"`)
		b.connect(v311, "old").expectRejected(retained("in/b", "bad", 1), 0)
		watcher.Subscribe("#", 2)
		watcher.expect(retained("in/b", "1 by publisher", qos))
		b.expectCalls(h, 4)
	})
}

// Each sees what those before it have made. The publisher's handshake stays its own.
func TestInterceptorsRunInNameOrder(t *testing.T) {
	b := startWith(t, setup{hooks: map[string]*hook{
		"b": interceptor("moved", censor),
		"a": interceptor("in", func(m *sdk.Message) *sdk.Interception {
			m.Topic, m.Qos, m.Retain = "moved", 2-m.Qos, true
			m.UserProperties = append(m.UserProperties, &sdk.Pair{Name: "seen", Value: "yes"})
			return replacedBy(m)
		}),
	}})
	watcher, c := b.subscriber(v5, "watcher", "#", 2), b.publisher()
	properties := codec.Properties(nil).AddNumber(codec.PropPayloadFormat, 1).AddText(codec.PropContentType, "text/plain").
		AddText(codec.PropResponseTopic, "reply").AddData(codec.PropCorrelationData, []byte{0, 1}).
		AddNumber(codec.PropMessageExpiry, 60).AddUser("unit", "bar")
	for qos := range byte(3) {
		p := message("in", fmt.Sprint(qos), qos)
		p.Properties = properties
		c.Publish(p)
		got := watcher.expect(message("moved", fmt.Sprint(qos, " by publisher"), 2-qos))
		expectProperties(t, got.Properties, slices.Clone(properties).AddUser("seen", "yes"))
	}
	watcher.Subscribe("#", 2)
	watcher.expect(retained("moved", "2 by publisher", 0))
}

// Closed, Stored.
func TestBrokenInterceptorRefuses(t *testing.T) {
	answers := map[string]*sdk.Interception{
		"no outcome":     {},
		"no replacement": replacedBy(nil),
		"wildcard":       replacedBy(&sdk.Message{Topic: "a/#"}),
		"reserved":       replacedBy(&sdk.Message{Topic: "$SYS/broker"}),
		"too deep":       replacedBy(&sdk.Message{Topic: strings.Repeat("a/", 1000)}),
		"QoS 3":          replacedBy(&sdk.Message{Topic: "a", Qos: 3}),
		"not text":       replacedBy(&sdk.Message{Topic: "a", Payload: []byte{0xff}, PayloadIsUtf8: true}),
		"bad property":   replacedBy(&sdk.Message{Topic: "a", ResponseTopic: "#"}),
		"error":          nil, "panic": nil, "no result": nil,
	}
	b := startWith(t, setup{hooks: sole(&hook{filters: []string{"a"}, intercept: func(_ context.Context, r *sdk.InterceptRequest) (*sdk.InterceptResponse, error) {
		switch kind := string(r.Messages[0].Payload); kind {
		case "error":
			return nil, errors.New("broken")
		case "panic":
			panic("broken")
		case "no result":
			return nil, nil
		default:
			return &sdk.InterceptResponse{Results: []*sdk.Interception{answers[kind]}}, nil
		}
	}})})
	watcher, c := b.subscriber(v5, "watcher", "#", 1), b.publisher()
	for kind := range answers {
		c.expectRejected(message("a", kind, 1), codec.UnspecifiedError)
	}
	b.expectDropped(control.InterceptFailed, len(answers))
	if failures := b.gate.Extensions().Extensions()[0].Hooks[0].Failures; failures != int64(len(answers)) {
		t.Errorf("%d failures are counted, want %d", failures, len(answers))
	}
	b.expectRefused(codec.ServerUnavailable, hello(v5, "testator", willOf(message("a", "error", 1))))
	watcher.expectQuiet()
}

// Once. A repeat is not intercepted again, be it in the same read or after a reconnect.
func TestRepeatIsInterceptedOnce(t *testing.T) {
	h := interceptor("a", censor)
	b := startWith(t, setup{hooks: sole(h)})
	watcher, c := b.subscriber(v5, "watcher", "a", 2), b.connect(v5, "device", persistent)
	p := withID(retained("a", "1", 2), 7)
	c.Send(p, repeated(p))
	c.expectAck(codec.TypePubrec, 7, codec.Success)
	c.expectAck(codec.TypePubrec, 7, codec.Success)
	b.expectCalls(h, 1)
	c.drop()
	c = b.resume(v5, "device")
	c.Send(repeated(p))
	c.expectAck(codec.TypePubrec, 7, codec.Success)
	c.Release(7)
	if !clustered { // there, only the dispatcher knows a repeat from another connection
		b.expectCalls(h, 1)
	}
	watcher.expect(message("a", "1 by device", 2))
	watcher.Subscribe("a", 2)
	watcher.expect(retained("a", "1 by device", 2))
	watcher.expectQuiet()
}

// Wills. One is intercepted at connect, and stored as it was replaced.
func TestWillIsIntercepted(t *testing.T) {
	h := interceptor("a", censor)
	b := startWith(t, setup{hooks: sole(h)})
	b.subscriber(v5, "watcher", "a", 1, persistent).disconnect()
	b.expectRefused(codec.ImplementationSpecificError, hello(v5, "testator", willOf(message("a", "bad", 1))))
	b.connect(v5, "testator", willOf(message("a", "gone", 1)))
	b.crash()
	b.resume(v5, "watcher").expect(message("a", "gone by testator", 1))
	b.expectCalls(h, 2)
}

// A message that is on its way to an extension when a reload removes that is put to
// the new ones, from the start.
func TestReloadInTheMiddleOfAScreening(t *testing.T) {
	each(t, map[string]func(step func()) *hook{
		"authorizers": func(step func()) *hook {
			return authorizer(func(context.Context, *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
				step()
				return nil, nil
			})
		},
		"interceptors": func(step func()) *hook {
			return interceptor("a", func(m *sdk.Message) *sdk.Interception {
				step()
				return censor(m)
			})
		},
	}, func(t *testing.T, newHook func(func()) *hook) {
		asked, answer := make(chan struct{}), make(chan struct{})
		first := newHook(sync.OnceFunc(func() {
			close(asked)
			<-answer
		}))
		added := newHook(func() {})
		b := startWith(t, setup{hooks: map[string]*hook{"first": first, "removed": newHook(func() {})}})
		c := b.publisher()
		c.Send(withID(retained("a", "1", 1), c.NextID()))
		<-asked
		b.hooks = map[string]*hook{"added": added}
		b.reload()
		close(answer)
		c.expectAck(codec.TypePuback, 1, codec.Success)
		b.expectCalls(added, 1)
		want := retained("a", "1", 1)
		if added.filters != nil {
			want = retained("a", "1 by publisher", 1)
		}
		b.subscriber(v5, "watcher", "a", 1).expect(want)
	})
}

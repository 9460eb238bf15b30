package conformance

import (
	"slices"
	"strconv"
	"testing"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

func (b *broker) describe(from control.Source, clientID string) (detail *control.SessionDetail) {
	b.t.Helper()
	for e := range b.engine.running {
		if detail == nil {
			var err error
			detail, err = e.DescribeSession(b.t.Context(), from, clientID)
			b.must("describe the session", err)
		}
	}
	return detail
}

// peek reads all that waits for a connected client, two messages at a time.
func (b *broker) peek(clientID string) (payloads []string) {
	b.t.Helper()
	for e := range b.engine.running {
		for peek, more := (control.Peek{ClientID: clientID, Limit: 2, PayloadBytes: 100}), true; more; more = peek.Cursor != "" {
			page, err := e.PeekBacklog(b.t.Context(), control.Live, peek)
			if b.must("peek", err); page == nil {
				break
			}
			for _, m := range page.Messages {
				payloads = append(payloads, string(m.Payload))
			}
			peek.Cursor = page.Next
		}
	}
	return payloads
}

func TestPeekingTakesNothing(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := start(t)
		c, messages := b.subscriber(v5, k.id, "t", 1, k.session, receiveMaximum(3)), series("t", 1, 0, 8)
		b.publisher().publishAll(messages)
		var want []string
		for _, m := range messages {
			want = append(want, string(m.Payload))
		}
		if k.id == clean.id { // it keeps no copy of what is in flight
			want = want[3:]
		}
		b.await("the whole backlog", func() bool { return slices.Equal(b.peek(k.id), want) })
		c.expect(messages...)
	})
}

func TestDetailsHaveTheGrantOfTheLastConnection(t *testing.T) {
	b := startWith(t, setup{authenticator: granting(map[string]*sdk.Grant{"guest": {
		Identity: "tenant", Claims: `{"a":1}`, Publish: &sdk.TopicRules{Allow: []string{"up"}}, Subscribe: &sdk.TopicRules{Allow: []string{"#"}, Deny: []string{"closed"}},
	}})})
	b.subscriber(v5, "guest", "+", 1, persistent, user("guest"))
	for _, from := range []control.Source{control.Live, control.Stored} {
		d := b.describe(from, "guest")
		if d.Identity != "tenant" || d.Grant.Claims != `{"a":1}` || !slices.Equal(d.Grant.Publish.Allow, []string{"up"}) || !d.Forever || !d.Subscriptions[0].Narrowed {
			t.Errorf("source %d has %+v", from, d)
		}
	}
}

func TestSubscriptionsAreAddedWhileTheClientComesAndGoes(t *testing.T) {
	const added = 12
	b := start(t)
	c, finished := b.connect(v5, "device", persistent), make(chan error, 1)
	go func() {
		finished <- atOnce(added, func(i int) error {
			return b.tryChange(adding("device", []string{"", "$share/g/"}[i%2]+strconv.Itoa(i), 1))
		})
	}()
	for len(finished) == 0 {
		c.Subscribe("own", 1)
		c.disconnect()
		c = b.resume(v5, "device")
	}
	b.must("add", <-finished)
	publisher := b.publisher()
	for i := range added {
		publisher.Publish(message(strconv.Itoa(i), "m", 1))
		c.expect(message(strconv.Itoa(i), "m", 1))
	}
}

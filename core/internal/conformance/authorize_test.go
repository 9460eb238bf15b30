package conformance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

func startAuthorizing(t *testing.T, p policy) (*broker, *hook) {
	t.Helper()
	h := authorizer(p)
	return startWith(t, setup{hooks: sole(h)}), h
}

func (b *broker) expectCalls(h *hook, want int) {
	b.t.Helper()
	b.expectCount("calls of the extension", want, h.calls.Load)
}

// No retained message, alias, will or share name gets round an authorizer, and the
// log has its reason.
func TestAuthorizerCoversEveryWayIn(t *testing.T) {
	each(t, byName(v311, v5), func(t *testing.T, v codec.Version) {
		const no, yes = codec.NotAuthorized, codec.GrantedQoS1
		b, _ := startAuthorizing(t, denying("guest", "closed"))
		b.publisher().Publish(retained("closed/a", "genuine", 1))
		watcher := b.subscriber(v5, "watcher", "#", 1)
		watcher.expect(retained("closed/a", "genuine", 1))

		b.expectRefused(no, hello(v, "guest", willOf(retained("closed/a", "forged", 1))))
		b.awaitDetail(control.Refused, "guest", control.NotAuthorized, "off limits")
		c := b.connect(v, "guest")
		c.expectSuback([]string{"closed/a", "$share/open/closed/#", "other"}, no, no, yes)
		if e := b.awaitDetail(control.Denied, "guest", control.NotAuthorized, `"hook" denied it: "off limits"`); e.Topic != "closed/a" {
			t.Errorf("the first denial names %q, want closed/a", e.Topic)
		}
		if v == v5 {
			c.Publish(aliased(1, message("open/a", "allowed", 1)))
			watcher.expect(message("open/a", "allowed", 1))
			c.expectRejected(aliased(1, message("closed/a", "forged", 2)), no)
			c.expectRejected(aliased(1, message("", "forged", 1)), no)
		}
		c.Publish(retained("closed/a", "forged", 0))
		c.expectRejected(retained("closed/a", "", 1), no)
		b.awaitDetail(control.Dropped, "guest", control.NotAuthorized, "off limits")
		watcher.Subscribe("#", 1)
		watcher.expect(retained("closed/a", "genuine", 1))
		watcher.expectQuiet()
	})
}

// The grant and every authorizer must allow, and none is asked what is refused already.
func TestGrantAndEveryAuthorizerMustAllow(t *testing.T) {
	first, second := authorizer(denying("", "b")), authorizer(denying("", "c"))
	b := startWith(t, setup{
		authenticator: granting(map[string]*sdk.Grant{"guest": {Publish: &sdk.TopicRules{Allow: []string{"#"}, Deny: []string{"a"}}}}),
		hooks:         map[string]*hook{"1": first, "2": second},
	})
	c := b.connect(v5, "guest", guest)
	for _, topic := range []string{"a", "b", "c"} {
		c.expectRejected(message(topic, "", 1), codec.NotAuthorized)
	}
	c.Publish(message("d", "", 1))
	b.expectCalls(first, 3)
	b.expectCalls(second, 2)
}

// Closed. A failure is not remembered, so the next message is asked about.
func TestBrokenAuthorizerRefuses(t *testing.T) {
	b, h := startAuthorizing(t, nil)
	c := b.publisher()
	for _, broken := range []policy{
		func(context.Context, *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
			return nil, errors.New("broken")
		},
		func(context.Context, *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) { panic("broken") },
		unavailableTo(""),
		answering("", "", &sdk.AuthorizeResponse{}),
		answering("", "", &sdk.AuthorizeResponse{Decision: sdk.Decision_NEXT}),
	} {
		h.decideBy(broken)
		c.expectRejected(message("a", "", 1), codec.NotAuthorized)
		c.expectSuback([]string{"a"}, codec.NotAuthorized)
		b.expectRefused(codec.ServerUnavailable, hello(v5, "testator", willOf(message("a", "", 1))))
	}
	h.decideBy(narrowing("", &sdk.TopicRules{Allow: []string{"#/a"}}))
	c.expectSuback([]string{"a"}, codec.NotAuthorized)
	b.awaitDetail(control.Denied, "publisher", control.AuthUnavailable, "is not a plain topic filter")
	h.decideBy(nil)
	c.Publish(message("a", "", 1))

	h.decideBy(func(ctx context.Context, _ *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	h.timeout = 10 * time.Millisecond
	b.reload("hook")
	c.expectRejected(message("a", "", 1), codec.NotAuthorized)
	b.expectDropped(control.AuthUnavailable, 6)
}

// Isolated, Ordered. The questions of one read are asked at once, nobody else waits
// for them, and nothing that the client sends overtakes them.
func TestSlowAuthorizerHoldsUpOnlyItsClient(t *testing.T) {
	const topics = 8
	var asked sync.WaitGroup
	asked.Add(topics)
	answer := make(chan struct{})
	b, _ := startAuthorizing(t, func(ctx context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
		if strings.HasPrefix(r.Topic, "slow/") {
			asked.Done()
			select {
			case <-answer:
			case <-ctx.Done():
			}
		}
		return nil, nil
	})
	watcher, c := b.subscriber(v5, "watcher", "#", 1), b.connect(v5, "slow")
	c.Publish(message("known", "first", 0))
	watcher.expect(message("known", "first", 0))
	var (
		packets []codec.Packet
		want    []*codec.Publish
	)
	for i := range topics {
		want = append(want, message(fmt.Sprint("slow/", i), "", 0), message("known", fmt.Sprint(i), 0))
		packets = append(packets, want[2*i], want[2*i+1])
	}
	c.Send(append(packets, &codec.Disconnect{})...)
	asked.Wait()
	b.publisher().Publish(message("other", "", 1))
	watcher.expect(message("other", "", 1))
	close(answer)
	watcher.expect(want...)
	c.expectCause(control.ClientDisconnect)
}

// What a client sends just before its socket closes is still delivered, and more
// than one screening holds keeps its order.
func TestScreenedMessagesOutliveTheirConnection(t *testing.T) {
	b, _ := startAuthorizing(t, nil)
	watcher, c := b.subscriber(v5, "watcher", "#", 0), b.publisher()
	var (
		packets []codec.Packet
		want    []*codec.Publish
	)
	for i := range 600 {
		want = append(want, message(fmt.Sprint("a/", i), "", 0))
		packets = append(packets, want[i])
	}
	c.Send(packets...)
	c.Close()
	watcher.expect(want...)
}

// A screening that fans out to more than one turn may send is finished in the next.
func TestScreeningLongerThanATurn(t *testing.T) {
	skipOnCluster(t, "every message is logged there")
	b, _ := startAuthorizing(t, nil)
	var watchers []*client
	for i := range 48 {
		watchers = append(watchers, b.subscriber(v5, fmt.Sprint("watcher-", i), "#", 0))
	}
	c, topic := b.publisher(), strings.Repeat("a", 60_000)
	c.Publish(aliased(1, message(topic, "", 0)))
	c.Ping()
	b.recheck(&sdk.RecheckRequest{ClientIds: []string{c.id}})
	var packets []codec.Packet
	for _, p := range series("", 0, 0, 5) {
		packets = append(packets, aliased(1, p))
	}
	c.Send(packets...)
	watchers[0].expect(message(topic, "", 0))
	watchers[0].expect(series(topic, 0, 0, 5)...)
	c.Ping()
	for _, w := range watchers {
		w.Close()
	}
}

// In MQTT 3 a refusal closes the connection: what came before it is acknowledged,
// and nothing after it is taken.
func TestRefusalInTheMiddleOfARead(t *testing.T) {
	b, _ := startAuthorizing(t, denying("", "closed"))
	watcher, c := b.subscriber(v5, "watcher", "#", 1), b.connect(v311, "old")
	c.Send(withID(message("a", "", 1), 1), withID(message("closed", "", 1), 2), withID(message("b", "", 1), 3))
	c.expectAck(codec.TypePuback, 1, codec.Success)
	c.ExpectClosed()
	watcher.expect(message("a", "", 1))
	watcher.expectQuiet()
}

func TestAnswersAreCached(t *testing.T) {
	b, h := startAuthorizing(t, func(_ context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
		response := &sdk.AuthorizeResponse{Decision: sdk.Decision_ALLOW}
		response.CacheMs = map[string]*uint32{"never": new(uint32(0)), "briefly": new(uint32(1000))}[r.Topic]
		if r.Retain {
			response.Decision = sdk.Decision_DENY
		}
		return response, nil
	})
	c, total := b.connect(v5, b.atFirstNode("publisher")), 0
	expectAsked := func(times int, topic string, qos byte) {
		t.Helper()
		c.publishAll(series(topic, qos, 0, 5))
		total += times
		b.expectCalls(h, total)
	}
	expectAsked(1, "a", 1)
	expectAsked(1, "a", 2)
	expectAsked(1, "briefly", 1)
	expectAsked(5, "never", 1)
	b.advance(999 * time.Millisecond)
	expectAsked(0, "briefly", 1)
	b.advance(time.Millisecond)
	expectAsked(1, "briefly", 1)
	expectAsked(0, "a", 1)

	total++
	c.expectRejected(retained("a", "", 1), codec.NotAuthorized)
	c.expectRejected(retained("a", "", 1), codec.NotAuthorized)
	b.recheck(&sdk.RecheckRequest{ClientIds: []string{"another"}})
	expectAsked(0, "a", 1)
	b.recheck(&sdk.RecheckRequest{ClientIds: []string{"publisher"}})
	expectAsked(1, "a", 1)
	h.decideBy(denying("", "a"))
	b.reload("hook")
	c.expectRejected(message("a", "", 1), codec.NotAuthorized)
}

// Two narrowings both hold: for retained and live messages, from a mailbox, and
// after an outage.
func TestNarrowedSubscription(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := startWith(t, setup{hooks: map[string]*hook{
			"1": authorizer(narrowing("guest", &sdk.TopicRules{Allow: []string{"a/#", "b/#"}, Deny: []string{"a/secret"}})),
			"2": authorizer(narrowing("guest", &sdk.TopicRules{Allow: []string{"a/#", "c/#"}})),
		}})
		mixed := func(form func(string, string, byte) *codec.Publish, qos byte) []*codec.Publish {
			return []*codec.Publish{form("a/secret", "x", qos), form("b/1", "x", qos), form("c/1", "x", qos), form("a/z", "x", qos)}
		}
		b.publisher().publishAll(mixed(retained, 1))
		c := b.subscriber(v5, "guest", "#", 1, persistent)
		c.expect(retained("a/z", "x", 1))
		b.connect(v5, "teller").publishAll(mixed(message, 0))
		c.expect(message("a/z", "x", 0))
		c.expectQuiet()
		c.disconnect()
		if o.forgetsAcks {
			b.restart() // so that nothing is sent again
		}
		o.strike(b)
		b.connect(v5, "teller").publishAll(mixed(message, 1))
		b.resume(v5, "guest").expect(message("a/z", "x", 1))
		b.expectDropped(control.NotAuthorized, 0)
	})
}

// A group has one backlog, so a narrowing must leave a member all of it.
func TestNarrowingNeverLeaksThroughAGroup(t *testing.T) {
	b, _ := startAuthorizing(t, narrowing("guest", &sdk.TopicRules{Allow: []string{"a/#"}, Deny: []string{"a/secret/#"}}))
	admin, c := b.subscriber(v5, "admin", "$share/g/a/#", 1), b.connect(v5, "guest")
	c.expectSuback([]string{"$share/g/a/#", "$share/g/#", "$share/g/a/open/+"}, codec.NotAuthorized, codec.NotAuthorized, codec.GrantedQoS1)
	b.publisher().publishAll(append(series("a/secret/1", 1, 0, 4), message("a/open/1", "", 1)))
	admin.expect(series("a/secret/1", 1, 0, 4)...)
	c.expect(message("a/open/1", "", 1))
}

// A will is authorized at connect, and not again when its credentials have expired.
func TestAuthorizedWillIsNotAskedAboutWhenDue(t *testing.T) {
	b, h := startAuthorizing(t, nil)
	watcher := b.subscriber(v5, "watcher", "a", 1)
	c := b.connect(v5, "testator", willOf(message("a", "gone", 1)))
	h.decideBy(denying("testator", ""))
	c.drop()
	watcher.expect(message("a", "gone", 1))
}

// A re-authentication drops the cache, and puts the subscriptions to the authorizers.
func TestReauthenticationIsAuthorizedAgain(t *testing.T) {
	h := authorizer(nil)
	b := startWith(t, setup{hooks: sole(h), authenticator: func(_ context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
		return riddle(r, &sdk.Grant{})
	}})
	c := b.connectByRiddle("ann")
	c.Subscribe("a/in", 1)
	c.Publish(message("a/out", "", 1))
	h.decideBy(denying("solver", "a/"))
	c.reauthenticate("ann")
	c.expectRejected(message("a/out", "", 1), codec.NotAuthorized)
	b.publisher().Publish(message("a/in", "", 1))
	c.expectQuiet()
}

package conformance

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

// storedRoute reports whether the Table has a subscription to filter that fits.
func (b *broker) storedRoute(filter string, fits func(*dispatch.Route) bool) (found bool) {
	b.t.Helper()
	var table storage.Table
	if clustered {
		table = b.site.table()
	} else {
		table = b.storage.Seams().Table
	}
	b.must("read the routes", table.Scan(context.Background(), storage.Routes, func(keys storage.Iterator) error {
		for ok := keys.Seek(""); ok && !found; ok = keys.Next() {
			if _, stored, _ := dispatch.SplitRouteKey(string(keys.Key())); stored == filter {
				record, err := dispatch.ParseRoute(filter, keys.Value())
				found = err == nil && fits(record.Route)
			}
		}
		return nil
	}))
	return found
}

// awaitStoredNarrowing waits until every dispatcher must know a subscription to be
// narrowed, or not to be.
func (b *broker) awaitStoredNarrowing(filter string, narrowed bool) {
	b.t.Helper()
	b.await(fmt.Sprintf("%s is stored with narrowed = %t", filter, narrowed), func() bool {
		return b.storedRoute(filter, func(r *dispatch.Route) bool { return narrowed == (r.Narrow() != nil) })
	})
}

// awaitStoredEnd waits until every dispatcher must know that nobody has filter. The
// event of a subscription's end comes a write earlier.
func (b *broker) awaitStoredEnd(filter string) {
	b.t.Helper()
	b.await("no subscription to "+filter+" is stored", func() bool {
		return !b.storedRoute(filter, func(*dispatch.Route) bool { return true })
	})
}

// Whichever way the authorizers change, a live client loses what is now denied, with
// what is queued for it and its will, and keeps the rest.
func TestRecheckOfALiveClient(t *testing.T) {
	each(t, map[string]func(*broker, policy){
		"Recheck": func(b *broker, p policy) {
			b.hooks["hook"].decideBy(p)
			b.recheck(&sdk.RecheckRequest{})
		},
		"each node for itself": func(b *broker, p policy) {
			b.hooks["hook"].decideBy(p)
			for _, node := range b.engine {
				b.must("recheck", node.Recheck(context.Background(), &sdk.RecheckRequest{ThisNodeOnly: true}))
			}
		},
		"reload": func(b *broker, p policy) {
			b.hooks["hook"].decideBy(p)
			b.reload("hook")
		},
		"another authorizer": func(b *broker, p policy) {
			b.hooks["new"] = authorizer(p)
			b.reload()
		},
	}, func(t *testing.T, change func(*broker, policy)) {
		b, _ := startAuthorizing(t, nil)
		watcher := b.subscriber(v5, "watcher", "closed/will", 1)
		var clients []*client
		for _, k := range []kind{clean, device} { // on a cluster, one is on each node
			c := b.subscriber(v5, k.id, "closed/a", 1, k.session, receiveMaximum(1), willOf(message("closed/will", "", 1)))
			c.Subscribe("open", 1)
			clients = append(clients, c)
		}
		publisher := b.publisher()
		publisher.publishAll(append(series("closed/a", 1, 0, 4), message("open", "queued", 1)))
		b.awaitDispatch()
		change(b, func(ctx context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
			if r.Client.Id == "watcher" || r.Client.Id == "publisher" {
				return nil, nil
			}
			return denying("", "closed")(ctx, r)
		})
		for _, c := range clients {
			b.awaitRevoked(c.id, "closed/a")
			b.awaitDetail(control.Dropped, c.id, control.NotAuthorized, "its will is withdrawn")
			c.expect(message("closed/a", "0", 1), message("open", "queued", 1)) // the first was in flight
		}
		b.awaitStoredEnd("closed/a")
		publisher.Publish(message("closed/a", "later", 1))
		for _, c := range clients {
			c.expectQuiet()
			c.drop()
		}
		watcher.expectQuiet()
		b.expectDropped(control.NotAuthorized, 2*(3+1))
	})
}

// An offline session is asked about as it last connected. It loses the subscription
// while it is away, and that subscription's backlog and flights when it is back.
func TestRecheckOfAnOfflineSession(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		grant := &sdk.Grant{Attributes: map[string]string{"tenant": "acme"}, Claims: `{"role":"pump"}`}
		var first, last atomic.Pointer[sdk.Client]
		h := authorizer(func(_ context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
			first.CompareAndSwap(nil, r.Client)
			return nil, nil
		})
		b := startWith(t, setup{hooks: sole(h), authenticator: granting(map[string]*sdk.Grant{"guest": grant})})
		c := b.subscriber(v5, "device", "closed", 1, guest, persistent)
		c.Subscribe("open", 1)
		publisher := b.publisher()
		publisher.Publish(message("closed", "in flight", 1))
		c.take(message("closed", "in flight", 1))
		c.disconnect()
		publisher.publishAll(append(series("closed", 1, 0, 2), message("open", "kept", 1)))
		b.awaitDispatch()

		o.begin(b)
		h.decideBy(func(ctx context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
			last.Store(r.Client)
			return denying("device", "closed")(ctx, r)
		})
		if b.process != nil {
			b.recheck(&sdk.RecheckRequest{Attributes: grant.Attributes})
		}
		o.end(b)
		b.expectCount("subscriptions", 1, func() int64 { return b.stats().Subscriptions })
		if want, got := first.Load(), last.Load(); !reflect.DeepEqual(got, want) || got.Grant.Identity != "guest" || got.Grant.Claims != grant.Claims || got.Ip == "" {
			t.Errorf("offline it is described as %v, and live as %v", got, want)
		}
		b.resume(v5, "device", guest).expect(message("open", "kept", 1))
		b.expectDropped(control.NotAuthorized, 3)
	})
}

// Narrowing follows the authorizers both ways, live or offline, and ends with the last.
func TestRecheckUpdatesNarrowing(t *testing.T) {
	each(t, map[string]bool{"live": true, "offline": false}, func(t *testing.T, live bool) {
		b, h := startAuthorizing(t, nil)
		c, publisher := b.subscriber(v5, "device", "a/+", 1, persistent), b.publisher()
		if !live {
			c.disconnect()
		}
		h.decideBy(narrowing("device", &sdk.TopicRules{Allow: []string{"a/1"}}))
		b.recheck(&sdk.RecheckRequest{ClientIds: []string{"device"}})
		b.awaitStoredNarrowing("a/+", true)
		publisher.publishAll([]*codec.Publish{message("a/2", "narrow", 1), message("a/1", "narrow", 1)})
		b.awaitDispatch()
		if live {
			c.expect(message("a/1", "narrow", 1))
		}
		b.hooks = nil
		b.reload()
		b.awaitStoredNarrowing("a/+", false)
		publisher.Publish(message("a/2", "wide", 1))
		if !live {
			c = b.resume(v5, "device")
			c.expect(message("a/1", "narrow", 1))
		}
		c.expect(message("a/2", "wide", 1))
	})
}

// Delivered. While an authorizer is down nothing is lost, and a session that it
// cannot vouch for is not resumed. Afterwards the recheck goes on by itself.
func TestAuthorizerOutageDestroysNothing(t *testing.T) {
	b, h := startAuthorizing(t, nil)
	live, publisher := b.subscriber(v5, "live", "open", 1), b.publisher()
	live.Subscribe("closed", 1)
	offline := b.subscriber(v5, "offline", "open", 1, persistent)
	offline.Subscribe("closed", 1)
	offline.disconnect()

	var failures [2]atomic.Int64
	h.decideBy(func(ctx context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
		i, subscriber := map[string]int{"live": 0, "offline": 1}[r.Client.Id]
		if !subscriber {
			return nil, nil
		}
		failures[i].Add(1)
		return unavailableTo("")(ctx, r)
	})
	b.recheck(&sdk.RecheckRequest{})
	b.await("both are asked about", func() bool { return failures[0].Load() >= 2 && failures[1].Load() >= 2 })
	publisher.Publish(message("open", "meanwhile", 1))
	live.expect(message("open", "meanwhile", 1))
	b.expectRefused(codec.ServerUnavailable, hello(v5, "offline", persistent))

	h.decideBy(denying("", "closed"))
	b.await("the live client is asked about again", func() bool {
		b.advance(time.Second)
		return b.revoked("live", "closed")
	})
	b.awaitRevoked("offline", "closed")
	b.resume(v5, "offline").expect(message("open", "meanwhile", 1))
}

// A resumed session is authorized before anything is sent, with no Recheck.
func TestResumedSessionIsAuthorizedAgain(t *testing.T) {
	b, h := startAuthorizing(t, nil)
	b.subscriber(v5, "device", "a/+", 1, persistent).disconnect()
	b.publisher().publishAll([]*codec.Publish{message("a/2", "", 1), message("a/1", "", 1)})
	b.awaitDispatch()
	h.decideBy(narrowing("device", &sdk.TopicRules{Allow: []string{"a/1"}}))
	b.resume(v5, "device").expect(message("a/1", "", 1))
	b.expectDropped(control.NotAuthorized, 1)
}

// An answer that was on its way during a Recheck does not outlast it.
func TestRecheckOvertakesAnAnswer(t *testing.T) {
	asked, answer := make(chan struct{}, 2), make(chan struct{})
	b, h := startAuthorizing(t, func(ctx context.Context, _ *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
		asked <- struct{}{}
		select {
		case <-answer:
		case <-ctx.Done():
		}
		return nil, nil
	})
	subscriber, publisher := b.connect(v5, b.atFirstNode("subscriber")), b.connect(v5, b.atFirstNode("publisher"))
	subscriber.Send(&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "in"}}})
	publisher.Send(withID(message("out", "", 1), publisher.NextID()))
	<-asked
	<-asked
	h.decideBy(denying("", ""))
	b.recheck(&sdk.RecheckRequest{})
	close(answer)
	b.awaitRevoked("subscriber", "in")
	publisher.expectAck(codec.TypePuback, 1, codec.Success)
	publisher.expectRejected(message("out", "", 1), codec.NotAuthorized)
}

// What a revoked member has borrowed goes to the others.
func TestRevokedMemberGivesItsLoansBack(t *testing.T) {
	const filter = "$share/g/a"
	b, h := startAuthorizing(t, nil)
	c := b.subscriber(v5, "guest", filter, 1)
	b.publisher().publishAll(series("a", 1, 0, 3))
	c.take(message("a", "0", 1))
	admin := b.subscriber(v5, "admin", filter, 1)
	h.decideBy(denying("guest", ""))
	b.recheck(&sdk.RecheckRequest{Identities: []string{""}})
	admin.expect(series("a", 1, 0, 3)...)
	b.expectDropped(control.NotAuthorized, 0)
}

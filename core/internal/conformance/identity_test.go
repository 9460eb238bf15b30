package conformance

import (
	"context"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

var ann, bob = user("ann"), user("bob")

// startWithUsers knows ann, bob, and "alias", who is ann by another name.
func startWithUsers(t *testing.T) *broker {
	t.Helper()
	return startWith(t, setup{authenticator: granting(map[string]*sdk.Grant{"ann": nil, "bob": nil, "alias": {Identity: "ann"}})})
}

// expectKeptOut tries to resume and to wipe a session as others. On a cluster, the
// attempts go to each node in turn.
func (b *broker) expectKeptOut(id string) {
	b.t.Helper()
	will := willOf(message("a", "forged", 1))
	for i, connect := range []*codec.Connect{
		hello(v5, id, bob, persistent, will), hello(v5, id, bob, will), hello(v311, id, bob), hello(v311, id, persistent),
	} {
		if clustered {
			b.at(i%b.nodes, id)
		}
		b.expectRefused(codec.NotAuthorized, connect)
	}
	b.awaitDetail(control.Refused, id, control.NotAuthorized, `belongs to the identity "ann", not "bob"`)
}

func TestAnotherIdentityCannotTakeOver(t *testing.T) {
	b := startWithUsers(t)
	c := b.subscriber(v5, "device", "a", 1, ann, persistent, willOf(message("a", "gone", 1)))
	b.expectKeptOut("device")
	c.expectQuiet()
	b.resume(v5, "device", user("alias"))
	c.ExpectDisconnect(codec.SessionTakenOver)
}

func TestAnotherIdentityCannotResumeOrWipe(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := startWithUsers(t)
		b.subscriber(v5, "device", "a", 1, ann, persistent).disconnect()
		b.publisher().Publish(message("a", "for ann", 1))
		o.strike(b)
		b.expectKeptOut("device")
		b.resume(v5, "device", ann).expect(message("a", "for ann", 1))
	})
}

// Only a persistent session is its identity's, and only while it lasts.
func TestClientIDWithoutASessionIsFree(t *testing.T) {
	b := startWithUsers(t)
	c := b.connect(v5, "device", ann)
	next := b.connect(v5, "device", bob, expiring(10))
	c.ExpectDisconnect(codec.SessionTakenOver)
	next.disconnect()
	if clustered {
		b.awaitUnclaimed("device\x00")
	}
	b.advance(10 * time.Second)
	b.connect(v5, "device", ann, persistent)
}

// A client over its rate is not read, loses nothing, and is not timed out meanwhile.
func TestGrantedRatesPauseTheClient(t *testing.T) {
	size := uint64(len(encode(v5, withID(message("a", "0", 1), 1))))
	each(t, map[string]*sdk.RateLimits{
		"messages": {MessagesPerSecond: 2},
		"bytes":    {BytesPerSecond: 2 * size},
	}, func(t *testing.T, rates *sdk.RateLimits) {
		b := startWith(t, setup{authenticator: func(context.Context, *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
			return allow(&sdk.Grant{Limits: rates})
		}})
		watcher, c := b.subscriber(v5, "watcher", "a", 1), b.connect(v5, "limited", ann, keepAlive(1))
		var packets []codec.Packet
		for _, p := range series("a", 1, 0, 6) {
			packets = append(packets, withID(p, c.NextID()))
		}
		c.Send(packets...)
		for first := 0; first < 6; first += 2 {
			if first > 0 {
				b.advance(time.Minute) // no more than a second's worth is saved up
			}
			watcher.expect(series("a", 1, first, first+2)...)
			watcher.expectQuiet()
		}
		for id := range uint16(6) {
			c.expectAck(codec.TypePuback, id+1, codec.Success)
		}
		c.Ping()
	})
}

package conformance

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// tryChange goes round the nodes until one does not point to another.
func (b *broker) tryChange(change control.SessionChange) error {
	ctx, cancel := context.WithTimeout(b.t.Context(), wire.Timeout)
	defer cancel()
	for {
		for e := range b.engine.running {
			if err := e.ChangeSession(ctx, change); !errors.As(err, new(control.Elsewhere)) {
				return err
			}
		}
	}
}

func (b *broker) change(change control.SessionChange) {
	b.t.Helper()
	b.must(string(change.Action), b.tryChange(change))
}

func (b *broker) rewind(clientID string, to time.Time) {
	b.t.Helper()
	b.change(control.SessionChange{ClientID: clientID, Action: control.RewindSession, To: to})
}

func adding(clientID, filter string, qos byte) control.SessionChange {
	return control.SessionChange{ClientID: clientID, Action: control.AddSubscription, Filter: filter, QoS: qos}
}

// withHistory returns an APPLICATION that has had count messages, and the time
// from which it had all but the first ten.
func (b *broker) withHistory(qos byte, count int, options ...option) (*client, time.Time) {
	b.t.Helper()
	c, publisher := b.subscriber(v5, "app-1", "t", qos, append(options, persistent)...), b.publisher()
	publisher.publishAll(series("t", qos, 0, 10))
	c.expect(series("t", qos, 0, 10)...)
	b.advance(time.Second)
	since := b.now()
	publisher.publishAll(series("t", qos, 10, count))
	c.expect(series("t", qos, 10, count)...)
	c.Ping()
	return c, since
}

func TestRewindRepeatsWhatCameSinceAndThenGoesOn(t *testing.T) {
	each(t, ackedQoS, func(t *testing.T, qos byte) {
		b := start(t)
		c, since := b.withHistory(qos, 40)
		for end := 40; end < 42; end++ {
			b.rewind("app-1", since)
			b.publisher().publishAll(series("t", qos, end, end+1))
			c.expect(series("t", qos, 10, end+1)...)
			c.Ping()
		}
		c.disconnect()
		b.resume(v5, "app-1").expectQuiet()
	})
}

func TestRewindOfAnOfflineSessionOutlastsACrash(t *testing.T) {
	b := start(t)
	c, since := b.withHistory(2, 20)
	c.disconnect()
	b.restart() // so that the crash forgets no acknowledgement
	b.publisher().publishAll(series("t", 2, 20, 25))
	b.rewind("app-1", since)
	b.crash()
	c = b.resume(v5, "app-1")
	c.expect(series("t", 2, 10, 25)...)
	c.expectQuiet()
}

// A QoS 2 message of a rewind is sent once more, not twice, however the rewind is cut short.
func TestRewindResumesWhereItWasCutShort(t *testing.T) {
	each(t, outages, func(t *testing.T, o outage) {
		b := start(t)
		c, since := b.withHistory(2, 20, receiveMaximum(1))
		b.rewind("app-1", since)
		c.expect(series("t", 2, 10, 14)...)
		inFlight := c.take(series("t", 2, 14, 15)[0])
		c.drop()
		o.strike(b)
		c = b.resume(v5, "app-1")
		again := c.take(repeated(series("t", 2, 14, 15)[0]))
		if again.PacketID != inFlight.PacketID {
			t.Fatalf("it came again as packet %d, not %d", again.PacketID, inFlight.PacketID)
		}
		c.Acknowledge(again)
		c.expect(series("t", 2, 15, 20)...)
		c.expectQuiet()
	})
}

func TestOnlyAStreamIsRewound(t *testing.T) {
	b := start(t)
	b.connect(v5, "device", persistent)
	if err := b.tryChange(control.SessionChange{ClientID: "device", Action: control.RewindSession}); !errors.As(err, new(control.Refusal)) {
		t.Errorf("got %v, want a refusal", err)
	}
}

var presences = map[string]bool{"connected": true, "offline": false}

func TestDeletedSessionStaysGoneWithItsBacklog(t *testing.T) {
	each(t, persistentKinds, func(t *testing.T, k kind) {
		b, connected := start(t), k.id == application.id
		c := b.subscriber(v5, k.id, "t", 1, persistent, receiveMaximum(1))
		b.publisher().publishAll(series("t", 1, 0, 5))
		c.take(series("t", 1, 0, 1)[0])
		if b.awaitDispatch(); !connected {
			c.disconnect()
		}
		b.change(control.SessionChange{ClientID: k.id, Action: control.DeleteSession})
		if connected {
			c.ExpectDisconnect(codec.AdministrativeAction)
		}
		b.awaitSessionEnd(k.id, control.Deleted)
		b.expectDropped(control.SubscriptionEnded, 5)
		b.crash()
		if err := b.tryChange(control.SessionChange{ClientID: k.id, Action: control.DeleteSession}); !errors.Is(err, control.ErrNotFound) {
			t.Errorf("a second deletion got %v", err)
		}
		b.connect(v5, k.id, persistent).expectQuiet()
	})
}

func TestDisconnectKeepsTheSessionAndPublishesTheWill(t *testing.T) {
	b := start(t)
	watcher, will := b.subscriber(v5, "watcher", "gone", 1), message("gone", "farewell", 1)
	c := b.connect(v5, "device", persistent, willOf(will))
	b.change(control.SessionChange{ClientID: "device", Action: control.DisconnectSession})
	c.ExpectDisconnect(codec.AdministrativeAction)
	c.expectCause(control.AdministrativeAction)
	watcher.expect(will)
	b.resume(v5, "device")
}

func TestAddedSubscriptionLastsAndGetsEveryLaterMessage(t *testing.T) {
	eachPair(t, byName("t", "$share/g/t"), presences, func(t *testing.T, filter string, connected bool) {
		b := start(t)
		c := b.connect(v5, "device", persistent)
		if b.publisher().Publish(message("t", "before", 1)); !connected {
			c.disconnect()
		}
		b.change(adding("device", filter, 1))
		b.crash()
		b.publisher().publishAll(series("t", 1, 0, 3))
		c = b.resume(v5, "device")
		c.expect(series("t", 1, 0, 3)...)
		if c.Ping(); !connected {
			c.disconnect()
		}
		b.change(control.SessionChange{ClientID: "device", Action: control.RemoveSubscription, Filter: filter})
		b.restart()
		b.publisher().Publish(message("t", "after", 1))
		b.resume(v5, "device").expectQuiet()
	})
}

func TestOfflineSessionJoinsTheGroupThatExists(t *testing.T) {
	b := start(t)
	founder := b.subscriber(v5, "founder", "$share/g/t", 1, persistent)
	founder.disconnect()
	b.connect(v5, "device", persistent).disconnect()
	b.publisher().publishAll(series("t", 1, 0, 3))
	b.change(adding("device", "$share/g/t", 1))
	b.change(control.SessionChange{ClientID: "founder", Action: control.DeleteSession})
	b.restart()
	b.resume(v5, "device").expect(series("t", 1, 0, 3)...)
}

func TestAddedSubscriptionGetsRetainedMessagesOnce(t *testing.T) {
	each(t, presences, func(t *testing.T, connected bool) {
		b := start(t)
		b.publisher().Publish(retained("t", "kept", 1))
		c := b.connect(v5, "device", persistent)
		if !connected {
			c.disconnect()
		}
		if b.change(adding("device", "t", 1)); !connected {
			b.crash()
			c = b.resume(v5, "device")
		}
		c.expect(retained("t", "kept", 1))
		c.disconnect()
		b.resume(v5, "device").expectQuiet()
	})
}

func TestAddedSubscriptionNeedsTheClientsPermission(t *testing.T) {
	each(t, presences, func(t *testing.T, connected bool) {
		b := startWith(t, setup{
			hooks:         sole(authorizer(denying("guest", "open/closed"))),
			authenticator: granting(map[string]*sdk.Grant{"guest": {Subscribe: &sdk.TopicRules{Allow: []string{"open/#"}}}}),
		})
		c := b.connect(v5, "guest", persistent, user("guest"))
		if !connected {
			c.disconnect()
		}
		for filter, why := range map[string]string{"other": "grant", "open/closed": "off limits", "open/#/a": "not a topic filter"} {
			if err := b.tryChange(adding("guest", filter, 1)); !errors.As(err, new(control.Refusal)) || !strings.Contains(err.Error(), why) {
				t.Errorf("%s got %v, want a refusal with %q", filter, err, why)
			}
		}
		if b.change(adding("guest", "open/a", 1)); !connected {
			c = b.resume(v5, "guest", user("guest"))
		}
		b.publisher().publishAll([]*codec.Publish{message("other", "no", 1), message("open/closed", "no", 1), message("open/a", "yes", 1)})
		c.expect(message("open/a", "yes", 1))
	})
}

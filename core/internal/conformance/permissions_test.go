package conformance

import (
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

// guest may use open/#, except for open/secret/#. The user "admin" may do anything.
var guest = user("guest")

func startGuarded(t *testing.T) *broker {
	t.Helper()
	rules := &sdk.TopicRules{Allow: []string{"open/#", markerRoot + "#"}, Deny: []string{"open/secret/#"}}
	return startWith(t, setup{allowIdentityChange: true, authenticator: granting(map[string]*sdk.Grant{
		"guest": {Publish: rules, Subscribe: rules},
		"admin": nil,
	})})
}

// Section 3.4.2.1; 3.1.1: MQTT-3.3.5-2. Success is never faked, and a refused
// message neither replaces nor clears a retained one.
func TestForbiddenPublishIsRefused(t *testing.T) {
	eachPair(t, versions, ackedQoS, func(t *testing.T, v codec.Version, qos byte) {
		b := startGuarded(t)
		b.publisher().Publish(retained("open/secret/a", "genuine", 1))
		watcher := b.subscriber(v5, "watcher", "#", 1)
		watcher.expect(retained("open/secret/a", "genuine", 1))

		c := b.connect(v, "guest", guest)
		c.Publish(retained("open/secret/a", "forged", 0))
		c.Publish(message("closed", "forged", 0))
		c.Publish(message("open/a", "allowed", 1))
		c.expectRejected(retained("open/secret/a", "", qos), codec.NotAuthorized)
		b.expectDropped(control.NotAuthorized, 3)
		if v != v5 {
			c.expectCause(control.NotAuthorized)
		}
		watcher.expect(message("open/a", "allowed", 1))
		watcher.Subscribe("#", 1)
		watcher.expect(retained("open/secret/a", "genuine", 1))
	})
}

// MQTT-3.9.3-2, MQTT-3.8.4-7: a share name hides nothing, and a refused filter
// replays nothing.
func TestForbiddenSubscriptionIsRefused(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		const no, yes = codec.NotAuthorized, codec.GrantedQoS1
		b := startGuarded(t)
		publisher := b.publisher()
		secrets := []*codec.Publish{retained("closed", "secret", 1), retained("open/secret/a", "secret", 1)}
		publisher.publishAll(secrets)
		c := b.connect(v, "guest", guest)
		c.expectSuback(
			[]string{"closed", "#", "+/a", "open/secret/a", "$share/open/closed", "$share/g/#", "$share/g/open/secret/+", "$share/g/open/a"},
			no, no, no, no, no, no, no, yes,
		)
		publisher.publishAll(append(secrets, message("open/a", "public", 1)))
		c.expect(message("open/a", "public", 1))
		c.expectQuiet()
	})
}

// A wildcard that reaches into denied topics gets none of them: not retained,
// not live, not from a mailbox, and not after an outage.
func TestDeniedTopicsAreWithheldFromAWildcard(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := startGuarded(t)
		b.publisher().Publish(retained("open/secret/a", "secret", 1))
		c := b.subscriber(v5, "guest", "open/#", 1, guest, persistent)
		b.connect(v5, "teller").publishAll([]*codec.Publish{message("open/secret/a", "secret", 0), message("open/secret/a", "secret", 1)})
		c.expectQuiet()
		c.disconnect()
		if o.forgetsAcks {
			b.restart() // so that the sentinels are not sent again
		}
		o.strike(b)
		b.connect(v5, "teller").publishAll([]*codec.Publish{message("open/secret", "secret", 1), message("open/a", "public", 1)})
		b.resume(v5, "guest", guest).expect(message("open/a", "public", 1))
	})
}

// A group has one backlog, so a member must be allowed all of it. One that
// resumes with fewer rights is a member no longer.
func TestGroupNeedsPermissionForItsWholeFilter(t *testing.T) {
	const filter = "$share/g/open/#"
	b := startGuarded(t)
	admin := b.subscriber(v5, "admin", filter, 1, user("admin"))
	b.subscriber(v5, "twin", filter, 1, user("admin"), persistent).disconnect()
	c := b.resume(v5, "twin", guest)
	c.expectSuback([]string{filter}, codec.NotAuthorized)
	b.publisher().publishAll(series("open/secret/a", 1, 0, 6))
	admin.expect(series("open/secret/a", 1, 0, 6)...)
	c.expectQuiet()
}

// An alias is resolved before the check, each time it is set or used.
func TestAliasDoesNotGetRoundPermissions(t *testing.T) {
	b := startGuarded(t)
	watcher, c := b.subscriber(v5, "watcher", "#", 1), b.connect(v5, "guest", guest)
	c.Publish(aliased(1, message("open/a", "allowed", 1)))
	c.expectRejected(aliased(1, message("closed", "forged", 1)), codec.NotAuthorized)
	c.expectRejected(aliased(1, message("", "forged", 1)), codec.NotAuthorized)
	c.Publish(aliased(1, message("open/b", "allowed", 1)))
	watcher.expect(message("open/a", "allowed", 1), message("open/b", "allowed", 1))
}

// A will is authorized at connect.
func TestForbiddenWillIsRefused(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := startGuarded(t)
		watcher := b.subscriber(v5, "watcher", "#", 1)
		b.expectRefused(codec.NotAuthorized, hello(v, "guest", guest, willOf(retained("open/secret/a", "forged", 1))))
		b.connect(v, "guest", guest, willOf(message("open/a", "gone", 1))).drop()
		watcher.expect(message("open/a", "gone", 1))
		watcher.expectQuiet()
	})
}

// Resuming a session with fewer rights inherits neither its wider subscriptions
// nor the messages that they collected.
func TestResumedSessionGetsOnlyWhatItsNewGrantAllows(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := startGuarded(t)
		c := b.subscriber(v5, "twin", "closed", 1, user("admin"), persistent)
		c.Subscribe("open/#", 1)
		c.disconnect()
		mixed := []*codec.Publish{message("closed", "secret", 1), message("open/secret/a", "secret", 1), message("open/a", "public", 1)}
		b.publisher().publishAll(mixed)
		o.strike(b)
		c = b.resume(v5, "twin", guest)
		c.expect(mixed[2])
		b.connect(v5, "teller").publishAll(mixed)
		c.expect(mixed[2])
	})
}

package conformance

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// riddle is an authentication method of two challenges. The client gives a name
// and must then repeat each challenge. The name "mute" may publish nothing, the
// name "deaf" may not subscribe, and "stranger" is somebody else.
func riddle(r *sdk.AuthenticateRequest, grant *sdk.Grant) (*sdk.AuthenticateResponse, error) {
	name := string(r.State)
	switch {
	case r.AuthMethod != "riddle":
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_NEXT}, nil
	case r.Step == 0:
		name = string(r.AuthData)
	case string(r.AuthData) != riddles[r.Step-1]:
		return deny()
	}
	if int(r.Step) < len(riddles) {
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_CHALLENGE, AuthData: []byte(riddles[r.Step]), State: []byte(name)}, nil
	}
	switch name {
	case "mute":
		grant.Publish = &sdk.TopicRules{}
	case "deaf":
		grant.Subscribe = &sdk.TopicRules{Allow: []string{markerRoot + "#"}}
	case "stranger":
		grant.Identity = name
	}
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW, AuthData: []byte("welcome " + name), Grant: grant}, nil
}

var riddles = []string{"first", "second"}

func authProperties(method, data string) codec.Properties {
	return codec.Properties(nil).AddText(codec.PropAuthMethod, method).AddText(codec.PropAuthData, data)
}

func authStep(reason codec.Reason, method, data string) *codec.Auth {
	return &codec.Auth{Reason: reason, Properties: authProperties(method, data)}
}

func authenticating(method, data string) option {
	return func(p *codec.Connect) { p.Properties = p.Properties.AddExcept(authProperties(method, data)) }
}

func (c *client) expectAuthData(properties codec.Properties, want string) {
	c.b.t.Helper()
	if got, _ := properties.Data(codec.PropAuthData); string(got) != want {
		c.b.t.Fatalf("the authentication data is %q, want %q", got, want)
	}
}

func (c *client) expectAuth(reason codec.Reason, data string) {
	c.b.t.Helper()
	p := wire.Await[*codec.Auth](c.Client)
	expectReasons(c.b.t, []codec.Reason{p.Reason}, reason)
	c.expectAuthData(p.Properties, data)
}

func (c *client) solveRiddles() {
	c.b.t.Helper()
	for _, challenge := range riddles {
		c.expectAuth(codec.ContinueAuthentication, challenge)
		c.Send(authStep(codec.ContinueAuthentication, "riddle", challenge))
	}
}

func (c *client) expectAccepted() {
	c.b.t.Helper()
	c.connack = wire.Expect[*codec.Connack](c.Client)
	expectReasons(c.b.t, []codec.Reason{c.connack.Reason}, codec.Success)
}

func (b *broker) connectByRiddle(name string, options ...option) *client {
	b.t.Helper()
	c := b.dial(v5)
	c.id = "solver"
	c.Send(hello(v5, c.id, append(options, authenticating("riddle", name))...))
	c.solveRiddles()
	c.expectAccepted()
	c.expectAuthData(c.connack.Properties, "welcome "+name)
	return c
}

func (c *client) reauthenticate(name string) {
	c.b.t.Helper()
	c.Send(authStep(codec.Reauthenticate, "riddle", name))
	c.solveRiddles()
	c.expectAuth(codec.Success, "welcome "+name)
}

// MQTT-4.12.0-2, MQTT-4.12.0-3, MQTT-4.12.0-5, MQTT-3.2.0-1. The session, the
// will and the CONNECT's properties all outlast the exchange.
func TestChallenge(t *testing.T) {
	b := startWithTokens(t, riddle)
	watcher := b.watchWills()
	b.subscriber(v5, "solver", "a", 1, persistent).disconnect()
	b.publisher().publishAll(series("a", 1, 0, 3))
	c := b.connectByRiddle("ann", persistent, receiveMaximum(1), willOf(lastWords()))
	c.expect(series("a", 1, 0, 3)...)
	c.drop()
	watcher.expect(lastWords())
}

// MQTT-4.12.0-4, MQTT-4.12.0-3, MQTT-4.12.0-5, MQTT-3.1.2-30, MQTT-3.1.4-6.
// Until it succeeds, a client takes over nobody.
func TestFailedChallenge(t *testing.T) {
	type failure struct {
		reply  codec.Packet
		reason codec.Reason
	}
	each(t, map[string]failure{
		"wrong answer":    {authStep(codec.ContinueAuthentication, "riddle", "wrong"), codec.NotAuthorized},
		"another method":  {authStep(codec.ContinueAuthentication, "other", "first"), codec.ProtocolError},
		"wrong reason":    {authStep(codec.Reauthenticate, "riddle", "first"), codec.ProtocolError},
		"claimed success": {authStep(codec.Success, "riddle", "first"), codec.ProtocolError},
		"a message":       {retained("a", "forged", 0), codec.ProtocolError},
	}, func(t *testing.T, f failure) {
		b := startWithTokens(t, riddle)
		owner, c := b.subscriber(v5, "solver", "#", 1), b.dial(v5)
		c.Send(hello(v5, "solver", authenticating("riddle", "ann"), willOf(lastWords())))
		c.expectAuth(codec.ContinueAuthentication, "first")
		c.Send(f.reply)
		c.expectRefusal(f.reason)
		owner.expectQuiet()
	})
}

// An unanswered challenge does not hold a connection for ever.
func TestUnansweredChallengeRunsOutOfTime(t *testing.T) {
	b := startWithTokens(t, riddle)
	c := b.dial(v5)
	c.Send(hello(v5, "solver", authenticating("riddle", "ann")))
	c.expectAuth(codec.ContinueAuthentication, "first")
	b.advance(longAfter)
	c.expectCause(control.ConnectTimeout)
}

// MQTT-4.12.0-1, also where anonymous clients are welcome.
func TestUnknownAuthenticationMethodIsRefused(t *testing.T) {
	each(t, map[string]func(*testing.T) *broker{
		"no authenticator": start,
		"another method":   func(t *testing.T) *broker { return startWithTokens(t, riddle) },
	}, func(t *testing.T, start func(*testing.T) *broker) {
		start(t).expectRefused(codec.BadAuthenticationMethod, hello(v5, "solver", authenticating("unknown", "")))
	})
}

// MQTT-4.12.1-1. Messages flow meanwhile, and the new expiry replaces the old.
func TestReauthentication(t *testing.T) {
	b := startWithTokens(t, riddle)
	c := b.connectByRiddle("ann")
	c.Subscribe("a", 1)
	b.advance(50 * time.Second)

	c.Send(authStep(codec.Reauthenticate, "riddle", "ann"))
	for _, challenge := range riddles {
		c.expectAuth(codec.ContinueAuthentication, challenge)
		c.Publish(message("a", "meanwhile", 1))
		c.expect(message("a", "meanwhile", 1))
		c.Send(authStep(codec.ContinueAuthentication, "riddle", challenge))
	}
	c.expectAuth(codec.Success, "welcome ann")

	b.advance(59 * time.Second)
	c.Ping()
	b.advance(2 * time.Second)
	c.ExpectDisconnect(codec.MaximumConnectTime)
}

// The new grant holds at once, for existing subscriptions too.
func TestReauthenticationChangesPermissions(t *testing.T) {
	b := startWithTokens(t, riddle)
	c := b.connectByRiddle("mute")
	c.Subscribe("a", 1)
	c.Subscribe("$share/g/a", 1)
	c.expectRejected(message("b", "", 1), codec.NotAuthorized)
	c.reauthenticate("deaf")
	c.Publish(message("a", "unheard", 1))
	c.expectQuiet()
}

// MQTT-4.12.1-1, MQTT-4.12.1-2.
func TestFailedReauthentication(t *testing.T) {
	type failure struct {
		try    func(*client)
		reason codec.Reason
	}
	each(t, map[string]failure{
		"wrong answer": {func(c *client) {
			c.Send(authStep(codec.Reauthenticate, "riddle", "ann"))
			c.expectAuth(codec.ContinueAuthentication, "first")
			c.Send(authStep(codec.ContinueAuthentication, "riddle", "wrong"))
		}, codec.NotAuthorized},
		"another identity": {func(c *client) {
			c.Send(authStep(codec.Reauthenticate, "riddle", "stranger"))
			c.solveRiddles()
		}, codec.NotAuthorized},
		"another method":    {func(c *client) { c.Send(authStep(codec.Reauthenticate, "other", "ann")) }, codec.ProtocolError},
		"unprompted answer": {func(c *client) { c.Send(authStep(codec.ContinueAuthentication, "riddle", "first")) }, codec.ProtocolError},
	}, func(t *testing.T, f failure) {
		c := startWithTokens(t, riddle).connectByRiddle("ann")
		f.try(c)
		c.ExpectDisconnect(f.reason)
		end := c.b.awaitEvent("it is disconnected", 0, func(e control.Event) bool { return e.Kind == control.Disconnected && e.ClientID == c.id })
		if end.Reauthentication != (f.reason == codec.NotAuthorized) {
			t.Errorf("the event is %+v", end)
		}
	})
}

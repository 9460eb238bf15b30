package conformance

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

func password(secret string) option {
	return func(p *codec.Connect) { p.HasPassword, p.Password = true, []byte(secret) }
}

// MQTT-3.1.4-2, MQTT-3.2.2-6, MQTT-3.2.2-7; and MQTT-3.1.4-6 (3.1.1: MQTT-3.1.4-5):
// a refused client publishes nothing, leaves no will and takes over nobody.
func TestRefusedClientHasNoEffect(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := startWith(t, setup{authenticator: func(_ context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
			if string(r.Password) == "\x00secret\xff" {
				return allow(nil)
			}
			return deny()
		}})
		owner := b.subscriber(v, "ann", "#", 1, persistent, user("ann"), password("\x00secret\xff"))
		impostor := b.dial(v)
		impostor.Send(hello(v, "ann", user("ann"), password("guess"), willOf(lastWords())), retained("a", "forged", 0))
		impostor.expectRefusal(codec.BadUsernameOrPassword)
		impostor.expectCause(control.NotAuthorized)
		owner.Subscribe("#", 1)
		owner.expectQuiet()
	})
}

// Closed: an authenticator that errs, dies or hangs lets nobody in.
func TestBrokenAuthenticatorRefuses(t *testing.T) {
	eachPair(t, versions, byName("errs", "panics", "hangs", "mumbles"), func(t *testing.T, v codec.Version, how string) {
		over := make(chan struct{})
		defer close(over)
		b := startWith(t, setup{
			authTimeout: 200 * time.Millisecond,
			authenticator: func(context.Context, *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
				switch how {
				case "errs":
					return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW}, errors.New("the directory is down")
				case "panics":
					panic("a bug")
				case "hangs":
					<-over
					return allow(nil)
				}
				return &sdk.AuthenticateResponse{}, nil
			},
		})
		b.expectRefused(codec.ServerUnavailable, hello(v, "ann", user("ann")))
		b.expectEnded(control.AuthUnavailable, 1)
	})
}

// slowAuthenticator allows every user once its valve lets it.
func slowAuthenticator(v *valve) authenticator {
	v.shut(held)
	return func(ctx context.Context, _ *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
		if err := v.pass(ctx, func() error { return nil }); err != nil {
			return nil, err
		}
		return allow(nil)
	}
}

// Isolated: others go on, even under the same client ID, and what the client
// sends meanwhile keeps its order (MQTT-3.2.0-1).
func TestSlowAuthenticatorBlocksNobody(t *testing.T) {
	eachPair(t, versions, transports, func(t *testing.T, v codec.Version, listener string) {
		var directory valve
		b := startWith(t, setup{authenticator: slowAuthenticator(&directory)})
		slow, packets := b.dialOver(listener, v), eagerStart(hello(v, "twin", user("ann")))
		slow.Send(packets[:2]...)
		b.await("the authenticator is asked", directory.hasCaught)
		slow.Send(packets[2:]...)

		quick := b.subscriber(v, "twin", "#", 1)
		quick.Publish(message("a", "unhindered", 1))
		quick.expect(message("a", "unhindered", 1))
		quick.expectQuiet()

		directory.open()
		slow.expectEagerStart()
		quick.ExpectDisconnect(codec.SessionTakenOver)
	})
}

// Isolated: what a client sends before it is let in is not buffered without end.
func TestUnauthenticatedClientIsNotReadWithoutEnd(t *testing.T) {
	each(t, transports, func(t *testing.T, listener string) {
		var directory valve
		b := startWith(t, setup{authenticator: slowAuthenticator(&directory), authTimeout: 10 * time.Minute})
		c := b.dialOver(listener, v311).shrinkBuffers()
		c.Send(hello(v311, "eager", user("ann")))
		finish := c.floodUntilPaused("a", 1, b.connect(v5, "bystander"))
		directory.open()
		c.expectAccepted()
		c.expectPubacks(finish())
	})
}

// The time to connect includes authentication, and a late yes changes nothing.
func TestSlowAuthenticationRunsOutOfTime(t *testing.T) {
	var directory valve
	b := startWith(t, setup{authenticator: slowAuthenticator(&directory), limits: limits.Limits{ConnectTimeout: time.Minute}})
	owner, late := b.connect(v5, "twin"), b.dial(v5)
	late.Send(hello(v5, "twin", user("ann")))
	b.await("the authenticator is asked", directory.hasCaught)
	b.advance(61 * time.Second)
	late.expectRefusal(codec.ServerUnavailable)
	late.expectCause(control.AuthUnavailable)
	directory.open()
	owner.giveTurns()
}

// The authenticator's word on a client's type outranks the client ID.
func TestAuthenticatorAssignsTheClientType(t *testing.T) {
	b := startWith(t, setup{limits: limits.Limits{Applications: 1}, authenticator: granting(map[string]*sdk.Grant{
		"backend": {Type: sdk.ClientType_APPLICATION},
		"sensor":  {Type: sdk.ClientType_DEVICE},
	})})
	b.connect(v5, "first", persistent, user("backend"))
	b.connect(v5, application.id, persistent, user("sensor"))
	b.expectRefused(codec.QuotaExceeded, hello(v5, "second", persistent, user("backend")))
}

// startWithTokens starts a broker whose users' credentials last for a minute.
func startWithTokens(t *testing.T, decide func(*sdk.AuthenticateRequest, *sdk.Grant) (*sdk.AuthenticateResponse, error)) *broker {
	t.Helper()
	var started atomic.Pointer[broker]
	b := startWith(t, setup{authenticator: func(_ context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
		return decide(r, &sdk.Grant{ExpiresUnixMs: started.Load().now().Add(time.Minute).UnixMilli()})
	}})
	started.Store(b)
	return b
}

func anyToken(_ *sdk.AuthenticateRequest, grant *sdk.Grant) (*sdk.AuthenticateResponse, error) {
	return allow(grant)
}

// Wills: it was authorized at connect, so it is published all the same.
func TestExpiredCredentialsEndTheConnectionButNotItsWill(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := startWithTokens(t, anyToken)
		watcher := b.watchWills()
		c := b.connect(v, "ann", user("ann"), willOf(lastWords()))
		b.advance(59 * time.Second)
		c.Ping()
		b.advance(2 * time.Second)
		c.ExpectDisconnect(codec.MaximumConnectTime)
		c.expectCause(control.CredentialsExpired)
		watcher.expect(lastWords())
	})
}

// Wills: nor do credentials matter that expire during its delay or an outage.
func TestDelayedWillOutlivesItsCredentials(t *testing.T) {
	each(t, outagesOrNone, func(t *testing.T, o outage) {
		b := startWithTokens(t, anyToken)
		b.watchWills().disconnect()
		b.connect(v5, "ann", persistent, user("ann"), willOf(delayed(600))).drop()
		o.begin(b)
		b.advance(2 * time.Minute)
		o.end(b)
		b.advance(longAfter)
		b.resumeWatcher().expect(lastWords())
	})
}

// Closed.
func TestCredentialsThatHaveExpiredAreRefused(t *testing.T) {
	b := startWith(t, setup{authenticator: granting(map[string]*sdk.Grant{"ann": {ExpiresUnixMs: 1}})})
	owner, late := b.connect(v5, "twin"), b.dial(v5)
	late.Send(hello(v5, "twin", user("ann")))
	late.expectRefusal(codec.NotAuthorized)
	owner.Ping()
}

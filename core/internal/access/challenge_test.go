package access

import (
	"context"
	"fmt"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/sdk"
)

// echo takes the method ECHO, and allows a client that repeats two challenges.
var echo = hook(func(_ context.Context, q *question) (*answer, error) {
	switch {
	case q.AuthMethod != "ECHO":
		return &answer{Decision: sdk.Decision_NEXT}, nil
	case q.Step > 0 && string(q.State) != "sent "+string(q.AuthData):
		return &answer{Decision: sdk.Decision_DENY}, nil
	case q.Step < 2:
		nonce := fmt.Sprint("nonce", q.Step)
		return &answer{Decision: sdk.Decision_CHALLENGE, AuthData: []byte(nonce), State: []byte("sent " + nonce)}, nil
	}
	return &answer{Decision: sdk.Decision_ALLOW, AuthData: fmt.Append(nil, "again: ", q.Reauthentication)}, nil
})

// MQTT-4.12.0-2, MQTT-4.12.1-1
func TestChallengeReturnsToItsExtensionWithItsState(t *testing.T) {
	for _, again := range []bool{false, true} {
		asked := 0
		counter := hook(func(ctx context.Context, q *question) (*answer, error) {
			asked++
			return next(ctx, q)
		})
		gate := start(t, chainOf(counter, echo))
		r := connecting("closed").by("ECHO")
		r.Reauthentication = again
		for range 2 {
			challenge := ask(t, gate, r, codec.ContinueAuthentication)
			r.Data, r.Pending = challenge.Data, challenge.Pending
		}
		if final := ask(t, gate, r, codec.Success); string(final.Data) != fmt.Sprint("again: ", again) || asked != 1 {
			t.Errorf("the final data is %q; the first extension was asked %d times", final.Data, asked)
		}
		r.Data = []byte("wrong")
		ask(t, gate, r, codec.NotAuthorized)
	}
}

func TestNextAfterAChallengeDenies(t *testing.T) {
	wavering := hook(func(ctx context.Context, q *question) (*answer, error) {
		if q.Step == 0 {
			return &answer{Decision: sdk.Decision_CHALLENGE}, nil
		}
		return next(ctx, q)
	})
	gate := start(t, chainOf(wavering, allow))
	r := connecting("open").by("ECHO")
	r.Pending = ask(t, gate, r, codec.ContinueAuthentication).Pending
	ask(t, gate, r, codec.NotAuthorized)
}

func TestChallengesComeToAnEnd(t *testing.T) {
	gate := start(t, chainOf(decides(sdk.Decision_CHALLENGE)))
	r := connecting("closed").by("ECHO")
	for range mostChallenges {
		r.Pending = ask(t, gate, r, codec.ContinueAuthentication).Pending
	}
	ask(t, gate, r, codec.NotAuthorized)
}

// MQTT-4.12.0-6
func TestClientWithoutAMethodGetsNoChallengeAndNoData(t *testing.T) {
	challenger := start(t, chainOf(decides(sdk.Decision_CHALLENGE), allow))
	talker := start(t, chainOf(answers(&answer{Decision: sdk.Decision_ALLOW, AuthData: []byte("data")})))
	for _, version := range []codec.Version{codec.V31, codec.V311, codec.V5} {
		r := connecting("open")
		r.Connect.Version = version
		ask(t, challenger, r, codec.NotAuthorized)
		if data := ask(t, talker, r, codec.Success).Data; data != nil {
			t.Errorf("version %d got %q", version, data)
		}
	}
}

// MQTT-4.12.0-1
func TestMethodThatNobodyTakesIsRefused(t *testing.T) {
	for _, listener := range []string{"open", "closed"} {
		for _, method := range []string{"OTHER", ""} {
			r := connecting(listener).by(method)
			ask(t, start(t, chainOf(echo)), r, codec.BadAuthenticationMethod)
			if v, ok := start(t, chainOf()).Immediate(r); !ok || v.Reason != codec.BadAuthenticationMethod {
				t.Errorf("Immediate = %+v, %v", v, ok)
			}
		}
	}
}

// MQTT-4.12.1-2
func TestReauthenticationCanFailOnAnAnonymousListener(t *testing.T) {
	for want, extension := range map[codec.Reason]hook{
		codec.NotAuthorized:           answers(&answer{Decision: sdk.Decision_DENY, Refusal: sdk.Refusal_BAD_CLIENT_ID}),
		codec.ServerUnavailable:       decides(sdk.Decision_UNAVAILABLE),
		codec.BadAuthenticationMethod: next,
	} {
		r := connecting("open").by("ECHO")
		r.Reauthentication = true
		ask(t, start(t, chainOf(extension)), r, want)
	}
}

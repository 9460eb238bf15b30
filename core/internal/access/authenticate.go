package access

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/sdk"
)

// mostChallenges ends an exchange that would otherwise go on for ever.
const mostChallenges = 32

// Request is one step of authenticating a client.
type Request struct {
	// Connect has its client ID assigned, and gives the Authentication Method,
	// also in later steps and in a re-authentication.
	Connect *codec.Connect
	Peer    transport.Peer
	// Data is this step's Authentication Data.
	Data []byte
	// Reauthentication is set in every step of an exchange after CONNACK.
	Reauthentication bool
	// Pending comes from the Verdict that this step replies to.
	Pending *Pending
}

// Verdict is the answer to a Request.
type Verdict struct {
	// Reason is Success, ContinueAuthentication or a refusal.
	Reason codec.Reason
	// Detail explains a refusal in the log. It is not for the client.
	Detail string
	// Data is Authentication Data for the client.
	Data []byte
	// Pending is set with ContinueAuthentication.
	Pending *Pending
	// Grant is set with Success. The caller compares Expires with its own clock.
	Grant *Grant
}

// Pending is a challenge that waits for the client's reply.
type Pending struct {
	extension string
	state     []byte
	step      uint32
}

// Immediate answers without blocking if no extension has to be asked.
func (g *Gate) Immediate(r Request) (Verdict, bool) {
	policy := g.rules.Load().Listeners[r.Peer.Listener]
	if len(policy.Chain) > 0 || r.Pending != nil {
		return Verdict{}, false
	}
	return g.undecided(r, policy), true
}

// Authenticate asks the listener's chain. It returns when ctx ends or an
// extension's time is up, even if that extension hangs, and keeps no part of r.
func (g *Gate) Authenticate(ctx context.Context, r Request) Verdict {
	rules := g.rules.Load()
	policy := rules.Listeners[r.Peer.Listener]
	if r.Pending != nil {
		policy.Chain = []string{r.Pending.extension}
	}
	passes := ""
	for _, name := range policy.Chain {
		verdict, decided, err := g.ask(ctx, r, name)
		switch {
		case err != nil && r.Pending == nil && g.outdated(ctx, rules, name):
			return g.Authenticate(ctx, r)
		case err != nil:
			verdict = Verdict{Reason: codec.ServerUnavailable, Detail: "failed: " + r.quote(err.Error())}
		case !decided:
			if verdict.Detail != "" {
				passes += fmt.Sprintf("; extension %q passed: %s", name, r.quote(verdict.Detail))
			}
			continue
		}
		if verdict.Reason.Failed() {
			verdict.Detail = fmt.Sprintf("extension %q %s", name, verdict.Detail)
		}
		return verdict
	}
	verdict := g.undecided(r, policy)
	if verdict.Reason.Failed() {
		verdict.Detail += passes
	}
	return verdict
}

// ask gives the extension's own reason as the Detail if it has not decided.
func (g *Gate) ask(ctx context.Context, r Request, name string) (verdict Verdict, decided bool, err error) {
	authenticator := g.extensions.View().Get(name)
	if authenticator == nil {
		return verdict, false, errors.New("it is not loaded")
	}
	response, err := authenticator.Authenticate(ctx, r.forExtension())
	if err == nil && response.GetDecision() == sdk.Decision_NEXT && r.Pending == nil {
		return Verdict{Detail: response.GetReason()}, false, nil
	}
	if err == nil {
		if verdict, err = g.interpret(r, name, response); err != nil {
			authenticator.Fault(sdk.Hook_AUTHENTICATE, err)
		}
	}
	if err != nil && ctx.Err() == nil {
		// The refusal's own line may be lost among those of other clients.
		authenticator.Complain(sdk.Hook_AUTHENTICATE, r.hide(err.Error()))
	}
	return verdict, true, err
}

// undecided is the verdict if the whole chain says next, or is empty.
func (g *Gate) undecided(r Request, policy Policy) Verdict {
	if method, named := r.method(); named || r.Reauthentication { // MQTT-4.12.0-1
		return Verdict{Reason: codec.BadAuthenticationMethod, Detail: fmt.Sprintf("no authenticator takes the method %.200q", method)}
	}
	if !policy.Anonymous {
		return Verdict{Reason: r.defaultRefusal(), Detail: "no authenticator knows the client"}
	}
	return Verdict{Grant: g.grant(r, nil)}
}

// interpret returns an error for an answer that breaks the contract.
func (g *Gate) interpret(r Request, extension string, response *sdk.AuthenticateResponse) (Verdict, error) {
	if len(response.GetAuthData()) > math.MaxUint16 || len(response.GetState()) > math.MaxUint16 {
		return Verdict{}, errors.New("auth_data or state is longer than 65,535 bytes")
	}
	switch response.GetDecision() {
	case sdk.Decision_ALLOW:
		if err := checkTerms(response.Grant); err != nil {
			return Verdict{}, fmt.Errorf("invalid grant: %w", err)
		}
		verdict := Verdict{Grant: g.grant(r, response.Grant)}
		if _, named := r.method(); named { // MQTT-4.12.0-6
			verdict.Data = response.AuthData
		}
		return verdict, nil
	case sdk.Decision_DENY, sdk.Decision_NEXT:
		reason, ok := refusals[response.Refusal]
		// A connected client's ID has been accepted already.
		if !ok || r.Reauthentication && reason == codec.ClientIdentifierNotValid {
			reason = r.defaultRefusal()
		}
		return Verdict{Reason: reason, Detail: r.explain("denied the client", response.Reason)}, nil
	case sdk.Decision_UNAVAILABLE:
		return Verdict{Reason: codec.ServerUnavailable, Detail: r.explain("is unavailable", response.Reason)}, nil
	case sdk.Decision_CHALLENGE:
		return r.challenge(extension, response), nil
	}
	return Verdict{}, fmt.Errorf("%v is not a decision", response.GetDecision())
}

var refusals = map[sdk.Refusal]codec.Reason{
	sdk.Refusal_BAD_CREDENTIALS: codec.BadUsernameOrPassword,
	sdk.Refusal_NOT_AUTHORIZED:  codec.NotAuthorized,
	sdk.Refusal_BANNED:          codec.Banned,
	sdk.Refusal_BAD_CLIENT_ID:   codec.ClientIdentifierNotValid,
	sdk.Refusal_BAD_AUTH_METHOD: codec.BadAuthenticationMethod,
	sdk.Refusal_QUOTA_EXCEEDED:  codec.QuotaExceeded,
}

func (r Request) defaultRefusal() codec.Reason {
	if r.Connect.HasUsername || r.Connect.HasPassword {
		return codec.BadUsernameOrPassword
	}
	return codec.NotAuthorized
}

func (r Request) challenge(extension string, response *sdk.AuthenticateResponse) Verdict {
	if _, named := r.method(); !named { // MQTT-4.12.0-6
		return Verdict{Reason: codec.NotAuthorized, Detail: "challenged a client that named no authentication method"}
	}
	pending := &Pending{extension: extension, state: response.State, step: 1}
	if r.Pending != nil {
		pending.step += r.Pending.step
	}
	if pending.step > mostChallenges {
		return Verdict{Reason: codec.NotAuthorized, Detail: fmt.Sprintf("did not decide in %d challenges", mostChallenges)}
	}
	return Verdict{Reason: codec.ContinueAuthentication, Data: response.AuthData, Pending: pending}
}

func (r Request) explain(what, why string) string {
	if why == "" {
		return what
	}
	return what + ": " + r.quote(why)
}

// quote makes an extension's text fit for the log.
func (r Request) quote(text string) string { return fmt.Sprintf("%.500q", r.hide(text)) }

// hide takes the client's secrets out of a text that may repeat them. Hiding one of
// a few bytes would garble the text in a way that gives it away.
func (r Request) hide(text string) string {
	for _, secret := range [][]byte{r.Connect.Password, r.Data} {
		if len(secret) > 3 {
			text = strings.ReplaceAll(text, string(secret), "[hidden]")
		}
	}
	return text
}

package access

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/sdk"
)

type (
	question = sdk.AuthenticateRequest
	answer   = sdk.AuthenticateResponse
)

// hook is an authenticator made of one function.
type hook func(context.Context, *question) (*answer, error)

func (hook) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE}}, nil
}

func (h hook) Authenticate(ctx context.Context, q *question) (*answer, error) { return h(ctx, q) }

func answers(a *answer) hook {
	return func(context.Context, *question) (*answer, error) { return a, nil }
}

func decides(d sdk.Decision) hook { return answers(&answer{Decision: d}) }

func grants(terms *sdk.Grant) hook {
	return answers(&answer{Decision: sdk.Decision_ALLOW, Grant: terms})
}

// chainOf names the authenticators link0, link1 and so on.
func chainOf(authenticators ...sdk.Extension) map[string]extension.Config {
	chain := map[string]extension.Config{}
	for i, value := range authenticators {
		chain[fmt.Sprint("link", i)] = extension.Config{New: func() sdk.Extension { return value }}
	}
	return chain
}

// start gives the chain to the listener "closed", and to "open", which is anonymous.
func start(t *testing.T, chain map[string]extension.Config) *Gate {
	t.Helper()
	extensions := extension.NewSet("", slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = extensions.Close() })
	if err := extensions.Apply(t.Context(), chain, nil); err != nil {
		t.Fatal(err)
	}
	names := slices.Sorted(maps.Keys(chain))
	return NewGate(Config{
		Listeners:    map[string]Policy{"closed": {Chain: names}, "open": {Chain: names, Anonymous: true}},
		Applications: []string{"backend-*"},
	}, extensions)
}

func connecting(listener string) Request {
	return Request{Connect: &codec.Connect{Version: codec.V5, ClientID: "client"}, Peer: transport.Peer{Listener: listener}}
}

func (r Request) as(username, password string) Request {
	r.Connect.HasUsername, r.Connect.Username = true, username
	r.Connect.HasPassword, r.Connect.Password = true, []byte(password)
	return r
}

func (r Request) by(method string) Request {
	r.Connect.Properties = r.Connect.Properties.AddText(codec.PropAuthMethod, method)
	return r
}

// ask fails the test unless the verdict has that reason, and only what goes with it.
func ask(t *testing.T, gate *Gate, r Request, want codec.Reason) Verdict {
	t.Helper()
	v := gate.Authenticate(t.Context(), r)
	if v.Reason != want || (v.Grant != nil) != (want == codec.Success) ||
		(v.Pending != nil) != (want == codec.ContinueAuthentication) || (v.Detail != "") != want.Failed() {
		t.Fatalf("the verdict is %+v, want %v", v, want)
	}
	return v
}

func granted(t *testing.T, terms *sdk.Grant) *Grant {
	t.Helper()
	return ask(t, start(t, chainOf(grants(terms))), connecting("closed"), codec.Success).Grant
}

package access

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/sdk"
)

var (
	allow = decides(sdk.Decision_ALLOW)
	deny  = decides(sdk.Decision_DENY)
	next  = decides(sdk.Decision_NEXT)
)

func TestFirstAnswerOtherThanNextDecides(t *testing.T) {
	for name, c := range map[string]struct {
		chain        []sdk.Extension
		closed, open codec.Reason
	}{
		"empty":             {nil, codec.NotAuthorized, codec.Success},
		"all next":          {[]sdk.Extension{next, next}, codec.NotAuthorized, codec.Success},
		"allow before deny": {[]sdk.Extension{next, allow, deny}, codec.Success, codec.Success},
		"deny before allow": {[]sdk.Extension{next, deny, allow}, codec.NotAuthorized, codec.NotAuthorized},
		"unavailable":       {[]sdk.Extension{decides(sdk.Decision_UNAVAILABLE), allow}, codec.ServerUnavailable, codec.ServerUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			gate := start(t, chainOf(c.chain...))
			ask(t, gate, connecting("closed"), c.closed)
			ask(t, gate, connecting("open"), c.open)
			ask(t, gate, connecting("unknown"), codec.NotAuthorized)
			verdict, immediate := gate.Immediate(connecting("closed"))
			if immediate != (c.chain == nil) || immediate && verdict.Reason != c.closed {
				t.Errorf("Immediate = %+v, %v", verdict, immediate)
			}
		})
	}
}

func TestRefusalPicksTheReasonCode(t *testing.T) {
	for refusal, want := range map[sdk.Refusal]codec.Reason{
		sdk.Refusal_REFUSAL_UNSPECIFIED: 0x86, sdk.Refusal_BAD_CREDENTIALS: 0x86, sdk.Refusal_NOT_AUTHORIZED: 0x87,
		sdk.Refusal_BANNED: 0x8A, sdk.Refusal_BAD_CLIENT_ID: 0x85, sdk.Refusal_BAD_AUTH_METHOD: 0x8C, sdk.Refusal_QUOTA_EXCEEDED: 0x97,
		99: 0x86,
	} {
		gate := start(t, chainOf(answers(&answer{Decision: sdk.Decision_DENY, Refusal: refusal})))
		ask(t, gate, connecting("closed").as("ann", "wrong"), want)
	}
}

func TestFaultyExtensionLetsNobodyIn(t *testing.T) {
	for name, faulty := range map[string]hook{
		"error": func(context.Context, *question) (*answer, error) {
			return &answer{Decision: sdk.Decision_ALLOW}, errors.New("no database")
		},
		"panic":            func(context.Context, *question) (*answer, error) { panic("oops") },
		"exit":             func(context.Context, *question) (*answer, error) { runtime.Goexit(); return nil, nil },
		"no answer":        answers(nil),
		"no decision":      answers(&answer{}),
		"unknown decision": decides(99),
		"long data":        answers(&answer{Decision: sdk.Decision_ALLOW, AuthData: make([]byte, 1<<16)}),
		"long state":       answers(&answer{Decision: sdk.Decision_CHALLENGE, State: make([]byte, 1<<16)}),
		"unknown type":     grants(&sdk.Grant{Type: 99}),
		"binary identity":  grants(&sdk.Grant{Identity: "\xff"}),
		"broken claims":    grants(&sdk.Grant{Claims: "{"}),
		"claims in a list": grants(&sdk.Grant{Claims: "[]"}),
		"negative expiry":  grants(&sdk.Grant{ExpiresUnixMs: -1}),
		"huge grant":       grants(&sdk.Grant{Identity: strings.Repeat("x", largestGrant)}),
		"invalid allow":    grants(&sdk.Grant{Publish: &sdk.TopicRules{Allow: []string{"devices/#/#"}}}),
		"invalid deny":     grants(&sdk.Grant{Subscribe: &sdk.TopicRules{Allow: []string{"#"}, Deny: []string{"a+"}}}),
		"empty filter":     grants(&sdk.Grant{Publish: &sdk.TopicRules{Deny: []string{""}}}),
		"shared deny":      grants(&sdk.Grant{Subscribe: &sdk.TopicRules{Allow: []string{"#"}, Deny: []string{"$share/g/secret"}}}),
	} {
		t.Run(name, func(t *testing.T) {
			verdict := ask(t, start(t, chainOf(faulty, allow)), connecting("open"), codec.ServerUnavailable)
			if !strings.Contains(verdict.Detail, `"link0"`) {
				t.Errorf("%q does not name the extension", verdict.Detail)
			}
		})
	}
}

func TestEachExtensionGetsItsOwnCopyOfTheRequest(t *testing.T) {
	scribbler := hook(func(_ context.Context, q *question) (*answer, error) {
		clear(q.Password)
		clear(q.AuthData)
		q.Client.Username = "root"
		return &answer{Decision: sdk.Decision_NEXT}, nil
	})
	var got *question
	recorder := hook(func(ctx context.Context, q *question) (*answer, error) {
		got = q
		return allow(ctx, q)
	})
	r := connecting("closed").as("ann", "secret").by("PLAIN")
	r.Connect.CleanStart, r.Connect.Properties = true, r.Connect.Properties.AddUser("k", "v")
	r.Data, r.Peer.Remote, r.Peer.ServerName = []byte("data"), netip.MustParseAddrPort("192.0.2.7:4321"), "broker"
	ask(t, start(t, chainOf(scribbler, recorder)), r, codec.Success)
	want := &question{
		Client:   &sdk.Client{Id: "client", Username: "ann", Ip: "192.0.2.7", Port: 4321, Listener: "closed", ProtocolVersion: 5, ServerName: "broker"},
		Password: []byte("secret"), AuthMethod: "PLAIN", AuthData: []byte("data"),
		UserProperties: []*sdk.Pair{{Name: "k", Value: "v"}}, CleanStart: true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("the extension got %+v from %+v", got, got.Client)
	}
}

func TestDetailHidesSecretsAndStaysOnOneLine(t *testing.T) {
	leak := func(q *question) string { return fmt.Sprintf("bad\n%s %s", q.Password, q.AuthData) }
	for _, careless := range []hook{
		func(_ context.Context, q *question) (*answer, error) { return nil, errors.New(leak(q)) },
		func(_ context.Context, q *question) (*answer, error) { panic(leak(q)) },
		func(_ context.Context, q *question) (*answer, error) {
			return &answer{Decision: sdk.Decision_DENY, Reason: leak(q)}, nil
		},
	} {
		r := connecting("closed").as("ann", "hunter2").by("TOKEN")
		r.Data = []byte("t0ken")
		detail := start(t, chainOf(careless)).Authenticate(t.Context(), r).Detail
		if !strings.Contains(detail, `bad\n[hidden] [hidden]`) {
			t.Errorf("the detail is %s", detail)
		}
	}
}

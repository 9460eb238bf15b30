package access

import (
	"context"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/sdk"
)

// fixedAnswer is an authorizer that spoils its request.
type fixedAnswer sdk.AuthorizeResponse

func (*fixedAnswer) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHORIZE}}, nil
}

func (a *fixedAnswer) Authorize(_ context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
	clear(r.Client.Grant.Attributes)
	return (*sdk.AuthorizeResponse)(a), nil
}

func TestAuthorizersRuleTogether(t *testing.T) {
	var (
		down   = &fixedAnswer{Decision: sdk.Decision_UNAVAILABLE}
		no     = &fixedAnswer{Decision: sdk.Decision_DENY}
		yes    = &fixedAnswer{Decision: sdk.Decision_ALLOW}
		brief  = &fixedAnswer{Decision: sdk.Decision_ALLOW, CacheMs: new(uint32(7))}
		within = func(allow, deny string) *fixedAnswer {
			return &fixedAnswer{Decision: sdk.Decision_ALLOW, Narrow: &sdk.TopicRules{Allow: strings.Fields(allow), Deny: strings.Fields(deny)}}
		}
		allowed = Ruling{Outcome: Allowed, Reuse: Indefinitely}
		denied  = Ruling{Outcome: Denied, Reuse: Indefinitely}
	)
	narrowed := func(rules trie.Rules) Ruling {
		return Ruling{Outcome: Allowed, Reuse: Indefinitely, Narrow: []trie.Rules{rules}}
	}
	for name, c := range map[string]struct {
		answers []sdk.Extension
		want    Ruling
	}{
		"none":                    {nil, allowed},
		"the shortest cache time": {[]sdk.Extension{yes, brief, yes}, Ruling{Outcome: Allowed, Reuse: 7 * time.Millisecond}},
		"a denial past a failure": {[]sdk.Extension{down, no}, denied},
		"consent past a failure":  {[]sdk.Extension{down, yes}, Ruling{}},
		"a narrowing that is not": {[]sdk.Extension{within("b a/#", "c/#")}, allowed},
		"only what overlaps":      {[]sdk.Extension{within("b a/1/#", "c a/1")}, narrowed(trie.Rules{Allow: []string{"a/1/#"}, Deny: []string{"a/1"}})},
		"narrowed to nothing":     {[]sdk.Extension{within("", "")}, narrowed(trie.Rules{})},
		"a shared rule":           {[]sdk.Extension{within("#", "$share/g/a/1")}, Ruling{}},
		"too many rules":          {[]sdk.Extension{within(strings.Repeat("a/# ", largestNarrowing/4), "")}, Ruling{}},
	} {
		t.Run(name, func(t *testing.T) {
			client := &Client{Grant: granted(t, &sdk.Grant{Attributes: map[string]string{"tenant": "acme"}})}
			got := start(t, chainOf(c.answers...)).Authorize(t.Context(), client, []Question{{Subscribe: true, Topic: "a/+"}})[0]
			if (got.Why == "") != (got.Outcome == Allowed) {
				t.Errorf("%+v: a refusal must say why, and nothing else may", got)
			}
			if got.Why = ""; !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
			if client.ForExtension().Grant.Attributes["tenant"] != "acme" {
				t.Error("an authorizer has changed the client's grant")
			}
		})
	}
}

func TestNothingIsAllowedBeforeTheExtensionsHaveStarted(t *testing.T) {
	gate := NewGate(Config{}, extension.NewSet("", nil))
	hooks, ruling := gate.Hooks(), gate.Authorize(t.Context(), &Client{Grant: anonymousDevice}, []Question{{Topic: "a"}})[0]
	if !hooks.Screens() || !hooks.Authorizes() || ruling.Outcome != Undecided {
		t.Errorf("screens %t, authorizes %t, and rules %+v", hooks.Screens(), hooks.Authorizes(), ruling)
	}
}

func TestSelection(t *testing.T) {
	grant := granted(t, &sdk.Grant{Identity: "ann", Attributes: map[string]string{"tenant": "acme", "site": "north"}})
	for request, want := range map[*sdk.RecheckRequest]bool{
		{}: true,
		{ClientIds: []string{"other", "pump"}, Identities: []string{"ann"}, Attributes: map[string]string{"tenant": "acme"}}: true,
		{ClientIds: []string{"pump"}, Identities: []string{"bob"}}:                                                           false,
		{ClientIds: []string{"other"}, Identities: []string{"ann"}}:                                                          false,
		{Attributes: map[string]string{"tenant": "acme", "site": "south"}}:                                                   false,
		{Attributes: map[string]string{"unset": ""}}:                                                                         false,
	} {
		if got := Select(request).Picks("pump", grant); got != want {
			t.Errorf("%+v picks the client: %t, want %t", request, got, want)
		}
	}
}

func TestMeterKeepsToItsRates(t *testing.T) {
	for _, c := range []struct {
		rates      Rates
		size, want int
	}{
		{Rates{Messages: 3}, 100, 3 * 11},
		{Rates{Messages: 1000, Bytes: 500}, 100, 5 * 11},
		{Rates{Bytes: 100}, 250, 5}, // each is more than a second's worth
	} {
		m, passed := NewMeter(0), 0
		m.SetRates(c.rates)
		for now := time.Duration(0); now < 10*time.Second; now += max(0, m.Wait(now)) {
			m.Spend(now, c.size)
			passed++
		}
		if passed != c.want {
			t.Errorf("%+v lets %d packets of %d bytes pass in 10 s, want %d", c.rates, passed, c.size, c.want)
		}
	}
}

func TestMeterFollowsNewRatesAndSizes(t *testing.T) {
	m := NewMeter(0)
	for i, step := range []struct {
		rates Rates
		sizes []int
		wait  time.Duration
	}{
		{Rates{Bytes: 100}, []int{100, 100, 50}, 1500 * time.Millisecond},
		{Rates{Bytes: 50}, []int{50}, 2500 * time.Millisecond},
		{Rates{}, []int{50}, 0},
		{Rates{Messages: 1}, []int{50, 50}, time.Second},
		{Rates{Messages: 1, Bytes: 1}, nil, 2500 * time.Millisecond},
	} {
		m.SetRates(step.rates)
		for _, size := range step.sizes {
			m.Spend(0, size)
		}
		if wait := m.Wait(0).Truncate(time.Millisecond); wait != step.wait {
			t.Errorf("after step %d the wait is %v, want %v", i, wait, step.wait)
		}
	}
}

func TestRefusalSaysWhyTheChainPassed(t *testing.T) {
	gate := start(t, chainOf(answers(&answer{Decision: sdk.Decision_NEXT, Reason: "hunter2 is no token"})))
	v := ask(t, gate, connecting("closed").as("ann", "hunter2"), codec.BadUsernameOrPassword)
	if want := `extension "link0" passed: "[hidden] is no token"`; !strings.HasSuffix(v.Detail, want) {
		t.Errorf("the detail is %q, want it to end in %q", v.Detail, want)
	}
}

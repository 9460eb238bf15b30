package access

import (
	"slices"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/sdk"
)

var plantRules = &sdk.TopicRules{Allow: []string{"plant/#", "status/+", "+/public"}, Deny: []string{"plant/secret/#", "plant/+/key"}}

func TestMayPublish(t *testing.T) {
	grant := granted(t, &sdk.Grant{Publish: plantRules})
	for topic, want := range map[string]bool{
		"plant": true, "plant/a/b": true, "status/a": true, "status/": true, "a/public": true,
		"plant/secret": false, "plant/secret/a": false, "plant/a/key": false, "status/a/b": false, "$SYS/public": false,
		"Plant/a": false, "/plant/a": false, "plant /a": false, "status//a": false,
	} {
		if got := grant.MayPublish([]byte(topic)); got != want {
			t.Errorf("MayPublish(%q) = %v", topic, got)
		}
	}
	if !grant.MaySubscribe("#") || grant.Withheld("#") != nil {
		t.Error("rules for publishing restrict subscribing")
	}
}

func TestMaySubscribe(t *testing.T) {
	grant := granted(t, &sdk.Grant{Subscribe: plantRules})
	for filter, withheld := range map[string][]string{
		"plant/#": plantRules.Deny, "plant/+": {"plant/secret/#"}, "plant/a/+": {"plant/+/key"}, "plant/a/b": nil, "status/+": nil,
	} {
		if !grant.MaySubscribe(filter) || !slices.Equal(grant.Withheld(filter), withheld) {
			t.Errorf("%q is allowed: %v, less %q", filter, grant.MaySubscribe(filter), grant.Withheld(filter))
		}
	}
	for _, filter := range []string{"#", "+/a", "status/#", "plant/secret/#", "plant/secret/+", "plant/+/key", "$SYS/public"} {
		if grant.MaySubscribe(filter) {
			t.Errorf("%q is allowed", filter)
		}
	}
	if !grant.MayPublish([]byte("$other")) {
		t.Error("rules for subscribing restrict publishing")
	}
}

func TestRulesWithoutAllowPermitNothing(t *testing.T) {
	grant := granted(t, &sdk.Grant{Publish: &sdk.TopicRules{}, Subscribe: &sdk.TopicRules{Deny: []string{"b"}}})
	if grant.MayPublish([]byte("a")) || grant.MaySubscribe("a") {
		t.Error("something is allowed")
	}
}

func TestClientsTextCannotWidenARule(t *testing.T) {
	rules := &sdk.TopicRules{Allow: []string{"devices/%c/#", "users/%u/#", "ids/${clientid}"}}
	gate := start(t, chainOf(grants(&sdk.Grant{Publish: rules, Subscribe: rules})))
	for _, name := range []string{"+", "#", "a/b"} {
		r := connecting("closed").as(name, "")
		r.Connect.ClientID = name
		grant := ask(t, gate, r, codec.Success).Grant
		for _, topic := range []string{"devices/a/b", "users/a/b", "ids/a"} {
			if grant.MayPublish([]byte(topic)) || grant.MaySubscribe(topic) {
				t.Errorf("a client named %q reaches %q", name, topic)
			}
		}
	}
}

func BenchmarkMayPublish(b *testing.B) {
	grant, topic := &Grant{terms: &sdk.Grant{Publish: plantRules}}, []byte("plant/line-4/temperature/celsius/average")
	b.ReportAllocs()
	for b.Loop() {
		grant.MayPublish(topic)
	}
}

package opa

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/weirmq/weir/sdk"
)

const endless = "allow if { some a in numbers.range(1, 3000); some b in numbers.range(1, 3000); some c in numbers.range(1, 3000); a + b + c < 0 }"

func TestAllowAndDeny(t *testing.T) {
	for rules, reason := range map[string]string{
		"allow := true":                                                   "",
		"allow := true\ndeny := false":                                    "",
		"allow := true\ndeny if input.retain":                             "",
		"allow := true\ndeny contains 1 if input.retain":                  "",
		"allow := true\nreason := `unused`":                               "",
		"allow if input.retain":                                           "no allow rule holds",
		"default allow := false":                                          "no allow rule holds",
		"allow := false\nreason := `closed`":                              "closed",
		"allow := `true`":                                                 "is of type string",
		"allow contains 1":                                                "is of type set",
		"permit := true":                                                  "no policy has a rule allow",
		"allow := true\ndeny := true":                                     "a deny rule holds",
		"allow := true\ndeny := 0":                                        "a deny rule holds",
		"allow := true\ndeny.x := true":                                   "a deny rule holds",
		"allow := true\ndeny := `closed`":                                 "closed",
		"allow := true\ndeny := true\nreason := `closed`":                 "closed",
		"allow := true\ndeny contains `b`\ndeny contains `a`":             "a; b",
		"allow := true\ndeny if to_number(input.topic) > 5":               "the policy failed: p.rego:4: to_number",
		"allow := true\nallow := false if input.topic == `a`":             "the policy failed: p.rego:",
		"allow := true\ncache_seconds := `5s`":                            "cache_seconds must be a number",
		"allow if { topics.covers(`b`, `a`) with topics.covers as true }": "",
	} {
		t.Run(rules, func(t *testing.T) { expect(t, loadRules(t, rules).publish("a"), reason) })
	}
}

func TestLevelsAreThereHoweverTheyAreRead(t *testing.T) {
	for _, rules := range []string{
		"allow if input.levels[1] == `b`",
		"import input.levels\nallow if levels[1] == `b`",
		"import input as request\nallow if request.levels[1] == `b`",
		"allow if input[_] == [`a`, `b`]",
		"allow if object.get(input, `levels`, []) == [`a`, `b`]",
		"allow if { x := input; x.levels[1] == `b` }",
		"allow if data.words[input.levels[1]]",
		"allow if $`{input.levels[1]}` == `b`",
	} {
		t.Run(rules, func(t *testing.T) {
			expect(t, load(t, files{"p.rego": header + rules, "d.yaml": "words: {b: true}"}).publish("a/b"), "")
		})
	}
}

func TestRememberedValuesAreNotMixedUp(t *testing.T) {
	expect(t, loadRules(t, `
seen := input.topic
double(x) := x * 2
allow if {
	seen == "a"
	seen == "b" with input.topic as "b"
	seen == "a"
	every _ in [1, 2] { [double(n) | some n in numbers.range(1, 9)] == numbers.range_step(2, 18, 2) }
}`).publish("a"), "")
}

func TestDataMayDenyToo(t *testing.T) {
	r := load(t, files{"p.rego": header + "allow := true", "weir/authz/data.json": `{"deny": "maintenance"}`})
	expect(t, r.publish("a"), "maintenance")
}

func TestASlowDecisionDenies(t *testing.T) {
	r, err := tryLoad(t, `{"time_limit": "10ms"}`, files{"p.rego": header + endless})
	check(t, err)
	response := r.publish("a")
	expect(t, response, "took too long")
	if response.Decision != sdk.Decision_DENY || response.CacheMs == nil {
		t.Errorf("want a denial that is not kept for ever: %s", asJSON(response))
	}

	r, err = tryLoad(t, `{"time_limit": "1h"}`, files{"p.rego": header + endless})
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	response, err = r.Authorize(ctx, request(sdk.Action_PUBLISH, "a"))
	check(t, err)
	if response.Decision != sdk.Decision_UNAVAILABLE {
		t.Errorf("an abandoned decision must not count as final: %s", asJSON(response))
	}
}

func TestNarrowing(t *testing.T) {
	for _, c := range []struct{ narrow, want, reason string }{
		{narrow: `{"allow": ["a/b", "c/#"], "deny": {"+/b", "d"}}`, want: `["a/b"] ["+/b"]`},
		{narrow: `{"deny": ["a/b"]}`, want: `["a/#"] ["a/b"]`},
		{narrow: `{"allow": []}`, want: `[] []`},
		{narrow: `{"allow": ["#"], "deny": ["b"]}`},
		{narrow: `["a"]`, reason: "narrow must be like"},
		{narrow: `{"denny": ["a"]}`, reason: "narrow must be like"},
		{narrow: `{"deny": [1]}`, reason: "narrow must be like"},
		{narrow: `{"deny": ["a/#/b"]}`, reason: `narrow.deny has "a/#/b"`},
	} {
		r := loadRules(t, "allow := true\nnarrow := "+c.narrow)
		response := r.ask(request(sdk.Action_SUBSCRIBE, "a/#"))
		expect(t, response, c.reason)
		got := ""
		if response.Narrow != nil {
			got = fmt.Sprintf("%q %q", response.Narrow.Allow, response.Narrow.Deny)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.narrow, got, c.want)
		}
		expect(t, r.publish("a"), "")
	}
}

func TestHowLongAnAnswerLasts(t *testing.T) {
	for _, c := range []struct {
		rules, cacheMs string
		rechecks       bool
	}{
		{"allow if topics.covers(`#`, input.topic)", "null", false},
		{"allow := true\ncache_seconds := 2.5", "2500", false},
		{"allow := false\ncache_seconds := 0", "0", false},
		{"allow := true\ncache_seconds := 1e12", "4294967295", false},
		{"allow if time.now_ns() > 0", "1000", true},
		{"allow if rand.intn(`k`, 2) == 0", "1000", true},
		{"f(x) := x\nallow if { f(`k`) > `5` with f as uuid.rfc4122 }", "1000", true},
		{"allow if time.now_ns() > 0\ncache_seconds := 60", "60000", true},
	} {
		r := loadRules(t, c.rules)
		if got := asJSON(r.publish("a").CacheMs); got != c.cacheMs {
			t.Errorf("%s: cached for %s ms, want %s", c.rules, got, c.cacheMs)
		}
		if slices.Contains(r.declared.Hooks, sdk.Hook_TICK) {
			_, err := r.Tick(t.Context(), &sdk.TickRequest{})
			check(t, err)
		}
		if got := len(r.host.Rechecks()) == 1 && r.host.Rechecks()[0].ThisNodeOnly; got != c.rechecks {
			t.Errorf("%s: rechecks: %v", c.rules, got)
		}
	}
}

func TestTheInputFollowsEveryChangeOfAClient(t *testing.T) {
	r := loadRules(t, "deny := json.marshal(input)")
	q := request(sdk.Action_SUBSCRIBE, "/a/+")
	c, last := q.Client, r.ask(q).Reason
	for i, change := range []func(){
		func() { c.Username = "u" },
		func() { c.Ip = "::1" },
		func() { c.Listener = "l" },
		func() { c.Grant.Identity = "i" },
		func() { c.Grant.Type = sdk.ClientType_APPLICATION },
		func() { c.Grant.Claims = `{"n": 12345678901234567890}` },
		func() { c.Grant.Attributes = map[string]string{"k": "w"} },
		func() { c.Grant.Attributes["k"] = "v" },
		func() { c.Cert = &sdk.Certificate{} },
		func() { c.Cert.Cn = "c" },
		func() { c.Cert.Fingerprint = "f" },
		func() { c.Cert.Sans = []string{"s"} },
		func() { c.Cert.Issuers = []*sdk.Certificate{{}} },
		func() { c.Cert.Issuers[0].Cn = "ca" },
		func() { q.Qos, q.Retain = 2, true },
	} {
		change()
		got := r.ask(q).Reason
		if got == last {
			t.Errorf("change %d went unseen", i)
		}
		last = got
	}
	want := `{"action":"subscribe","client":{"attributes":{"k":"v"},` +
		`"cert":{"cn":"c","fingerprint":"f","issuers":[{"cn":"ca","fingerprint":"","sans":[]}],"sans":["s"]},` +
		`"claims":{"n":12345678901234567890},"id":"d1","identity":"i","ip":"::1","listener":"l","type":"APPLICATION","username":"u"},` +
		`"levels":["","a","+"],"qos":2,"retain":true,"topic":"/a/+"}`
	if last != want {
		t.Errorf("got  %s\nwant %s", last, want)
	}
	c.Grant.Claims = "[]"
	expect(t, r.ask(q), "not a JSON object")
}

func TestDecisionsRunSideBySide(t *testing.T) {
	r := load(t, ready(t, "roles"))
	var group sync.WaitGroup
	for _, name := range []string{"boiler", "alice", "boiler", "alice"} {
		group.Go(func() {
			for i := range 100 {
				q := request(sdk.Action_PUBLISH, fmt.Sprint("sensors/boiler/", i))
				q.Client.Grant.Identity = name
				expect(t, r.ask(q), map[string]string{"alice": "no allow rule holds"}[name])
			}
		})
	}
	group.Wait()
}

func BenchmarkDecision(b *testing.B) {
	client := &sdk.Client{Id: "boiler", Grant: &sdk.Grant{Identity: "boiler", Claims: `{"sub": "boiler", "site": "north", "tenant": "acme", "exp": 1900000000}`}}
	inRego := ready(b, "client-id")
	inRego["topics.rego"] = ready(b, "library")["topics.rego"] + "\nedited := true"
	for _, c := range []struct {
		name, topic string
		folder      files
	}{
		{"constant", "a", files{"p.rego": header + "allow := true"}},
		{"levels", "devices/boiler/1", files{"p.rego": header + "allow if { input.levels[0] == `devices`; input.levels[1] == input.client.id }"}},
		{"client-id", "devices/boiler/1", ready(b, "client-id")},
		{"client-id with the library in Rego", "devices/boiler/1", inRego},
		{"jwt-claim", "sites/north/boiler/1", ready(b, "jwt-claim")},
		{"roles", "sensors/boiler/1", ready(b, "roles")},
		{"tenants", "acme/boiler/1", ready(b, "tenants")},
	} {
		b.Run(c.name, func(b *testing.B) {
			r, q := load(b, c.folder), &sdk.AuthorizeRequest{Client: client, Action: sdk.Action_PUBLISH, Topic: c.topic}
			b.ReportAllocs()
			for b.Loop() {
				if response, _ := r.Authorize(b.Context(), q); response.Decision != sdk.Decision_ALLOW {
					b.Fatal(response.Reason)
				}
			}
		})
	}
}

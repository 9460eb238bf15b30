package opa

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestExplainSaysWhereEachRuleStopped(t *testing.T) {
	r := loadRules(t, `allow if {
	input.action == "subscribe"
	print("asked by", input.client.identity)
	topics.covers("a/#", input.topic)
}
deny contains "too old" if input.client.claims.version < 2`)
	for question, want := range map[string]string{
		`{"action": "publish", "topic": "a"}`:                                               `no allow rule holds, deny:8 stopped at 8, allow:3 stopped at 4 []`,
		`{"action": "subscribe", "topic": "b", "client": {"username": "u"}}`:                `no allow rule holds, deny:8 stopped at 8, allow:3 stopped at 6 [p.rego:5: asked by u]`,
		`{"action": "subscribe", "topic": "$share/g/a/+", "client": {"cert": {"cn": "c"}}}`: `, deny:8 stopped at 8, allow:3 held [p.rego:5: asked by c]`,
		`{"action": "subscribe", "topic": "a", "client": {"claims": {"version": 1}}}`:       `too old, deny:8 held []`,
	} {
		var x explanation
		problem := r.command("explain", question, &x)
		got := problem + x.Reason
		for _, rule := range x.Rules {
			if got += fmt.Sprintf(", %s:%d ", rule.Rule, rule.Line); rule.Held {
				got += "held"
			} else {
				got += fmt.Sprint("stopped at ", rule.Stopped.Line)
			}
		}
		if got += fmt.Sprint(" ", x.Printed); got != want || x.Allowed != (x.Reason == "") {
			t.Errorf("%s:\ngot  %s\nwant %s", question, got, want)
		}
	}
	for question, want := range map[string]string{
		`{"action": "read", "topic": "a"}`:                             "publish or subscribe",
		`{"action": "publish", "topic": "a/+"}`:                        "has a wildcard",
		`{"action": "subscribe", "topic": "#/a"}`:                      "not a topic or a filter",
		`{"action": "publish", "topic": "a", "qos": 3}`:                "QoS",
		`{"action": "publish", "topic": "a", "client": {"name": "x"}}`: `unknown field "name"`,
		`{"action": "publish", "topic": "a", "client": {"type": "x"}}`: "DEVICE or APPLICATION",
	} {
		if got := r.command("explain", question, new(explanation)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", question, got, want)
		}
	}
}

func TestPoliciesListsWhatIsLoaded(t *testing.T) {
	var list listing
	load(t, files{"p.rego": "package p", "p_test.rego": "", "a/d.yaml": "1", "notes.txt": ""}).command("policies", "{}", &list)
	if got := asJSON(list); got != `{"policies":[{"file":"p.rego","source":"package p"}],"data_files":["a/d.yaml"]}` {
		t.Error(got)
	}
}

func TestTestsFailAsInOPA(t *testing.T) {
	r := load(t, files{"p_test.rego": `package p
test_good if true
test_bad if {
	1 == 1
	1 == 2
}
test_twice if true
test_twice if false
test_value := 1
test_error if not to_number("x") == 1
test_table[name] if some name in ["a", "b"]
test_cases[c.name] if { some c in [{"name": "a"}, {"name": "b"}]; c.name == "a" }
todo_test_later if false
helper if false`})
	var results []testResult
	got := []string{r.command("test", "{}", &results)}
	for _, result := range results {
		got = append(got, fmt.Sprintf("%s %s %.32s", result.Name, result.Outcome, result.Problem))
	}
	want := []string{
		"", "p.test_good pass ", "p.test_bad fail line 5 does not hold: 1 == 2",
		"p.test_twice pass ", `p["test_twice#2"] fail line 8 does not hold: test_twice`,
		"p.test_value fail its value is 1", "p.test_error fail the policy failed: p_test.rego:1",
		"p.test_table pass ", `p.test_cases fail the case ["b"] does not hold`, "p.todo_test_later skip ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if r.command("test", `{"run": "good$"}`, &results); len(results) != 1 {
		t.Errorf("selected %+v", results)
	}
}

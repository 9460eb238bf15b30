package opa

import (
	"strings"
	"testing"
)

func TestARuleThatCanNeverHoldIsReported(t *testing.T) {
	for rules, want := range map[string]string{
		"deny if input.client.user_name == `eve`":                "p.rego:3: there is no input.client.user_name; input.client has id, username,",
		"import input.client\ndeny if client.cert.subject != ``": "p.rego:4: there is no input.client.cert.subject",
		"deny if topics.overlaps(`a/#`, input.filter)":           "p.rego:3: there is no input.filter",
		"deny if input.action == `pub`":                          "p.rego:3: input.action is never",
		"deny if `device` == input.client.type":                  "p.rego:3: input.client.type is never",
	} {
		if log := loadRules(t, rules+"\nallow := true").host.Log(); !strings.Contains(log, want) {
			t.Errorf("%s: the log lacks %q:\n%s", rules, want, log)
		}
	}
	stray := load(t, files{"p.rego": header + "allow := true", "q.rego": "package weir.auth\ndeny := true"})
	if log := stray.host.Log(); !strings.Contains(log, "q.rego:1: nothing reads the rule deny in `package weir.auth`") {
		t.Errorf("a misspelt package gives:\n%s", log)
	}
}

func TestSoundPoliciesRaiseNoDoubt(t *testing.T) {
	folders := []files{{
		"p.rego": header + "allow if { data.site.allow; input.client.claims.any; input.client.attributes.any; input.client.type == `DEVICE` }",
		"q.rego": "package site\nallow if { some key; input[key] }",
	}}
	for _, name := range []string{"certificate", "client-id", "jwt-claim", "mosquitto", "roles", "tenants", "username"} {
		folders = append(folders, ready(t, name))
	}
	for _, folder := range folders {
		if doubts := load(t, folder).program.doubts(); doubts != nil {
			t.Error(doubts)
		}
	}
}

func TestCommonMistakesNameTheirFix(t *testing.T) {
	for rules, want := range map[string]string{
		"allow if topics.covers(`#`, input.topic)": "p.rego:2: undefined function topics.covers; the file needs `import data.weir.topics`",
		"deny if input.retain":                     "`deny if` and `deny contains` do not mix",
	} {
		_, err := tryLoad(t, "{}", files{"p.rego": "package weir.authz\n" + rules, "q.rego": header + "deny contains `no` if input.qos == 2"})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", rules, err)
		}
	}
}

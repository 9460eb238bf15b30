package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/policy"
	"github.com/weirmq/weir/internal/testrig/certs"
)

// expectPolicy runs `weir policy` and requires its output, followed by any error,
// to hold each part of want between ellipses.
func expectPolicy(t *testing.T, line, want string) {
	t.Helper()
	var out strings.Builder
	command := newPolicyCommand()
	command.SilenceUsage = true
	command.SetArgs(strings.Fields(line))
	command.SetOut(&out)
	command.SetErr(&out)
	err := command.ExecuteContext(t.Context())
	if (err != nil) != strings.Contains(want, "Error: ") {
		t.Errorf("%s: the error is %v", line, err)
	}
	for part := range strings.SplitSeq(want, "…") {
		if !strings.Contains(out.String(), part) {
			t.Errorf("%s: want %q in:\n%s", line, part, &out)
		}
	}
}

func writePolicyFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestPolicyInitAndTest(t *testing.T) {
	t.Chdir(t.TempDir())
	expectPolicy(t, "test", "Error: there is no folder policies")
	expectPolicy(t, "init", "Error: name a ready policy: client-id")
	expectPolicy(t, "init ../library", "Error: there is no ready policy")
	for _, name := range policy.ReadyNames {
		expectPolicy(t, "init --help", "\n  "+name+" ")
		expectPolicy(t, "init "+name, "wrote policies")
	}
	expectPolicy(t, "test -v", "pass  roles_test.rego:… 0 failed")
	expectPolicy(t, "test --run absent", "Error: no test's name matches")
	expectPolicy(t, "test policies/roles.rego", "Error: policies/roles.rego is a file")

	writePolicyFile(t, "policies/client_id.rego", "package weir.authz\nallow if { print(input.topic) }")
	expectPolicy(t, "test --run client_id", "fail  client_id_test.rego:12…client_id.rego:2: devices/d2/state…line 13 does not hold…Error: 2 of 3 tests failed")
	expectPolicy(t, "init client-id", "Error: …client_id.rego exists")
	expectPolicy(t, "init client-id --force", "wrote")
	expectPolicy(t, "test --run client_id", "3 passed, 0 failed")

	writePolicyFile(t, "policies/typo.rego", "package weir.authz\nallow if input.client.user == `eve`")
	expectPolicy(t, "test --run client_id", "weir: warning: typo.rego:2: there is no input.client.user;…0 failed")

	writePolicyFile(t, "policies/.hidden.rego", "not Rego")
	writePolicyFile(t, "policies/broken_test.rego", "package p\ntest_x if y")
	expectPolicy(t, "test", "Error: broken_test.rego:2: var y is unsafe")
	expectPolicy(t, "eval --client-id d1 --publish devices/d1", "allowed")
}

func TestPolicyEval(t *testing.T) {
	leaf := certs.NewCA(t, "Root").Intermediate("Device CA").Leaf("d1")
	t.Chdir(t.TempDir())
	writePolicyFile(t, "d1.pem", string(leaf.PEM()))
	writePolicyFile(t, "input.json", "\ufeff"+`{"action": "publish", "topic": "devices/d2", "qos": 1, "client": {"id": "d1"}}`)
	for _, name := range []string{"client-id", "certificate", "tenants"} {
		expectPolicy(t, "init "+name, "wrote")
	}
	for line, want := range map[string]string{
		"--client-id d1 --publish devices/d1/a --fail":     "allowed\n…client_id.rego:6…holds",
		"--client-id d1 --subscribe devices/#":             "denied: no allow rule holds\n…stops at line 6: allow if topics.covers(",
		"--input input.json --fail":                        `"qos":1…Error: the request is denied`,
		"--input input.json --client-id d2 --retain":       `allowed…"retain":true`,
		"--cert d1.pem --publish devices/d1 --json":        `"allowed":true…"identity":"d1"…"127.0.0.1"`,
		"--attribute tenant=a=b,c --subscribe acme/#":      `denied: the topic is outside…"tenant":"a=b,c"`,
		`--claims {"tenant":"acme"} --subscribe acme/#`:    "allowed…tenants/acme/rules.rego:8",
		"--type application --ip ::1 --qos 2 --publish a/": `"ip":"::1"…"APPLICATION"…"qos":2`,
		"":                                  "Error: give either",
		"--publish a --subscribe a":         "Error: give either",
		"--publish a --claims []":           "Error: --claims: not a JSON object",
		"--publish a --attribute tenant":    "Error: --attribute: …NAME=VALUE",
		"--publish a --cert input.json":     "Error: --cert: input.json has no PEM certificate",
		"--publish a --input policies/none": "Error: open policies/none",
	} {
		expectPolicy(t, "eval "+line, want)
	}
}

func TestPolicyImport(t *testing.T) {
	t.Chdir(t.TempDir())
	for content, want := range map[string]string{
		"alice:$7$secret":           "Error: acl:1: a line must start with",
		"\nuser":                    `Error: acl:2: nothing follows "user"`,
		"topic living room":         `Error: acl:1: "living" is not read, write`,
		"topic deny\ta":             "Error: acl:1: a tab follows",
		"topic read a # note":       "Error: acl:1: …a comment takes a line",
		"pattern #/a\npattern a+/b": "Error: acl:1: …acl:2: ",
		"# empty":                   "warning: the file grants nothing",
		"user a\ntopic x/%u":        "warning: a topic line has %c or %u",

		"pattern a/#\npattern deny a/b/#\ntopic a/b/c": "warning: where a topic line",
	} {
		writePolicyFile(t, "acl", content)
		expectPolicy(t, "import acl --force", want)
	}

	const clean = "user a b\ntopic read x/#\ntopic deny x/y z\n"
	var first []byte
	for _, content := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", " \r\n\r\n  # note\r\n\t")} {
		writePolicyFile(t, "acl", content)
		expectPolicy(t, "import acl --force", "wrote")
		data, err := os.ReadFile(filepath.Join("policies", "mosquitto.json"))
		if first == nil {
			first = data
		}
		if err != nil || string(data) != string(first) {
			t.Errorf("%q gives %s, %v", content, data, err)
		}
	}
	writePolicyFile(t, "input.json", `{"client": {"username": "a b"}}`)
	expectPolicy(t, "eval --input input.json --subscribe #", "allowed\n"+`It receives only ["x/#"], less ["x/y z"].`)
}

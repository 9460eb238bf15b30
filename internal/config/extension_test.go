package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weirmq/weir/sdk"
)

func TestBundledExtensionGetsTheFilesAndHostsThatItsConfigNames(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"users", "a.pem", "extra", "mine.wasm"} {
		if err := os.WriteFile(in(name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const settings = `{file: users, tls: {key_files: [./a.pem]}, profile: x, jwks_url: "https://id.test:8443/keys", name: "https://other.test"}`
	o := must(t)(loadAs(t, in("weir.yaml"), `
acl: {policies: .}
extensions:
  gate: {use: guard, files: [extra], config: `+settings+`}
  mine: {wasm: mine.wasm, config: `+settings+`}
integrations:
  out: {use: hook, events: [Connected, refused], topics: ["a/#"], paused: true}
`, Sources{})).Options()

	gate, mine, out := o.Extensions["gate"], o.Extensions["mine"], o.Extensions["out"]
	equal(t, gate.Files, map[string]string{"users": in("users"), "./a.pem": in("a.pem"), "extra": in("extra")})
	equal(t, gate.HTTP.Allow, []string{"https://id.test:8443"})
	equal(t, len(mine.Files)+len(mine.HTTP.Allow), 0)
	equal(t, mine.Program, in("mine.wasm"))
	equal(t, o.Extensions["acl"].Files, map[string]string{"policies": dir})
	equal(t, out.Events, []sdk.EventKind{sdk.EventKind_CONNECTED, sdk.EventKind_REFUSED})
	equal(t, out.Paused, true)
}

func TestRevisionChangesWithTheEntryAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	revision := func(text string) string {
		return must(t)(loadAs(t, "weir.yaml", text, Sources{})).Options().Extensions["a"].Revision
	}
	first := revision("extensions: {a: {use: guard, env: {K: one}, config: {x: [1], y: {z: 2}}}}")
	equal(t, revision("log: {level: warn}\nextensions: {b: {use: guard}, a: {config: {y: {z: 2}, x: [1]}, env: {K: one}, use: guard}}"), first)
	for _, changed := range []string{"env: {K: two}, config: {x: [1], y: {z: 2}}", "env: {K: one}, config: {x: [1], y: {z: 3}}"} {
		if revision("extensions: {a: {use: guard, "+changed+"}}") == first {
			t.Errorf("%s has the same revision", changed)
		}
	}
}

func TestMistakesInExtensions(t *testing.T) {
	for text, want := range map[string]string{
		"acl:":                                                          `1: acl.policies: is missing`,
		"acl: {policies: weir.yaml}":                                    `1: acl.policies: …weir.yaml is a file; name the folder`,
		"acl: {policies: absent}":                                       `1: acl.policies: …absent…correct the path`,
		"extensions: {a: }":                                             `1: extensions.a.use: is missing…guard, opa…wasm or command`,
		"extensions: {a: {use: jwt}}":                                   `1: extensions.a.use: "jwt"…choose from: guard`,
		"extensions: {a: {use: hook}}":                                  `1: extensions.a.use: "hook" belongs under integrations`,
		"extensions: {a: {use: guard, wasm: a}}":                        `1: extensions.a: takes only one`,
		"extensions: {a: {wasm: absent.wasm}}":                          `1: extensions.a.wasm: …absent.wasm`,
		"extensions: {a: {use: guard, memory: 1MiB}}":                   `1: extensions.a.memory: goes only with wasm`,
		"integrations: {a: {use: hook, http: {timeout: 1s}}}":           `1: integrations.a.http: has no effect…config.tls`,
		"extensions: {a: {use: guard, runtime: wasm}}":                  `1: extensions.a.runtime: …process, builtin`,
		"extensions: {a: {command: [weir-absent]}}":                     `1: extensions.a.command: …./weir-absent`,
		"extensions: {a: {command: [./absent]}}":                        `1: extensions.a.command: cannot be run`,
		"extensions: {a: {use: guard, config: {file: no}}}":             `1: extensions.a.config.file: …relative path`,
		"integrations: {a.b: {use: hook, topics: [a/#/b]}}":             `1: integrations.a.b.topics: "a/#/b"`,
		"integrations: {a: {use: hook, events: [left]}}":                `1: integrations.a.events[0]: "left"…connected`,
		"extensions: {a: {use: guard}}\nintegrations: {a: {use: hook}}": `2: integrations.a: has the same name as extensions.a`,
	} {
		t.Run(text, func(t *testing.T) {
			_, err := load(t, text)
			expectLines(t, err, "weir.yaml:"+want)
		})
	}
}

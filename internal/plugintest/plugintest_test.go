package plugintest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/internal/testrig/probe"
	"github.com/weirmq/weir/sdk"
)

var theProbe = Subject{New: func() sdk.Extension { return &probe.Probe{} }}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func play(t *testing.T, text string, o Options) (report string, played, failed int) {
	t.Helper()
	write(t, "t.yaml", text)
	f, err := Read("t.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	played, failed = f.Play(t.Context(), theProbe, o, &out)
	return out.String(), played, failed
}

// holds takes … in want for any text.
func holds(t *testing.T, got, want string) {
	t.Helper()
	if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(want), "…", "(?s:.*)")).MatchString(got) {
		t.Errorf("got\n%s\nwant in it\n%s", got, want)
	}
}

func TestEveryFormPassesHoweverTheFileIsSaved(t *testing.T) {
	sample, err := os.ReadFile("testdata/probe.yaml")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	windows := strings.ReplaceAll(string(sample), "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, text := range map[string]string{"clean": string(sample), "Notepad": "\ufeff" + windows, "PowerShell": utf16} {
		if report, played, failed := play(t, text, Options{}); played != 13 || failed != 0 {
			t.Errorf("%s: %d of %d failed:\n%s", name, failed, played, report)
		}
	}
	if report, played, _ := play(t, string(sample), Options{Only: "challenge", Verbose: true}); played != 1 {
		t.Errorf("played %d tests", played)
	} else {
		holds(t, report, `ok    a challenge…authenticate answered: {decision: CHALLENGE, auth_data: "6*7?", state: "42"}…log: level=INFO msg="probe started"`)
	}
}

func TestEveryExpectationCanFail(t *testing.T) {
	t.Chdir(t.TempDir())
	const allowed, services, fetch = "authenticate: {password: secret}, ", `command: {name: services, input: '"w"'}, `, `command: {name: fetch, input: '"https://a.test"'}, `
	for test, want := range map[string]string{
		allowed + "expect: {decision: DENY}":                              "expect.decision: got ALLOW, want DENY",
		allowed + "expect: {grant: null}":                                 "expect.grant: got {attributes: {site:…want none",
		allowed + "expect: {grant: {publish: {allow: [a]}}}":              "expect.grant.publish: got none, want {allow: [a]}",
		allowed + "expect: {grant: {attributes: {site: south}}}":          `expect.grant.attributes.site: got "north", want "south"`,
		allowed + `expect: {grant: {attributes: {floor: ""}}}`:            "expect.grant.attributes.floor: got none",
		allowed + "expect: {reason: !contains no}":                        `expect.reason: got "", want text that contains "no"`,
		allowed + "expect: {reason: !matches .+}":                         "want text that matches .+",
		allowed + "expect_error: failed":                                  "got an answer, want an error",
		allowed + "expect_log: [probe started]":                           `expect_log: got "", want text that contains "probe started"`,
		"authenticate: {client: {username: error}}, expect: {}":           "authenticate failed: the probe failed",
		"authenticate: {client: {username: wait}}, expect: {}":            "no answer within 5s",
		"authenticate: {client: {username: error}}, expect_error: x":      `expect_error: got "the probe failed, as asked"`,
		"authorize: {topic: a}, expect: {cache_ms: 0}":                    "expect.cache_ms: got none, want 0",
		"intercept: {messages: [{}]}, expect: {results: []}":              "want a list of 0, not 1",
		"deliver: {}, expect_error: DELIVER":                              "does not declare the DELIVER hook",
		"command: {name: other}, expect_error: other":                     `does not declare a command "other"`,
		"run: {}, expect_published: [{}, {}]":                             "want a list of 2, not 1",
		services + "expect: {output: [w]}":                                `got '["w","kept=w"]', want JSON with ["w"]`,
		services + "expect_store: {kept: v}":                              `expect_store.kept: got "w", want "v"`,
		services + "expect_rechecks: [{identities: [v]}]":                 `expect_rechecks[0].identities[0]: got "w"`,
		"command: {name: services}, expect: {}":                           "expect.problem: got…want none",
		fetch + "expect: {problem: !contains answer}":                     `no entry under http answers the request {method: "POST", url: "https://a.test"`,
		fetch + "http: [{response: {}}], expect: {output: {status: 201}}": `want JSON with {"status":201}`,
		"config: {on_init: panic}, tick: {}, expect: {}":                  "Init failed: panic",
		"config: {on_close: error}, " + allowed + "expect: {}":            "Close failed: the probe failed",
	} {
		bubble.Test(t, func(t *testing.T) {
			report, _, failed := play(t, "config: {hooks: [AUTHENTICATE, AUTHORIZE, INTERCEPT, RUN, COMMAND]}\ntests:\n- {"+test+"}", Options{})
			if holds(t, report, "FAIL  line 3\n      t.yaml:3: …"+want); failed != 1 {
				t.Errorf("%s: %d failed", test, failed)
			}
		})
	}
}

func TestMistakesNameTheLineAndTheFix(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"test: []":                                          `1: unknown key "test"; did you mean "tests"?`,
		"tests:\n\t- a":                                     "2: not valid YAML…tab",
		"tests: {name: a}":                                  "1: tests: must be a list",
		"timeout: 5":                                        "1: timeout: must be a duration",
		"config: [a]":                                       "1: config: must hold keys",
		"files: [absent]":                                   "1: files: …absent…relative path",
		"http: [{request: {url: a}}]":                       "1: http: takes either a response or an error",
		"tests:\n- name: a":                                 "2: test: must make one call",
		"tests:\n- steps: []":                               "2: test: expects nothing",
		"tests:\n- tick:":                                   "2: test: expects nothing",
		"tests:\n- tick:\n  expect:":                        "3: expect: is empty",
		"tests:\n- tick:\n  tick:":                          "3: test.tick: is already set",
		"tests:\n- tick: {a: 1}":                            `2: tick: takes no keys; remove "a"`,
		"tests:\n- tick:\n  steps: [tick: {}]":              "2: tick: cannot stand beside steps",
		"tests:\n- steps: [tick: {}, init: {}]":             "2: init: can only be the first step",
		"tests:\n- authenticate:\n    pasword: a":           `3: authenticate: unknown key "pasword"; did you mean "password"?`,
		"tests:\n- authenticate: {password: !x a}":          "2: authenticate.password: the tag !x…in quotes",
		"tests:\n- authenticate: {state: !!binary a*}":      "2: authenticate.state: is not base64",
		"tests:\n- authorize: {qos: -1}":                    "2: authorize.qos: must be a whole number",
		"tests:\n- authorize: {retain: 1}":                  "2: authorize.retain: must be true or false",
		"tests:\n- authorize: {action: read}":               "2: authorize.action: must be one of PUBLISH, SUBSCRIBE",
		"tests:\n- command: {input: word}":                  "2: command.input: is not JSON",
		"tests:\n- tick:\n  expect_log: !matches (":         "3: expect_log: error parsing regexp",
		"tests:\n- {tick: {}, expect: {}, expect_error: a}": "2: expect_error: cannot stand beside expect",
	} {
		write(t, "t.yaml", text)
		if _, err := Read("t.yaml"); err == nil {
			t.Errorf("%q is accepted", text)
		} else {
			holds(t, err.Error(), "t.yaml:"+want)
		}
	}
}

func TestFilesComeFromBesideTheTests(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"users.txt", "keys/a.pem", "keys/old/b.pem", "keys/.hidden", "keys/.git/c"} {
		write(t, filepath.Join("sub", name), name)
	}
	write(t, "sub/t.yaml", "files: [users.txt, keys/]\ntests: [{init: {}, expect: {}}]")
	f, err := Read("sub/t.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	f.Play(t.Context(), theProbe, Options{Verbose: true}, &out)
	for _, name := range []string{"users.txt", "keys/a.pem", "keys/old/b.pem"} {
		holds(t, out.String(), "name="+name+" sha256="+probe.Digest([]byte(name)))
	}
	if count := strings.Count(out.String(), "got a file"); count != 3 {
		t.Errorf("it got %d files", count)
	}
}

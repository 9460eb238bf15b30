package opa

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestMistakesNameTheirPlace(t *testing.T) {
	for want, folder := range map[string]files{
		"sub/p.rego:4: unexpected":                          {"sub/p.rego": header + "allow if {\n1 = = 2\n}"},
		"p.rego:3: var x is unsafe":                         {"p.rego": header + "allow if x > 1"},
		"p.rego:3: undefined function data.weir.topics.fit": {"p.rego": header + "allow if topics.fit(1)"},
		"p.rego:3: topics.covers: arity mismatch":           {"p.rego": header + "allow if topics.covers(1)"},
		"p.rego is in the syntax of Rego v0":                {"p.rego": header + "allow { true }"},
		"p.rego:3: http.send uses the network":              {"p.rego": header + "allow if http.send({})"},
		"p.rego:3: net.lookup_ip_addr uses the network":     {"p.rego": header + "allow if net.lookup_ip_addr(``)"},
		"p.rego:3: opa.runtime reads the environment":       {"p.rego": header + "allow if opa.runtime().env"},
		"p.rego:3: json.match_schema follows $ref":          {"p.rego": header + "allow if json.match_schema({}, {})"},
		"p.rego:3: json.verify_schema follows $ref":         {"p.rego": header + "allow if json.verify_schema({})"},
		"p.rego:4: var http is unsafe":                      {"p.rego": header + "f(x) := x\nallow if { f({}) with f as http.send }"},
		"p.rego:3: conflicting rule":                        {"p.rego": header + "allow := false", "d.json": `{"weir": {"authz": {"allow": true}}}`},
		"deny must be a rule without arguments":             {"p.rego": header + "deny(x) := x"},
		"p.rego: line 3 is not UTF-8":                       {"p.rego": header + "# caf\xe9"},
		"d.json:3: not JSON":                                {"d.json": "{ /*\n*/ \"a\": 1,\n}"},
		"d.json:2: not JSON":                                {"d.json": "{}\n{}"},
		"d.yaml: yaml: line 2":                              {"d.yaml": "a: 1\n b: [\n"},
		"d.yaml:3: a data file holds one":                   {"d.yaml": "a: 1\n---\nb: 2"},
		"d.yaml: a data file at the top":                    {"d.yaml": "- a"},
		"b.json: another file also sets data.a.x":           {"a/d.yaml": "x: 1", "b.json": `{"a": {"x": 2}}`},
		"tenants/a/p.rego:1: a file in tenants/a/":          {"tenants/a/p.rego": header + "allow := true"},
		"write `package tenants[\"a-b\"]`":                  {"tenants/a-b/p.rego": "package tenants.other\nallow := true"},
	} {
		if _, err := tryLoad(t, "{}", folder); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDataLoadsAtItsFolder(t *testing.T) {
	r := load(t, files{
		"p.rego":       header + "deny := json.marshal([data.top, data.a, data.list])",
		"any.json":     `{"top": 12345678901234567890, "a": {"b": {"x": 1}}}`,
		"a/b/some.yml": "---\nz: 2\n---\n",
		"list/l.yaml":  "[p, q]",
		"empty.yaml":   "# nothing yet", "empty.json": "\n", "empty.rego": "# nothing yet\n",
		"p_test.rego": "not Rego", "README.md": "\xff", "p.rego~": "not Rego",
	})
	expect(t, r.publish("a"), `[12345678901234567890,{"b":{"x":1,"z":2}},["p","q"]]`)
}

func TestAnEmptyFolderDeniesAndSaysSo(t *testing.T) {
	for want, folder := range map[string]files{
		"has no .rego policy":  {"README.md": ""},
		"no policy has a rule": {"p.rego": "package authz\nallow := true"},
	} {
		r := load(t, folder)
		expect(t, r.publish("a"), "no policy")
		if log := r.host.Log(); !strings.Contains(log, want) {
			t.Errorf("the log lacks %q: %s", want, log)
		}
	}
}

func TestFilesReadAlikeHoweverTheyAreSaved(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, save := range map[string]func(string) string{
		"CRLF":        crlf,
		"BOM":         func(text string) string { return "\ufeff" + text },
		"blank lines": func(text string) string { return "\n\n" + text + "\n\n" },
		"UTF-16": func(text string) string {
			saved, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+crlf(text))))
			return string(saved)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := load(t, files{
				"p.rego": save("# A comment.\n" + header + "allow if [input.topic, data.a, data.b] == [`é\nx`, `é\"//#`, `é`]\n"),
				"a.json": save("// One.\n{ /* Two,\n\"three\". */\n\"a\": \"é\\\"//#\" # Four.\n}\n"),
				"b.yaml": save("# A comment.\nb: é\n"),
			})
			expect(t, r.publish("é\nx"), "")
		})
	}
}

func TestTheLibraryMayBeCopied(t *testing.T) {
	source := ready(t, "library")["topics.rego"]
	policy := header + "allow if topics.covers(`a/#`, input.topic)"
	r := load(t, files{"p.rego": policy, "topics.rego": source, "lib/again.rego": strings.ReplaceAll(source, "\n", "\r\n")})
	expect(t, r.publish("a"), "")
	expect(t, r.publish("b"), "no allow rule holds")
	expect(t, load(t, files{"p.rego": policy, "topics.rego": source + "\ncovers(_, `b`) := true"}).publish("b"), "")
}

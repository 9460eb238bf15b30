package opa

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/format"

	"github.com/weirmq/weir/policies"
	"github.com/weirmq/weir/sdk"
)

// plainMatch is MQTT's definition, for a valid filter.
func plainMatch(filter, topic string) bool {
	wanted, given := strings.Split(filter, "/"), strings.Split(topic, "/")
	if topic[0] == '$' && (wanted[0] == "+" || wanted[0] == "#") {
		return false
	}
	for i, level := range wanted {
		if level == "#" {
			return true
		}
		if i == len(given) || level != "+" && level != given[i] {
			return false
		}
	}
	return len(wanted) == len(given)
}

// allPaths joins up to depth of the levels in every way.
func allPaths(depth int, levels ...string) []string {
	paths := slices.Clone(levels)
	if depth > 1 {
		for _, rest := range allPaths(depth-1, levels...) {
			for _, level := range levels {
				paths = append(paths, level+"/"+rest)
			}
		}
	}
	return paths
}

// libraryCall evaluates an expression with the library in Rego and in Go, and
// requires one answer.
func libraryCall(t *testing.T, expression string) func(arguments ...any) string {
	r := loadRules(t, "allow := "+expression)
	inRego, err := r.traceable()
	check(t, err)
	return func(arguments ...any) string {
		var answers []string
		for _, p := range []*program{inRego, r.program} {
			run := p.evaluate(t.Context(), ast.NewTerm(ast.MustInterfaceToValue(arguments)), time.Hour)
			answer := "undefined"
			if value := run.value(p.allow); value != nil {
				answer = value.String()
			}
			check(t, run.err)
			answers = append(answers, answer)
		}
		if answers[0] != answers[1] {
			t.Fatalf("%s of %q: %s in Rego, %s in Go", expression, arguments, answers[0], answers[1])
		}
		return answers[0]
	}
}

func TestFiltersCompareAsTheTopicsThatTheyMatch(t *testing.T) {
	// One level deeper than any filter, and with a level that none names.
	topics := slices.DeleteFunc(allPaths(4, "a", "", "$s", "other"), func(topic string) bool { return topic == "" })
	filters := slices.DeleteFunc(allPaths(3, "a", "", "$s", "+", "#"), func(f string) bool { return f == "" || strings.Contains(f, "#/") })
	matched := map[string][]bool{}
	for _, filter := range filters {
		for _, topic := range topics {
			matched[filter] = append(matched[filter], plainMatch(filter, topic))
		}
	}
	calls := map[string]func(...any) string{}
	for _, name := range []string{"matches", "covers", "overlaps"} {
		calls[name] = libraryCall(t, "topics."+name+"(input[0], input[1])")
	}
	random := rand.New(rand.NewPCG(5, 5))
	for _, a := range filters {
		for _, b := range filters {
			want := map[string]bool{"matches": !strings.ContainsAny(b, "+#") && plainMatch(a, b), "covers": true, "overlaps": false}
			for i, inB := range matched[b] {
				want["covers"] = want["covers"] && (!inB || matched[a][i])
				want["overlaps"] = want["overlaps"] || inB && matched[a][i]
			}
			if got := map[string]bool{"matches": matches(a, b), "covers": covers(a, b), "overlaps": overlaps(a, b)}; !maps.Equal(got, want) {
				t.Fatalf("%q and %q: got %v, want %v", a, b, got, want)
			}
			// Rego is slow, so it gets the shortest pairs and a sample of the rest.
			if len(a)+len(b) > 3 && random.IntN(40) > 0 {
				continue
			}
			for name, call := range calls {
				if got := call(a, b); (got == "true") != want[name] {
					t.Fatalf("%s(%q, %q) is %s", name, a, b, got)
				}
			}
		}
	}
	for _, invalid := range []any{"", "a#", "#/a", "a/+b", "++", "a/#\n", 1, nil, []any{"a"}} {
		for name, call := range calls {
			if call(invalid, "a") != "undefined" || call("#", invalid) != "undefined" || call(invalid, invalid) != "undefined" {
				t.Errorf("%s takes %q", name, invalid)
			}
		}
	}
}

func TestOnlyPlainNamesAreFilledIn(t *testing.T) {
	level, fill := libraryCall(t, "topics.level(input[0])"), libraryCall(t, "topics.fill(input[0], input[1])")
	random := rand.New(rand.NewPCG(5, 5))
	text := func(parts ...string) (joined string) {
		for range random.IntN(5) {
			joined += parts[random.IntN(len(parts))]
		}
		return joined
	}
	for range 200 {
		name := text("a", "é", " ", "\n", "{b}", "$", "+", "#", "/", "\x00")
		wantLevel, wantFilled := "undefined", "undefined"
		if sdk.ValidLevel(name) {
			wantLevel, wantFilled = ast.String(name).String(), ast.String(name+"/7/#").String()
		}
		values := map[string]any{"a": name, "b": 7}
		if got, filled := level(name), fill("{a}/{b}/#", values); got != wantLevel || filled != wantFilled {
			t.Fatalf("%q: got %s and %s", name, got, filled)
		}
		fill(text("{a}", "{b}", "{c}", "{", "}", "a", "/"), values)
	}
	for _, odd := range []any{1.5, -3, 1e30, true, nil, []any{"a"}, map[string]any{}} {
		level(odd)
		fill(odd, odd)
		fill("a", odd)
	}
}

func TestReadyPoliciesPassTheirTestsAndOPAsChecks(t *testing.T) {
	entries, err := policies.Files.ReadDir(".")
	check(t, err)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			folder := ready(t, entry.Name())
			r := load(t, folder)
			var results []testResult
			if problem := r.command("test", "{}", &results); problem != "" || len(results) == 0 {
				t.Fatalf("no test ran: %s", problem)
			}
			for _, result := range results {
				if result.Outcome != "pass" {
					t.Errorf("%+v", result)
				}
			}
			modules, err := r.folder.parse(forTesting)
			check(t, err)
			for name := range modules {
				if formatted, err := format.Source(name, []byte(folder[name])); string(formatted) != folder[name] {
					t.Errorf("`opa fmt` would make %s (%v):\n%s", name, err, formatted)
				}
			}
			addLibrary(modules)
			strict := ast.NewCompiler().WithStrict(true)
			if strict.Compile(modules); strict.Failed() {
				t.Error(strict.Errors)
			}
		})
	}
}

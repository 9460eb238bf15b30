package config

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"1.5 GiB", "1e6", "10_000", "1d 2h30m", "250ms", "2001:db8::1/32", "[::1]:1883"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, isSize := fuzzing.RoundTrip(t, text, parseSize, Size.String)
		span, isSpan := fuzzing.RoundTrip(t, text, parseDuration, Duration.String)
		count, isCount := fuzzing.RoundTrip(t, text, parseCount, strconv.Itoa)
		if isSize && size <= 0 || isSpan && span <= 0 || isCount && count <= 0 || (isSize || isSpan || isCount) && text[0] == '-' {
			t.Errorf("it passes as %v, %v or %v", size, span, count)
		}
		fuzzing.RoundTrip(t, text, parseNetwork, func(n Network) string { return string(n) })
		if address, err := parseAddress(text); err == nil && !strings.Contains(string(address), ":") {
			t.Error("it passes as an address")
		}
	})
}

func TestValuesAtTheEdge(t *testing.T) {
	parses(t, parseDuration, map[string]Duration{"+1d1h": Duration(25 * time.Hour)}, "-1d25h", "-0d1h", "0.0000000000000000001d")
	// Clients' addresses are never in this form, so it would match none.
	parses(t, parseNetwork, map[string]Network{"::ffff:10.0.0.7": "10.0.0.7/32", "::ffff:10.0.0.0/104": "10.0.0.0/8"})
}

func FuzzExpand(f *testing.F) {
	f.Add("$SYS ${A} $${A} ${B:-x}", "${A}")
	f.Fuzz(func(t *testing.T, text, value string) {
		const mark = "\x00mark\x00"
		expand := func(text, value string) (string, error) {
			return (&reader{loader: newLoader([]string{"A=" + value}), inFile: true}).expand(text)
		}
		if literal, err := expand(strings.ReplaceAll(text, "${", "$${"), value); literal != text || err != nil {
			t.Errorf("escaped, it gives %q, %v", literal, err)
		}
		// Nothing in a variable is syntax.
		marked, markedErr := expand(text, mark)
		got, err := expand(text, value)
		if value != "" && !strings.Contains(text, "\x00") && (got != strings.ReplaceAll(marked, mark, value) || (err == nil) != (markedErr == nil)) {
			t.Errorf("it gives %q, %v", got, err)
		}
	})
}

func FuzzEnvironment(f *testing.F) {
	f.Add("LISTENERS__MQTT__ADDRESS", ":1883")
	f.Add("EXTENSIONS__A__CONFIG", `{"b": [1]}`)
	f.Add("CLIENTS__APPLICATIONS", "a,b")
	f.Fuzz(func(t *testing.T, name, value string) {
		l := newLoader([]string{envPrefix + name + "=" + value})
		l.readEnvironment()
		for _, err := range l.problems {
			if !strings.HasPrefix(err.Error(), envPrefix) {
				t.Errorf("the variable is not named in: %v", err)
			}
		}
		if _, err := l.config(); err != nil {
			t.Error(err)
		}
	})
}

func TestASmallFileCannotStandForAHugeOne(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	for name, text := range map[string]string{
		"a long value, often":    "a: &a " + long + "\nb: [" + strings.Repeat("*a,", 1000) + "]",
		"a long key, above many": `{"` + long + `": [` + strings.Repeat("1,", 1000) + "1]}",
		"deep lists":             strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
	} {
		if _, err := parseDocument("weir.yaml", text); err == nil || !strings.Contains(err.Error(), "too large or too deep") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

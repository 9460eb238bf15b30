package api

import (
	"net/url"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzSpan(f *testing.F) {
	f.Add("7d1h30m")
	f.Fuzz(func(t *testing.T, text string) {
		const least, most = time.Second, 365 * 24 * time.Hour
		parse := func(text string) (time.Duration, error) { return parseSpan("body.for", text, least, most) }
		if span, ok := fuzzing.RoundTrip(t, text, parse, time.Duration.String); ok && (span < least || text[0] == '-') {
			t.Errorf("it passes as %v", span)
		}
	})
}

// Any name reaches its route as it is, also those that a path treats specially.
func FuzzNameInPath(f *testing.F) {
	for _, name := range []string{"ci", "/", ".", "..", "-", "a/%2F?"} {
		f.Add(name)
	}
	a, stored := newGuarded()
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" || len(name) > 64 || !utf8.ValidString(name) {
			return
		}
		path := url.PathEscape(name)
		if name == "." || name == ".." {
			path = "-?name=" + name
		}
		clear(stored)
		if err := a.tokens().put(t.Context(), name, storedToken{}); err != nil {
			t.Fatal(err)
		}
		if status := statusOf(a, "DELETE /tokens/"+path, "192.0.2.1", "right"); status >= 300 || stored["token/"+name] != nil {
			t.Errorf("the answer is %d, and %q is left", status, stored["token/"+name])
		}
	})
}

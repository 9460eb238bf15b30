package ctl

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// What a client has written cannot steer the operator's terminal.
func FuzzPrint(f *testing.F) {
	f.Add([]byte(`{"id": "a\u001b[2J b", "time": "2030-01-02T03:04:05Z", "list": [{"k\n": ["x", 1]}], "o": {"\u202e": null}}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		if !json.Valid(document) || !utf8.Valid(document) || document[0] != '{' {
			return
		}
		for _, asJSON := range []bool{false, true} {
			var out, line strings.Builder
			p := printer{out: &out, notes: &out, asJSON: asJSON, columns: []string{"id", "list"}, times: map[string]bool{"time": true}}
			err := errors.Join(p.document(document), p.list(list{Items: []json.RawMessage{document}}))
			p.out = &line
			err = errors.Join(err, p.lines([]string{"time"})(document))
			if all := out.String() + line.String(); err != nil || strings.Count(line.String(), "\n") != 1 ||
				strings.ContainsFunc(all, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Errorf("it prints %q, %v", all, err)
			}
		}
	})
}

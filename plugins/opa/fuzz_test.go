package opa

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
)

// Comments in a JSON data file change nothing, and a mistake names the file.
func FuzzDataFile(f *testing.F) {
	f.Add(`{"a": ["//", "#\"", "/* */", 1e3]}`)
	f.Add("{\n/* one\ntwo */ \"a\": 1, // three\n}")
	f.Add("a: [1]\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"d.json", "d.yaml"} {
			if err := addData(map[string]any{}, name, []byte(text)); err != nil && !strings.HasPrefix(err.Error(), name+":") {
				t.Errorf("the file is not named in: %v", err)
			}
		}
		if json.Valid([]byte(text)) {
			want, _ := parseData("d.json", text)
			if got, err := parseData("d.json", "/* \" */"+text+" // \"\n# end"); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("with comments it is %v, %v", got, err)
			}
		}
	})
}

// A question that explain takes is one that a client could raise, and has an answer.
func FuzzQuestion(f *testing.F) {
	f.Add(`{"action": "subscribe", "topic": "$share/g/a/+", "qos": 1, "client": {"id": "d", "claims": {"a": 1}, "cert": {"cn": "c", "issuers": [{"cn": "ca"}, null]}}}`)
	r := loadRules(f, `allow if input.client.cert.issuers[0].cn == input.levels[0]`)
	f.Fuzz(func(t *testing.T, text string) {
		request, err := parseQuestion(text)
		if err != nil {
			return
		}
		if _, err := r.Authorize(t.Context(), request); err != nil || !codec.ValidFilter("x/"+request.Topic) && len(request.Topic) < 1000 {
			t.Errorf("it asks about %q, %v", request.Topic, err)
		}
	})
}

package ctl

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/admin/api"
)

func TestClientsTextCannotSteerTheTerminal(t *testing.T) {
	item := json.RawMessage(`{"id": "a\u001b[2J\nb` + "\u009b\u202e" + `", "name": "Zoë", "tags": ["x", "y"], "in": {"list": [{"n": 1}]}}`)
	for want, show := range map[string]func(printer) error{
		"ID  NAME  TAGS  ABSENT\n" + `"a\x1b[2J\nb\u009b\u202e"   Zoë   x,y   -` + "\n": func(p printer) error {
			return p.list(list{Items: []json.RawMessage{item}})
		},
		`id            "a\x1b[2J\nb\u009b\u202e"` + "\nname          Zoë\ntags          x,y\nin.list[0].n  1\n": func(p printer) error {
			return p.document(item)
		},
		`{"id":"a\u001b[2J\nb\u009b\u202e","name":"Zoë","tags":["x","y"],"in":{"list":[{"n":1}]}}` + "\n": func(p printer) error {
			p.asJSON = true
			return p.document(item)
		},
	} {
		var out strings.Builder
		err := show(printer{out: &out, notes: &out, columns: []string{"id", "name", "tags", "absent"}})
		if got := out.String(); err != nil || strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(want), " ") {
			t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
		}
	}
}

func TestOnlyTheAPIsOwnTimesAreShortened(t *testing.T) {
	const exact = "2030-01-31T12:00:00.125Z"
	var out strings.Builder
	err := printer{out: &out, times: timeFields(api.Describe(""))}.document(json.RawMessage(`{"will": {"due": "` + exact + `", "payload": "` + exact + `"}}`))
	if got := strings.Join(strings.Fields(out.String()), " "); err != nil || got != "will.due 2030-01-31T12:00:00Z will.payload "+exact {
		t.Error(got, err)
	}
}

package cli

import (
	"testing"

	"github.com/weirmq/weir/core/codec"
)

func TestOnlyATerminalGetsPayloadsEscaped(t *testing.T) {
	for payload, want := range map[string]string{
		`{"é": 1}`: `{"é": 1}`, "\x1b[2Ja\nb": `"\x1b[2Ja\nb"`, "\x9b1m": `"\x9b1m"`, "a\u202eb": `"a\u202eb"`,
	} {
		m := &codec.Publish{Topic: []byte("a\r"), Payload: []byte(payload)}
		if got := messageLine(m, true, true); got != `"a\r" `+want+"\n" {
			t.Errorf("a terminal got %q for %q", got, payload)
		}
		if got := messageLine(m, false, false); got != payload+"\n" {
			t.Errorf("a pipe got %q for %q", got, payload)
		}
	}
}

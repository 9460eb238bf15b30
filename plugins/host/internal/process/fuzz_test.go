package process

import (
	"bytes"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzOutput(f *testing.F) {
	f.Add([]byte("one\r\n\n  twö\xff\nlast"), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		linesOf := func(from io.Reader) (lines []string) {
			o := newOutput(nil, slog.LevelInfo, "")
			o.claim = func(line string) string {
				lines = append(lines, line)
				return ""
			}
			_, _ = io.Copy(o, from)
			o.flush()
			return lines
		}
		whole, split := linesOf(bytes.NewReader(data)), linesOf(fuzzing.InPieces(data, piece))
		if all := strings.Join(whole, " "); !slices.Equal(whole, split) || !utf8.ValidString(all) || strings.Contains(all, "\n") {
			t.Errorf("whole it gives %q, and in pieces %q", whole, split)
		}
	})
}

package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzDeclaration(f *testing.F) {
	encode := func(d declaration) []byte { return d.change("s", 1).Value }
	f.Add(encode(declaration{topics: []string{"a/#", "b"}, events: 6, ended: 7}))
	f.Fuzz(func(t *testing.T, data []byte) { fuzzing.RoundTrip(t, data, parseDeclaration, encode) })
}

func FuzzDeadLetter(f *testing.F) {
	body := (&message.Message{Topic: []byte("t"), HasExpiry: true}).Append(nil)
	change := letterKey{time: 1}.change(deadPrefix, "s", letter{1, "why", storage.Entry{Tag: strings.Repeat("i", dispatch.ItemIDSize), Body: body}}.encode())
	f.Add(change.Key, change.Value)
	f.Fuzz(func(t *testing.T, key string, data []byte) {
		if l, ok := fuzzing.RoundTrip(t, data, parseLetter, letter.encode); ok {
			if it, err := newItem(l.entry, time.Hour); err == nil && !strings.HasPrefix(l.entry.Tag, string(it.key().bytes()[8:])) {
				t.Errorf("it has the ID %x", it.id())
			}
		}
		var index deadLetters
		index.init()
		_ = index.apply(storage.Change{Key: key, Value: data})
		_ = index.apply(storage.Change{Key: key})
		for _, s := range index.shelves {
			if s.bytes != 0 || len(s.letters)+len(s.marked) > 0 {
				t.Errorf("deleting it leaves %+v", s)
			}
		}
	})
}

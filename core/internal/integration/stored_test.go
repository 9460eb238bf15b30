package integration

import (
	"encoding/hex"
	"errors"
	"log/slog"
	"testing"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/sdk"
)

func TestStoredFormatsDoNotChange(t *testing.T) {
	m := New(t.Context(), Config{})
	mailbox := m.mailbox(lane{"out", 1})
	declared := declaration{topics: []string{"a/#"}, events: message.NewEventKinds(sdk.EventKind_REFUSED), ended: 300}.change("out", 2)
	dead := letterKey{5, letterID{7}}.change(deadPrefix, "out", letter{6, "no", storage.Entry{Tag: "t", Body: []byte("b")}}.encode())
	for _, c := range []struct{ what, got, want string }{
		{"a mailbox's ID", hex.EncodeToString(mailbox.ID[:]), "ff51cfb1eeaf38df8e202d40d1efb037"},
		{"a declaration's key", declared.Key, dispatch.SinkPrefix + "out\x00\x00\x00\x00\x00\x00\x00\x02"},
		{"a declaration", string(declared.Value), "\x01\xac\x02\x20\x01\x03a/#"},
		{"a dead letter's key", dead.Key, "dead/out\x00" + "\x00\x00\x00\x00\x00\x00\x00\x05" + "\x07" + string(make([]byte, 15))},
		{"a dead letter", string(dead.Value), "\x01\x06\x02no\x01tb"},
	} {
		if c.got != c.want {
			t.Errorf("%s is %q, want %q", c.what, c.got, c.want)
		}
	}
}

func TestDamagedDeclarationLeavesTheOldOneInForce(t *testing.T) {
	m := New(t.Context(), Config{Routes: dispatch.NewRoutes(), Partitions: 1})
	whole := declaration{topics: []string{"a/#"}}.change("out", 0)
	if err := m.Apply(whole); err != nil {
		t.Fatal(err)
	}
	damaged := []storage.Change{declaration{topics: []string{"#/a"}}.change("out", 0), {Key: dispatch.SinkPrefix, Value: whole.Value}}
	for size := 1; size < len(whole.Value); size++ {
		damaged = append(damaged, storage.Change{Key: whole.Key, Value: whole.Value[:size]})
	}
	for _, change := range damaged {
		if err := m.Apply(change); !errors.Is(err, storage.ErrCorrupt) || !m.Routes.Sinks().Want([]byte("a/b")) {
			t.Errorf("applying %q gave %v, or ended the sink's topic", change, err)
		}
	}
}

func TestIndexOfDeadLettersToleratesRepeats(t *testing.T) {
	m := New(t.Context(), Config{Logger: slog.New(slog.DiscardHandler)})
	first, second := letterKey{1, letterID{1}}, letterKey{2, letterID{2}}
	value := letter{reason: "no"}.encode()
	for _, change := range []storage.Change{
		first.change(deadPrefix, "a/b", value), second.change(deadPrefix, "a/b", value), second.change(deadPrefix, "a/b", value),
		first.change(deadPrefix, "a/b", nil), first.change(deadPrefix, "a/b", nil), first.change(deadPrefix, "a", value),
		{Key: "kv/a/b", Value: value},
		{Key: deadPrefix + "short", Value: value},
	} {
		m.applySetting(change)
	}
	m.dead.with("a/b", func(s *shelf) {
		if len(s.letters) != 1 || s.bytes != int64(len(value)) {
			t.Errorf("the shelf has %d letters of %d bytes, want 1 of %d", len(s.letters), s.bytes, len(value))
		}
	})
}

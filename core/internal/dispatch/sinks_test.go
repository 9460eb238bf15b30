package dispatch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
)

func TestASinkTakesEachMessageByItsOwnTopicAndSender(t *testing.T) {
	l := newLogged(t, &Destination{})
	l.routes.SetSinks([]Sink{{Name: "out", Topics: []string{"a/#"}, Mailboxes: []storage.Mailbox{{}}}})
	own, event := text("a/x", 1, "own"), text("a/x", 1, "event")
	own.Sender = message.NewSender("pub", "", "out", 1)
	record := message.NewRecord(0)
	for _, m := range []*message.Message{
		text("a/x", 1, "1"), text("a/x", 1, "2"), text("b/x", 1, "other"), text("a/x", 1, "3"), own, own,
		text("a/x", 1, "4"), event, text("a/x", 1, "5"),
	} {
		kind := message.Plain
		if m == event {
			kind = message.ClientEvent
		}
		record = message.AppendItem(record, kind, message.Guard{}, m)
	}
	got := ""
	l.plans(1, record, func(p *Plan) {
		storage.Unroll(p.Additions)
		got += payloads(p.Additions[0].Entries)
	})
	if got != "12345" {
		t.Errorf("the sink got %q", got)
	}
}

func TestABurstGoesOnInTheSeriesOfEachOfItsSinks(t *testing.T) {
	l := newLogged(t, &Destination{})
	l.routes.SetSinks([]Sink{
		{Name: "all", Topics: []string{"#"}, Mailboxes: []storage.Mailbox{{}}},
		{Name: "some", Topics: []string{"a"}, Mailboxes: []storage.Mailbox{{}}},
	})
	large := strings.Repeat("L", message.Large)
	record := message.NewRecord(0)
	for _, each := range strings.Fields("a1 a2 a3 b4 b5 a6 a7 a" + large + " a8 a9") {
		record = message.AppendItem(record, message.Plain, message.Guard{}, text(each[:1], 1, each[1:]))
	}
	var got []string
	l.plans(1, record, func(p *Plan) {
		for _, a := range p.Additions {
			series := len(a.Series)
			a.Unroll()
			got = append(got, fmt.Sprint(strings.Replace(payloads(a.Entries), large, "L", 1), " in ", series))
		}
	})
	if want := []string{"1234567L89 in 2", "12367L89 in 3"}; !slices.Equal(got, want) {
		t.Errorf("the sinks got %q, want %q", got, want)
	}
}

func TestEachItemForASinkHasItsOwnPositionAndID(t *testing.T) {
	l := newLogged(t, &Destination{})
	l.routes.SetSinks([]Sink{{Name: "out", Topics: []string{"#"}, Mailboxes: []storage.Mailbox{{}}}})
	texts := []string{"a", "b", strings.Repeat("c", 200), "guarded", "d", strings.Repeat("e", message.Large), "f"}
	record := message.NewRecord(0)
	for _, payload := range texts {
		kind := message.Plain
		if payload == "guarded" {
			kind = message.Guarded
		}
		record = message.AppendItem(record, kind, message.Guard{}, text(payload[:1], 1, payload))
	}
	var series int
	var entries []storage.Entry
	l.plans(1, record, func(p *Plan) {
		series = len(p.Additions[0].Series)
		storage.Unroll(p.Additions)
		entries = p.Additions[0].Entries
	})
	if series != 3 || payloads(entries) != strings.Join(texts, "") {
		t.Fatalf("the sink got %d entries in %d series", len(entries), series)
	}
	for i, e := range entries {
		id, event := SplitSinkTag(e.Tag)
		if e.Position != entries[0].Position+uint64(i) || event || id != entries[0].Tag[:ItemIDSize-1]+string(rune(i)) {
			t.Errorf("entry %d has position %x and tag %x", i, e.Position, e.Tag)
		}
	}
}

package dispatch

import (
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
	l.plans(1, record, func(p *Plan) { got += payloads(p.Additions[0].Entries) })
	if got != "12345" {
		t.Errorf("the sink got %q", got)
	}
}

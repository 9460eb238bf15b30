package dispatch

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func storedRoute(tag Tag) []byte {
	route := &Route{Filter: "a/#", Tag: tag, Since: Ends{1, 2}}
	route.Confine([]string{"a/b"}, []trie.Rules{{Allow: []string{"a/+"}, Deny: []string{"a/c"}}})
	return RouteRecord{Route: route, ClientID: "c", Node: 3}.Change(storage.MailboxID{}).Value
}

func FuzzStoredRoute(f *testing.F) {
	f.Add(storedRoute(NewTag(2, true, 300)))
	f.Add(Presence{1, 2}.Change("").Value)
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzing.RoundTrip(t, data, ParsePresence, func(p Presence) []byte { return p.Change("").Value })
		record, ok := fuzzing.RoundTrip(t, data,
			func(data []byte) (RouteRecord, error) { return ParseRoute("a/#", data) },
			func(r RouteRecord) []byte { return r.Change(storage.MailboxID{}).Value })
		if ok && record.Route.Tag.ForRetained().QoS() > 2 {
			t.Errorf("it has the Tag %q", record.Route.Tag)
		}
	})
}

func TestARouteWithADamagedTagIsRefused(t *testing.T) {
	for _, tag := range []Tag{"", "\x03", "\x07", "\x08"} {
		if _, err := ParseRoute("a/#", storedRoute(tag)); !errors.Is(err, storage.ErrCorrupt) {
			t.Errorf("%q gives %v", tag, err)
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	m := memory{next: 9, writers: []writer{{1, 2}}, guards: map[[16]byte]map[uint16]struct{}{{1}: {7: {}}}}
	f.Add(m.save())
	f.Fuzz(func(t *testing.T, data []byte) {
		load := func(data []byte) (m memory, err error) {
			err = m.load(data)
			return m, err
		}
		if m, ok := fuzzing.RoundTrip(t, data, load, func(m memory) []byte { return m.save() }); ok && m.next != CheckpointOffset(data) {
			t.Errorf("it resumes from %d, or from %d", m.next, CheckpointOffset(data))
		}
	})
}

// A sink and a session that take the same topics get the same messages, though by different paths.
func FuzzDispatch(f *testing.F) {
	record := message.NewRecord(0)
	for _, kind := range []message.ItemKind{message.Plain, message.Plain, message.Guarded, message.Plain, message.ClientEvent} {
		record = message.AppendItem(record, kind, message.Guard{}, text("a/b", 1, "x"))
	}
	f.Add(record)
	f.Add(message.AppendItem(message.NewRecord(0), message.Plain, message.Guard{}, &message.Message{})) // as blank as the memory of the last
	f.Fuzz(func(t *testing.T, record []byte) {
		l := newLogged(t, &Destination{})
		l.routes.SetSinks([]Sink{{Name: "a sink that publishes nothing", Topics: []string{"#"}, Mailboxes: make([]storage.Mailbox, 1)}})
		var session, sink []storage.Entry
		for plan := range l.d.Plans([]storage.Record{{Data: record}}, 1) {
			for _, d := range plan.Deliveries {
				session = append(session, d.Transient...)
			}
			for _, a := range plan.Additions {
				a.Unroll()
				sink = append(sink, a.Entries...)
			}
		}
		if !slices.EqualFunc(session, sink, func(a, b storage.Entry) bool { return a.Position == b.Position && bytes.Equal(a.Body, b.Body) }) {
			t.Errorf("the session gets %v, and the sink %v", session, sink)
		}
	})
}

package dispatch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
)

func subscribe(r *Routes, to *Destination, filter string, qos byte, id uint32) *Route {
	route := &Route{To: to, Filter: filter, Tag: NewTag(qos, false, id)}
	r.Replace(nil, route)
	return route
}

func text(topic string, qos byte, payload string) *message.Message {
	return &message.Message{QoS: qos, Sender: message.NewSender("pub", "", "", 1), Topic: []byte(topic), Payload: []byte(payload)}
}

func TestOverlappingFiltersGiveOneCopy(t *testing.T) { // MQTT-3.3.4-2, MQTT-3.3.4-4
	for _, sessions := range []int{1, scanLimit, 5 * scanLimit} {
		r := NewRoutes()
		for range sessions {
			d := &Destination{}
			subscribe(r, d, "a/b", 0, 1)
			subscribe(r, d, "a/+", 2, 2)
			subscribe(r, d, "#", 1, 0)
		}
		m := r.NewMatcher()
		for partition := range 2 { // the second finds what the first left behind
			hits := m.Match(text("a/b", 2, ""), partition, 0)
			if len(hits) != sessions {
				t.Fatalf("%d copies for %d sessions", len(hits), sessions)
			}
			for _, hit := range hits {
				var ids []uint32
				for p := range codec.Properties(hit.Tag.Identifiers()).All() {
					ids = append(ids, p.Number)
				}
				if slices.Sort(ids); hit.Tag.QoS() != 2 || !slices.Equal(ids, []uint32{1, 2}) {
					t.Fatalf("a copy has QoS %d and identifiers %v", hit.Tag.QoS(), ids)
				}
			}
		}
	}
}

func TestARouteTakesOnlyWhatWasLoggedAfterIt(t *testing.T) {
	r := NewRoutes()
	r.Replace(nil, &Route{To: &Destination{}, Filter: "t", Tag: NewTag(1, false, 0), Since: Ends{5, 9}})
	m := r.NewMatcher()
	for _, c := range []struct {
		partition int
		offset    uint64
		hits      int
	}{{0, 4, 0}, {0, 5, 1}, {0, 4, 0}, {0, 7, 1}, {1, 8, 0}, {1, 9, 1}, {Unlogged, 0, 1}} {
		if got := len(m.Match(text("t", 1, ""), c.partition, c.offset)); got != c.hits {
			t.Errorf("%+v: %d hits", c, got)
		}
	}
}

func TestARepeatedTopicFollowsEveryChange(t *testing.T) { // Visible
	r := NewRoutes()
	m, msg := r.NewMatcher(), text("t", 1, "")
	expect := func(hits int, when string) {
		t.Helper()
		for range 2 {
			if got := len(m.Match(msg, 0, 0)); got != hits {
				t.Fatalf("%s: %d hits, want %d", when, got, hits)
			}
		}
	}
	expect(0, "at first")
	route := subscribe(r, &Destination{}, "t", 1, 0)
	expect(1, "once subscribed")
	r.Replace(route, nil)
	expect(0, "once unsubscribed")

	r.Replace(nil, &Route{To: &Destination{Name: "pub"}, Filter: "t", Tag: NewTag(1, false, 0), NoLocal: true})
	expect(0, "from the subscriber itself")
	msg.Sender = message.NewSender("other", "", "", 1)
	expect(1, "from another client")
}

func TestMatchDoesNotAllocate(t *testing.T) {
	r := NewRoutes()
	subscribe(r, &Destination{}, "#", 1, 0)
	for range 100 {
		subscribe(r, &Destination{}, "a/+", 1, 0)
	}
	m, one, other := r.NewMatcher(), text("a/b", 1, ""), text("a/c", 1, "")
	if n := testing.AllocsPerRun(100, func() { m.Match(one, 0, 0); m.Match(other, 0, 0) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestManyOverlapsAreMergedAtOnce(t *testing.T) { // Isolated
	const levels = 10
	r, d := NewRoutes(), &Destination{}
	for i := range uint32(1 << levels) {
		filter := strings.NewReplacer("0", "a/", "1", "+/").Replace(fmt.Sprintf("%0*b", levels, i))
		subscribe(r, d, filter+"z", 1, i+1)
	}
	m, msg := r.NewMatcher(), text(strings.Repeat("a/", levels)+"z", 1, "")
	if n := testing.AllocsPerRun(3, func() { m.search(msg, 0, 0) }); n > 20 {
		t.Errorf("%v allocations for one copy", n)
	}
}

// logged feeds a Dispatcher one record at a time.
type logged struct {
	t      *testing.T
	routes *Routes
	d      *Dispatcher
}

func newLogged(t *testing.T, to *Destination) *logged {
	l := &logged{t: t, routes: NewRoutes()}
	subscribe(l.routes, to, "#", 2, 0)
	l.resume(nil)
	return l
}

func (l *logged) resume(checkpoint []byte) {
	var err error
	if l.d, err = NewDispatcher(l.routes.NewMatcher(), 0, storage.Capacity{}, checkpoint); err != nil {
		l.t.Fatal(err)
	}
}

func (l *logged) plans(serial uint64, record []byte, each func(*Plan)) {
	message.Stamp(record, 1, serial)
	for plan := range l.d.Plans([]storage.Record{{Offset: l.d.Next(), Data: record}}, l.d.Next()+1) {
		each(plan)
	}
}

func (l *logged) expect(want string, serial uint64, kind message.ItemKind, id uint16, m *message.Message) {
	l.t.Helper()
	got := ""
	l.plans(serial, message.AppendItem(message.NewRecord(0), kind, message.Guard{PacketID: id}, m), func(p *Plan) {
		for _, d := range p.Deliveries {
			got += payloads(d.Transient)
		}
	})
	if got != want {
		l.t.Errorf("delivered %q, want %q", got, want)
	}
}

func payloads(entries []storage.Entry) string {
	var all strings.Builder
	for _, e := range entries {
		var m message.Message
		_ = m.Parse(e.Body)
		all.Write(m.Payload)
	}
	return all.String()
}

func TestRepeatsAreDroppedAcrossACheckpoint(t *testing.T) { // Once
	l := newLogged(t, &Destination{})
	l.expect("a", 1, message.Guarded, 7, text("t", 2, "a"))
	l.expect("b", 2, message.Plain, 0, text("t", 1, "b"))
	l.resume(l.d.Checkpoint())
	l.expect("", 2, message.Plain, 0, text("t", 1, "b")) // an append made twice
	l.expect("", 3, message.Guarded, 7, text("t", 2, "a"))
	l.expect("", 4, message.Release, 7, nil)
	l.expect("c", 5, message.Guarded, 7, text("t", 2, "c"))
	l.expect("", 6, message.Forget, 0, nil)
	if len(l.d.memory.guards) != 0 || l.d.Next() != 7 {
		t.Errorf("guards %v are left at offset %d", l.d.memory.guards, l.d.Next())
	}
}

func TestADeliveryKeepsTheLogsOrder(t *testing.T) { // Ordered
	l := newLogged(t, &Destination{Stored: true})
	record := message.NewRecord(0)
	for _, qos := range []byte{0, 1, 1, 0, 0, 2, 0} {
		record = message.AppendItem(record, message.Plain, message.Guard{}, text("t", qos, fmt.Sprint(qos)))
	}
	got := ""
	l.plans(1, record, func(p *Plan) {
		a := &p.Additions[0]
		for i := range a.Entries {
			a.Entries[i].Seq = uint64(10 + i)
		}
		a.Start, a.End = 10, 13
		p.Confirm(nil)
		for added, transient := range p.Deliveries[0].InOrder() {
			got += fmt.Sprintf("[%d %s %d]%s", added.Start, payloads(added.Entries), added.End, payloads(transient))
		}
	})
	if want := "[10  10]0[10 11 12]00[12 2 13]0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAWideFanOutIsCutIntoPlans(t *testing.T) {
	const sessions, messages = 1000, 100
	l := newLogged(t, &Destination{})
	for range sessions - 1 {
		subscribe(l.routes, &Destination{}, "#", 0, 0)
	}
	record := message.NewRecord(0)
	for range messages {
		record = message.AppendItem(record, message.Plain, message.Guard{}, text("t", 1, ""))
	}
	total := 0
	l.plans(1, record, func(p *Plan) {
		entries := 0
		for _, d := range p.Deliveries {
			entries += len(d.Transient)
		}
		if total += entries; entries > planWeight/entryWeight+sessions {
			t.Errorf("a plan has %d entries", entries)
		}
	})
	if total != sessions*messages {
		t.Errorf("%d copies in all", total)
	}
}

func TestAnUnreadableRecordIsReported(t *testing.T) {
	l, reported := newLogged(t, &Destination{}), 0
	l.plans(1, append(message.NewRecord(0), 99), func(p *Plan) { reported += len(p.Unreadable) })
	if reported != 1 {
		t.Errorf("%d reports", reported)
	}
	l.expect("a", 2, message.Plain, 0, text("t", 1, "a"))
}

func TestPlaceIsFixed(t *testing.T) {
	if got := Place("123456789", 1000); got != 0xCBF43926%1000 {
		t.Errorf("got %d", got)
	}
}

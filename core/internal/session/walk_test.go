package session

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
	"github.com/weirmq/weir/internal/control"
)

func deviceID(i int) string { return fmt.Sprintf("device-%07d", i) }

// crowd is the same sessions twice: connected to a Hub, and stored.
type crowd struct {
	hub   *Hub
	table storage.Table
	scan  Scanner
}

// newCrowd gives the i-th session filters(i) subscriptions.
func newCrowd(t testing.TB, sessions int, filters func(i int) int) crowd {
	t.Helper()
	disk, err := embedded.Open(embedded.Options{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = disk.Close() })
	h, table, grant := &Hub{node: &Node{}, connected: newRoster()}, disk.Seams().Table, &access.Grant{}
	var changes []storage.Change
	for i := range sessions {
		c := lastConnection(h, &access.Client{ID: deviceID(i), Username: "fleet", Listener: "tcp", Grant: grant})
		s := &Session{hub: h, conn: c, self: dispatch.Destination{Name: c.clientID, Stored: true}}
		copy(s.self.Mailbox.ID[:], fmt.Sprintf("%016x", uint64(i)*0x9e3779b97f4a7c15))
		c.session, changes = s, append(changes, s.record(c, 1), storage.Change{Space: storage.Sessions, Key: s.receiptKey(1), Value: []byte{recordVersion}})
		if i%1000 != 0 { // few have a receipt
			changes = changes[:len(changes)-1]
		}
		for f := range filters(i) {
			route := &dispatch.Route{To: &s.self, Filter: fmt.Sprintf("%d/%04d", i, f), Tag: dispatch.NewTag(1, false, 0)}
			s.routes, changes = append(s.routes, route), s.storeRoute(route, changes)
		}
		if h.connected.Set(c); len(changes) > 50_000 || i == sessions-1 {
			if err := table.Write(t.Context(), changes); err != nil {
				t.Fatal(err)
			}
			changes = nil
		}
	}
	return crowd{h, table, func(space storage.Space, use func(storage.Iterator)) error {
		return table.Scan(t.Context(), space, func(keys storage.Iterator) error { use(keys); return nil })
	}}
}

type reader[T control.Keyed] func(control.Span) (control.Stretch[T], error)

func (c crowd) sessions(filter control.SessionFilter) map[string]reader[control.Session] {
	return map[string]reader[control.Session]{
		"connected": func(s control.Span) (control.Stretch[control.Session], error) { return c.hub.List(s, filter), nil },
		"stored":    func(s control.Span) (control.Stretch[control.Session], error) { return ListStored(c.scan, s, filter) },
	}
}

func (c crowd) subscriptions(filter control.SubscriptionFilter) map[string]reader[control.Subscription] {
	return map[string]reader[control.Subscription]{
		"connected": func(s control.Span) (control.Stretch[control.Subscription], error) {
			return c.hub.ListSubscriptions(s, filter), nil
		},
		"stored": func(s control.Span) (control.Stretch[control.Subscription], error) {
			return ListStoredSubscriptions(c.scan, s, filter)
		},
	}
}

// expectWalks requires the keys from each source and from both merged, in no fewer walks.
func expectWalks[T control.Keyed](t *testing.T, sources map[string]reader[T], fewest int, want ...string) {
	t.Helper()
	sources["merged"] = func(span control.Span) (control.Stretch[T], error) {
		stored, err := sources["stored"](span)
		span.Through = stored.Through
		connected, _ := sources["connected"](span)
		return control.Merge(span.Limit, connected, stored), err
	}
	for name, read := range sources {
		var keys []string
		walks := 0
		for span := (control.Span{Limit: 999}); walks == 0 || span.After != ""; walks++ {
			found, err := read(span)
			if err != nil || len(found.Items) > span.Limit {
				t.Fatalf("%s: got %d items and %v", name, len(found.Items), err)
			}
			for _, item := range found.Items {
				keys = append(keys, item.Key())
			}
			span.After = found.Through
		}
		if !slices.Equal(keys, want) || walks < fewest {
			t.Errorf("%s: got %d keys in %d walks, want %d in %d or more", name, len(keys), walks, len(want), fewest)
		}
	}
}

func TestWalksAreBoundedAndMissNothing(t *testing.T) {
	const sessions, busy = 2*looksAtOnce + 10, 7
	filters := func(i int) int { return map[int]int{0: 1, busy: looksAtOnce + 10, sessions - 1: 2}[i] }
	c := newCrowd(t, sessions, filters)
	var ids, subscriptions []string
	for i := range sessions {
		ids = append(ids, deviceID(i))
		for f := range filters(i) {
			subscriptions = append(subscriptions, fmt.Sprintf("%s\x00%d/%04d", deviceID(i), i, f))
		}
	}
	last := len(subscriptions) - 1
	expectWalks(t, c.sessions(control.SessionFilter{}), 5, ids...)
	expectWalks(t, c.sessions(control.SessionFilter{Username: "nobody"}), 3)
	expectWalks(t, c.sessions(control.SessionFilter{Contains: "3010", Username: "fleet"}), 3, ids[3010])
	expectWalks(t, c.sessions(control.SessionFilter{Prefix: "device-000301"}), 1, ids[3010:3020]...)
	expectWalks(t, c.subscriptions(control.SubscriptionFilter{}), 4, subscriptions...)
	expectWalks(t, c.subscriptions(control.SubscriptionFilter{ClientID: deviceID(busy)}), 3, subscriptions[1:last-1]...)
	expectWalks(t, c.subscriptions(control.SubscriptionFilter{ClientID: "device-"}), 1)
	expectWalks(t, c.subscriptions(control.SubscriptionFilter{Topic: fmt.Sprint(sessions-1, "/0001")}), 4, subscriptions[last])
}

func TestSiftingFindsWhatAWalkFinds(t *testing.T) {
	c := newCrowd(t, 700, func(i int) int { return i % 4 })
	page := func(list func(Scanner, control.Span, control.SubscriptionFilter) (control.Stretch[control.Subscription], error),
		filter control.SubscriptionFilter, limit int,
	) (all []control.Subscription) {
		for span := (control.Span{Limit: limit}); ; {
			found, err := list(c.scan, span, filter)
			if err != nil || len(found.Items) > limit {
				t.Fatalf("got %d items and %v", len(found.Items), err)
			}
			if all, span.After = append(all, found.Items...), found.Through; span.After == "" {
				return all
			}
		}
	}
	// These have outlasted their sessions, and are the first that a sift finds.
	for i := range 10 {
		orphan := dispatch.RouteRecord{ClientID: deviceID(i/2) + "-gone"[:5*(i%2)], Route: &dispatch.Route{Filter: "7/0001", Tag: dispatch.NewTag(0, false, 0)}}
		if err := c.table.Write(t.Context(), []storage.Change{orphan.Change(storage.MailboxID{byte(i)})}); err != nil {
			t.Fatal(err)
		}
	}
	for filter, count := range map[control.SubscriptionFilter]int{
		{Topic: "699/0002"}: 1, {Filter: "7/0001"}: 1, {Contains: "69"}: 24, {Contains: "/0002"}: 175, {Contains: "absent"}: 0,
	} {
		want := page(ListStoredSubscriptions, filter, 1000)
		for _, limit := range []int{1, 7, 1000} {
			if got := page(SiftStoredSubscriptions, filter, limit); !slices.Equal(got, want) || len(got) != count {
				t.Errorf("%+v, %d at a time: sifted %d and walked to %d, want %d", filter, limit, len(got), len(want), count)
			}
		}
	}
}

// BenchmarkPage times one walk from the middle of ten thousand sessions and of a
// million. For the connected ones, that is how long a shard's loop is held.
func BenchmarkPage(b *testing.B) {
	for _, sessions := range []int{10_000, 1_000_000} {
		c := newCrowd(b, sessions, func(int) int { return 1 })
		span := control.Span{After: deviceID(sessions / 2), Limit: 100}
		benchmarkWalk(b, fmt.Sprint(sessions, "/sessions"), span, c.sessions(control.SessionFilter{}))
		benchmarkWalk(b, fmt.Sprint(sessions, "/no_session"), span, c.sessions(control.SessionFilter{Contains: "absent"}))
		benchmarkWalk(b, fmt.Sprint(sessions, "/subscriptions"), span, c.subscriptions(control.SubscriptionFilter{}))
		benchmarkWalk(b, fmt.Sprint(sessions, "/no_subscription"), span, c.subscriptions(control.SubscriptionFilter{Topic: "absent"}))
	}
}

func benchmarkWalk[T control.Keyed](b *testing.B, name string, span control.Span, sources map[string]reader[T]) {
	for _, source := range []string{"connected", "stored"} {
		b.Run(name+"/"+source, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if found, err := sources[source](span); err != nil || found.Through == "" {
					b.Fatalf("the walk came to the end, with %v", err)
				}
			}
		})
	}
}

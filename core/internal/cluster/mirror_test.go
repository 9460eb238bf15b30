package cluster

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
)

const groupName = "$share/g/t"

func mirrorOf(t *testing.T, changes ...storage.Change) *Mirror {
	t.Helper()
	m := NewMirror(nil, 1, 1)
	m.LeftGroup = func(*dispatch.Destination) {}
	for _, change := range changes {
		if err := m.apply(change); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

func subscription(session, target byte, filter string, tentative bool) storage.Change {
	return dispatch.RouteRecord{
		Route: &dispatch.Route{Filter: filter, Tag: dispatch.NewTag(1, false, 0)}, ClientID: "c",
		Target: storage.Mailbox{ID: storage.MailboxID{target}}, Tentative: tentative,
	}.Change(storage.MailboxID{session})
}

func removal(session byte, filter string) storage.Change {
	return storage.Change{Key: dispatch.RouteKey(storage.MailboxID{session}, filter)}
}

func hits(m *Mirror) []dispatch.Hit {
	return m.Routes.NewMatcher().Match(&message.Message{Topic: []byte("t")}, 0, 0)
}

func TestEveryNodeAgreesOnAGroup(t *testing.T) {
	first, second := subscription(1, 10, groupName, true), subscription(2, 20, groupName, true)
	for name, c := range map[string]struct {
		changes []storage.Change
		want    byte
	}{
		"the first proposal stands":      {[]storage.Change{first, second}, 10},
		"also once its maker has gone":   {[]storage.Change{first, second, removal(1, groupName)}, 10},
		"a member overrules, compacted":  {[]storage.Change{second, subscription(1, 10, groupName, false)}, 10},
		"an ended group is not taken up": {[]storage.Change{first, removal(1, groupName), second}, 20},
	} {
		if got := hits(mirrorOf(t, c.changes...)); len(got) != 1 || got[0].To.Mailbox.ID[0] != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestPresenceAndRoutesComeInEitherOrderAndLeaveNothing(t *testing.T) {
	here := dispatch.Presence{Node: 7, Epoch: 3}
	presence, route := here.Change(removal(1, "").Key), subscription(1, 1, "t", false)
	for _, changes := range [][]storage.Change{{presence, route}, {route, presence}} {
		m := mirrorOf(t, changes...)
		if got := hits(m); len(got) != 1 || m.Where(got[0].To).Presence != here || !got[0].To.Stored {
			t.Errorf("got %+v", got)
		}
		m = mirrorOf(t, append(changes, subscription(1, 9, groupName, false), removal(1, "t"), removal(1, ""), removal(1, groupName))...)
		if len(hits(m))+len(m.sessions)+len(m.proposals)+len(m.confirmed) != 0 || m.Owner(storage.MailboxID{1}) != nil {
			t.Errorf("something is left: %+v", m)
		}
	}
}

func TestARouteKeepsItsSinceUntilEveryPartitionIsPastIt(t *testing.T) {
	subscribe := func(session byte) storage.Change {
		return dispatch.RouteRecord{
			Route: &dispatch.Route{Filter: "t", Tag: dispatch.NewTag(1, false, 0), Since: dispatch.Ends{5, 9}}, ClientID: "c",
		}.Change(storage.MailboxID{session})
	}
	m := mirrorOf(t, subscribe(1), subscribe(2))
	if m.Passed(dispatch.Ends{5, 8}); len(hits(m)) != 0 {
		t.Fatal("a subscription takes a message from before it was made")
	}
	m.Passed(dispatch.Ends{5, 9})
	if err := m.apply(subscribe(3)); err != nil {
		t.Fatal(err)
	}
	for id, s := range m.sessions {
		if s.routes[0].Since != nil {
			t.Errorf("session %d has kept %v", id[0], s.routes[0].Since)
		}
	}
	if len(hits(m)) != 3 || m.recent.cohorts.Len() != 0 {
		t.Errorf("%d hits, and %d cohorts are left", len(hits(m)), m.recent.cohorts.Len())
	}
}

// Every node pays this for every subscriber in the cluster.
func TestASubscribersMemoryDoesNotGrowWithThePartitions(t *testing.T) {
	const sessions, partitions, most = 20_000, 256, 450
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	m, before := mirrorOf(t), heap()
	ends := make(dispatch.Ends, partitions)
	for i := range sessions {
		ends[0]++
		id := storage.MailboxID{byte(i), byte(i >> 8)}
		route := &dispatch.Route{Filter: fmt.Sprintf("devices/%08d/commands", i), Tag: dispatch.NewTag(1, false, 0), Since: ends}
		record := dispatch.RouteRecord{Route: route, Target: storage.Mailbox{ID: id}, ClientID: fmt.Sprintf("device-%08d", i)}
		if err := errors.Join(m.apply(dispatch.Presence{Node: 1}.Change(dispatch.RouteKey(id, ""))), m.apply(record.Change(id))); err != nil {
			t.Fatal(err)
		}
		if i%100 == 99 {
			m.Passed(slices.Clone(ends))
		}
	}
	each := (heap() - before) / sessions
	if t.Logf("%d bytes each", each); each > most || len(m.sessions) != sessions {
		t.Errorf("%d sessions take %d bytes each, want at most %d", len(m.sessions), each, most)
	}
}

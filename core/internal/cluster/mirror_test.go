package cluster

import (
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
		if len(hits(m))+len(m.sessions)+len(m.routes)+len(m.confirmed) != 0 || m.Routes.Owner(storage.MailboxID{1}) != nil {
			t.Errorf("something is left: %+v", m)
		}
	}
}

package refusals

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/control"
)

var start = time.Unix(1_800_000_000, 0)

func refused(clientID, address string, after time.Duration) control.Event {
	return control.Event{
		Kind: control.Refused, Cause: control.NotAuthorized, Time: start.Add(after),
		ClientID: clientID, Remote: netip.AddrPortFrom(netip.MustParseAddr(address), uint16(after)),
	}
}

func TestAFloodPushesOutOnlyItself(t *testing.T) {
	for name, c := range map[string]struct {
		address  func(i int) string
		attempts int
	}{
		"one address":    {func(int) string { return "192.0.2.1" }, 1},
		"one network":    {func(i int) string { return fmt.Sprintf("2001:db8:0:%x::1", i) }, 1},
		"many addresses": {func(i int) string { return fmt.Sprintf("10.0.%d.%d", i>>8, i&255) }, 2},
	} {
		var l Log
		for i := range c.attempts {
			l.Record(refused("pump", "198.51.100.1", time.Duration(i)))
		}
		for i := range mostEntries + 100 {
			l.Record(refused(fmt.Sprint(i), c.address(i), time.Duration(100+i)))
		}
		entries := l.Entries(start)
		kept := func(id string) bool {
			return slices.ContainsFunc(entries, func(e Entry) bool { return e.ClientID == id })
		}
		if len(entries) != mostEntries || !kept("pump") || kept("0") || !kept(fmt.Sprint(mostEntries+99)) {
			t.Errorf("%s: %d entries; the bystander's is kept: %v", name, len(entries), kept("pump"))
		}
	}
}

func TestAnEntryCountsAndExpiresAfterItsLastRefusal(t *testing.T) {
	var l Log
	long := strings.Repeat("é", 30_000)
	l.Record(refused(long, "192.0.2.1", 0))
	l.Record(refused(long, "192.0.2.1", time.Hour))
	if got := l.Entries(start.Add(lifetime)); len(got) != 1 || got[0].Count != 2 || len(got[0].ClientID) != longestName || !got[0].First.Equal(start) {
		t.Errorf("got %.300v", got)
	}
	if got := l.Entries(start.Add(lifetime + time.Hour)); len(got) != 0 {
		t.Errorf("%d have not expired", len(got))
	}
	if l.Record(refused("other", "192.0.2.2", 2*lifetime)); len(l.entries) != 1 || len(l.sources) != 1 || len(l.victims) != 1 {
		t.Errorf("memory holds %d entries of %d sources", len(l.entries), len(l.sources))
	}
}

func TestOfDisconnectsOnlyAFailedReauthenticationIsARefusal(t *testing.T) {
	var l Log
	for _, id := range []string{"cut off", "renewing"} {
		e := refused(id, "192.0.2.1", 0)
		e.Kind, e.Reauthentication = control.Disconnected, id == "renewing"
		l.Record(e)
	}
	if got := l.Entries(start); len(got) != 1 || got[0].ClientID != "renewing" || got[0].Action != "connect" {
		t.Errorf("got %v", got)
	}
}

package blocklist

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/internal/control"
)

func from(address string) *access.Client {
	return &access.Client{ID: "pump", Remote: netip.AddrPortFrom(netip.MustParseAddr(address), 1)}
}

func TestAddressesMatchHoweverTheyAreWritten(t *testing.T) {
	for _, c := range []struct{ written, stored, inside, outside string }{
		{" 192.0.2.7 ", "192.0.2.7", "192.0.2.7", "192.0.2.8"},
		{"192.0.2.7/32", "192.0.2.7", "::ffff:192.0.2.7", "2001:db8::1"},
		{"192.0.2.7/24", "192.0.2.0/24", "192.0.2.255", "192.0.3.0"},
		{"::ffff:192.0.2.0/120", "192.0.2.0/24", "192.0.2.1", "192.0.3.0"},
		{"0.0.0.0/0", "0.0.0.0/0", "198.51.100.1", "2001:db8::1"},
		{"2001:DB8::/64", "2001:db8::/64", "2001:db8::9", "192.0.2.1"},
		{"fe80::1%eth0", "fe80::1", "fe80::1%eth1", "fe80::2"},
	} {
		var l List
		value, err := Normalize(control.BlockAddress, c.written)
		l.Add(&Entry{Block: control.Block{Kind: control.BlockAddress, Value: value}})
		if err != nil || value != c.stored || l.Match(from(c.inside), time.Now()) == nil || l.Match(from(c.outside), time.Now()) != nil {
			t.Errorf("%+v: stored as %q, %v", c, value, err)
		}
	}
}

func TestLimitsCountWhatIsThereNow(t *testing.T) {
	var l List
	now := time.Now().Truncate(time.Millisecond)
	numbered := func(i int) control.Block {
		return control.Block{Kind: control.BlockUsernamePattern, Value: fmt.Sprint("*", i), Expires: now.Add(time.Duration(i+1) * time.Second)}
	}
	for i := range mostPatterns {
		l.Add(&Entry{Block: numbered(i)})
	}
	if err := l.Room(numbered(mostPatterns)); !errors.As(err, new(control.Refusal)) || l.Room(numbered(0)) != nil {
		t.Errorf("one more gives %v, and a renewal %v", err, l.Room(numbered(0)))
	}
	expired := l.Expired(now.Add(2 * time.Second))
	for _, change := range expired {
		b, _ := Parse(change.Key, change.Value)
		l.Remove(b)
	}
	if err := l.Room(numbered(mostPatterns)); len(expired) != 2 || err != nil {
		t.Errorf("%d have expired, and one more gives %v", len(expired), err)
	}
}

func BenchmarkMatch(b *testing.B) {
	for _, size := range []int{0, 10, mostBlocks} {
		var l List
		for i := range size / 2 {
			l.Add(&Entry{Block: control.Block{Kind: control.BlockClientID, Value: fmt.Sprint("device-", i)}})
			l.Add(&Entry{Block: control.Block{Kind: control.BlockAddress, Value: fmt.Sprintf("10.%d.%d.0/24", i>>8, i&255)}})
			if i < mostPatterns/100 {
				l.Add(&Entry{Block: control.Block{Kind: control.BlockClientIDPattern, Value: fmt.Sprint("fleet-", i, "-*")}})
			}
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for who, now := from("192.0.2.1"), time.Now(); b.Loop(); {
				l.Match(who, now)
			}
		})
	}
}

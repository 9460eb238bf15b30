package engine

import (
	"maps"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
)

func TestTheBudgetTakesDeliveredMessagesAndThenFromTheLargest(t *testing.T) {
	box := func(n byte) storage.Mailbox { return storage.Mailbox{ID: storage.MailboxID{n}} }
	usage := func(n byte, waiting, delivered int64) storage.Usage {
		return storage.Usage{Mailbox: box(n), Waiting: int(waiting), WaitingBytes: waiting, DeliveredBytes: delivered}
	}
	type cuts = map[storage.Mailbox]storage.Shedding
	for name, c := range map[string]struct {
		usages []storage.Usage
		excess int64
		want   cuts
	}{
		"delivered first":  {[]storage.Usage{usage(1, 900, 0), usage(2, 10, 50)}, 80, cuts{box(2): {DeliveredBytes: 50}}},
		"the largest only": {[]storage.Usage{usage(1, 100, 0), usage(2, 900, 0)}, 300, cuts{box(2): {WaitingBytes: 300}}},
		"down to one height": {
			[]storage.Usage{usage(1, 100, 0), usage(2, 900, 0), usage(3, 700, 0)},
			600,
			cuts{box(2): {WaitingBytes: 400}, box(3): {WaitingBytes: 200}},
		},
		"nothing to take": {[]storage.Usage{usage(1, 0, 0)}, 10, cuts{}},
	} {
		if got := cutBacklogs(c.usages, c.excess); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

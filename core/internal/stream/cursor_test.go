package stream

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

// The Store would otherwise take what has been delivered for a backlog, and drop it.
func TestAReaderThatKeepsUpSavesLongBeforeItsMailboxIsFull(t *testing.T) {
	const capacity, quarter = 40, 10
	store := &endless{}
	desk := NewDesk(store, alarm.NewClock(time.Unix(0, 0)), storage.Capacity{Entries: capacity, Bytes: 1 << 20}, time.Hour)
	cursor := desk.Open(storage.Mailbox{}, 1, store, false)
	unsaved := 0
	for seq := uint64(1); seq <= 5*capacity; seq++ {
		cursor.Added(dispatch.Added{Start: seq, End: seq + 1, Entries: []storage.Entry{{Seq: seq}}})
		cursor.Take()
		cursor.Rest(1)
		if desk.EndTurn(); store.saved != nil {
			store.saved()
			store.saved, unsaved = nil, 0
		} else if unsaved++; unsaved >= quarter {
			t.Fatalf("%d entries are unsaved at %d", unsaved, seq)
		}
	}
}

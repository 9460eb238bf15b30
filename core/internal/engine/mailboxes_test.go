package engine

import (
	"reflect"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
)

func TestABatchSavesEachMailboxOnce(t *testing.T) {
	a, b := storage.Mailbox{ID: storage.MailboxID{1}}, storage.Mailbox{ID: storage.MailboxID{2}}
	first, second := storage.Entry{Seq: storage.FirstHeld + 1}, storage.Entry{Seq: storage.FirstHeld + 2}
	keep := []uint64{6, first.Seq, second.Seq}
	lazy, durable := mergeSaves([]storeCall{
		{progress: &storage.Progress{Mailbox: a, Next: 6, Keep: []uint64{5, first.Seq}, Hold: []storage.Entry{first}}, durable: true},
		{progress: &storage.Progress{Mailbox: b, Next: 2}},
		{work: func() {}},
		{progress: &storage.Progress{Mailbox: a, Next: 7, Keep: keep, Hold: []storage.Entry{second}}},
	})
	if want := []storage.Progress{{Mailbox: b, Next: 2}}; !reflect.DeepEqual(lazy, want) {
		t.Errorf("lazy: got %+v, want %+v", lazy, want)
	}
	if want := []storage.Progress{{Mailbox: a, Next: 7, Keep: keep, Hold: []storage.Entry{first, second}}}; !reflect.DeepEqual(durable, want) {
		t.Errorf("durable: got %+v, want %+v", durable, want)
	}
}

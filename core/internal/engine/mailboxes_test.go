package engine

import (
	"bytes"
	"context"
	"log/slog"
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

// damagedStore fails each Save that has a mailbox with an ID that 3 divides.
type damagedStore struct {
	storage.Store
	saved []byte
}

func (s *damagedStore) Save(_ context.Context, progress []storage.Progress, _ bool) error {
	var ids []byte
	for _, p := range progress {
		if p.Mailbox.ID[0]%3 == 0 {
			return storage.ErrCorrupt
		}
		ids = append(ids, p.Mailbox.ID[0])
	}
	s.saved = append(s.saved, ids...)
	return nil
}

func TestOnlyTheDamagedMailboxesOfABatchGoUnsaved(t *testing.T) {
	store := &damagedStore{}
	s := &shard{engine: &Engine{ctx: t.Context(), log: slog.New(slog.DiscardHandler), config: Config{Seams: storage.Seams{Store: store}}}}
	var calls []storeCall
	var refused []byte
	for _, id := range []byte{1, 2, 3, 4, 5, 6, 7, 3} {
		calls = append(calls, storeCall{progress: &storage.Progress{Mailbox: storage.Mailbox{ID: storage.MailboxID{id}}}, saved: func(err error) {
			if err != nil {
				refused = append(refused, id)
			}
		}})
	}
	if err := s.callStore(calls); err != nil {
		t.Fatal(err)
	}
	for _, c := range calls {
		c.finish()
	}
	if !bytes.Equal(store.saved, []byte{1, 2, 4, 5, 7}) || !bytes.Equal(refused, []byte{3, 6, 3}) {
		t.Errorf("saved %v, and refused %v", store.saved, refused)
	}
}

package streams

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzRecord(f *testing.F) {
	f.Add(encodeRecords(1, time.Unix(2, 0), []storage.Entry{{Position: 3, Tag: "a", Body: []byte("x")}, {Position: 9, Tag: "b"}})[0])
	f.Fuzz(func(t *testing.T, data []byte) {
		var first page
		var err error
		if fuzzing.Frugal(t, len(data), func() { first, err = decodeRecord(storage.Record{Data: data}) }); err != nil {
			return
		}
		records := encodeRecords(first.partition, first.at, first.entries)
		if len(records) != 1 {
			return
		}
		second, err := decodeRecord(storage.Record{Data: records[0]})
		if second.weight = first.weight; err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v became %+v, %v", first, second, err)
		}
	})
}

// withState is a Store in which every mailbox has one State.
type withState struct {
	storage.Store
	state []byte
}

func (s withState) Load(context.Context, storage.Mailbox, uint64) (storage.Contents, error) {
	return storage.Contents{State: s.state}, nil
}

func FuzzBookmark(f *testing.F) {
	f.Add((&bookmark{place: place{1, 2, 3, map[int]uint64{0: 4}}, next: 9, flights: []flight{{5, 6}, {7, 8}}, state: []byte("s")}).encode())
	f.Fuzz(func(t *testing.T, state []byte) {
		load := func(state []byte) (bookmark, error) {
			_, b, err := (&Store{progress: withState{state: state}}).loadPlaces(t.Context(), storage.MailboxID{})
			return b, err
		}
		if len(state) > 0 {
			fuzzing.RoundTrip(t, state, load, func(b bookmark) []byte { return b.encode() })
		}
	})
}

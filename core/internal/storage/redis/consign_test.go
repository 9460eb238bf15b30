package redis

import (
	"errors"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
	rig "github.com/weirmq/weir/internal/testrig/redis"
)

// appendTogether makes one Append from each of some partitions, all in one trip.
func appendTogether(t *testing.T, o Options, additions []storage.Addition) []error {
	s := open(t, o)
	send, joined := s.appends.Send, make(chan struct{}, len(additions))
	s.appends.Fits = func([]consignment, consignment) bool {
		joined <- struct{}{}
		return true
	}
	left := make(chan struct{})
	s.appends.Send = func(all []consignment) (int, error) {
		if len(all[0].orders) > 0 {
			return send(all)
		}
		close(left) // the empty one holds the lane until the others have boarded
		for range len(additions) - 1 {
			<-joined
		}
		return 0, nil
	}
	s.appends.Join(consignment{})
	<-left
	errs := make([]error, len(additions))
	_ = flow.Each(len(additions), func(i int) error {
		errs[i] = s.Append(t.Context(), 255*i, time.Now(), additions[i:i+1])
		return nil
	})
	return errs
}

func TestPartitionsThatShareAScriptKeepTheirOwnMarks(t *testing.T) {
	t.Parallel()
	o := at(rig.Shared(t))
	s, m := open(t, o), newMailbox()
	for _, wantAdded := range []bool{true, false} {
		additions := make([]storage.Addition, 6)
		for i := range additions {
			// The bytes of these Positions look like the start of a mark.
			additions[i] = storage.Addition{Mailbox: m, Entries: newEntries(0xff00ff-i, 2, 10)}
		}
		check(t, errors.Join(appendTogether(t, o, additions)...))
		for _, a := range additions {
			if added := a.Start < a.End; added != wantAdded {
				t.Fatalf("an addition went from %d to %d; want it added: %v", a.Start, a.End, wantAdded)
			}
		}
		wantEntries(t, s, m, 0, 2*len(additions))
	}
	check(t, s.Delete(t.Context(), m))
}

func TestADamagedMailboxFailsNoOtherPartitionsAppend(t *testing.T) {
	t.Parallel()
	server := rig.Start(t)
	o := at(server.Addr)
	s, broken, sound := open(t, o), newMailbox(), newMailbox()
	add(t, s, broken, newEntries(1, 2, 10))
	server.Do("HDEL", s.buckets[s.bucketOf(broken.ID)].data, runField(broken.ID, 0))
	errs := appendTogether(t, o, []storage.Addition{
		{Mailbox: broken, Entries: newEntries(3, 1, 10), Capacity: storage.Capacity{Entries: 2}},
		{Mailbox: sound, Entries: newEntries(1, 1, 10)},
	})
	if !errors.Is(errs[0], storage.ErrCorrupt) || errs[1] != nil {
		t.Fatalf("got %v", errs)
	}
	wantEntries(t, s, sound, 0, 1)
}

func TestSizeReturnsToZeroHoweverSmallRunsAreReleased(t *testing.T) {
	t.Parallel()
	server := rig.Start(t)
	s := open(t, at(server.Addr))
	for _, blobAt := range []int{-1, 0, 5} {
		m := newMailbox()
		var added []storage.Addition
		for i := range 12 {
			size := 10 + i
			if i == blobAt {
				size = aloneBytes
			}
			added = append(added, add(t, s, m, newEntries(1+2*i, 2, size)))
		}
		save(t, s, storage.Progress{Mailbox: m, Next: added[3].End - 1, Keep: []uint64{added[1].End - 1}})
		save(t, s, storage.Progress{Mailbox: m, Next: added[9].End, Keep: []uint64{added[1].End - 1, added[7].End - 2}})
		if contents, err := s.Load(t.Context(), m, 0); err != nil || len(contents.Kept) != 2 {
			t.Fatalf("%d entries are in flight, %v", len(contents.Kept), err)
		}
		save(t, s, storage.Progress{Mailbox: m, Next: added[11].End})
		save(t, s, storage.Progress{Mailbox: m, Next: add(t, s, m, newEntries(100, 3, 7)).End})
		if size, err := s.Size(t.Context()); size != 0 || err != nil {
			t.Fatalf("with a blob at %d, Size is %d, %v", blobAt, size, err)
		}
		check(t, s.Delete(t.Context(), m))
	}
	wantNothingLeft(t, server, s)
}

package streams

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// readerBox names the mailbox in the progress Store that has a stream's epoch and
// held entries, and a bookmark as its State.
func readerBox(id storage.MailboxID) storage.Mailbox {
	return storage.Mailbox{ID: id, Kind: storage.Device}
}

// floorBox names the one that has the floor as its State, and as its entries
// copies of those in flight below the floor. Its Kind tells it from a readerBox.
func floorBox(id storage.MailboxID) storage.Mailbox {
	return storage.Mailbox{ID: inverse(id), Kind: storage.Stream}
}

func inverse(id storage.MailboxID) storage.MailboxID {
	for i := range id {
		id[i] = ^id[i]
	}
	return id
}

// bookmark is a reader's saved progress.
type bookmark struct {
	// place is at next, or beyond it if entries were shed before they were taken.
	place   place
	next    uint64
	flights []flight
	state   []byte
}

type flight struct {
	seq  uint64
	size int
}

func (b *bookmark) findFlight(seq uint64) (int, bool) {
	return slices.BinarySearchFunc(b.flights, seq, func(f flight, seq uint64) int { return cmp.Compare(f.seq, seq) })
}

func (b *bookmark) inFlight(seq uint64) bool {
	if seq >= b.next {
		return false
	}
	_, found := b.findFlight(seq)
	return found
}

func (b *bookmark) encode() []byte {
	data := pack.Number(pack.Number(b.place.encode(), b.next), len(b.flights))
	var last uint64
	for _, f := range b.flights {
		data, last = pack.Number(pack.Number(data, f.seq-last), f.size), f.seq
	}
	return pack.Bytes(data, b.state)
}

// loadBookmark also returns the held entries.
func (s *Store) loadBookmark(ctx context.Context, id storage.MailboxID, epoch uint64) (bookmark, []storage.Entry, error) {
	contents, err := s.progress.Load(ctx, readerBox(id), epoch)
	if err != nil || len(contents.State) == 0 {
		return bookmark{place: origin()}, nil, err
	}
	at, r := decodePlace(contents.State)
	b := bookmark{place: at, next: r.Number(), flights: make([]flight, r.Count())}
	var last uint64
	for i := range b.flights {
		last += r.Number()
		b.flights[i] = flight{last, int(r.Number())}
	}
	b.state = r.Bytes()
	return b, contents.Kept, unreadable(id, r.Err())
}

func (s *Store) loadFloor(ctx context.Context, id storage.MailboxID) (place, error) {
	contents, err := s.progress.Load(ctx, floorBox(id), 0)
	if err != nil || len(contents.State) == 0 {
		return origin(), err
	}
	floor, r := decodePlace(contents.State)
	return floor, unreadable(id, r.Err())
}

func (s *Store) loadPlaces(ctx context.Context, id storage.MailboxID) (floor place, b bookmark, err error) {
	if floor, err = s.loadFloor(ctx, id); err == nil {
		b, _, err = s.loadBookmark(ctx, id, 0)
	}
	return floor, b, err
}

func unreadable(id storage.MailboxID, err error) error {
	if err != nil {
		return fmt.Errorf("the progress through %s: %w", topicName(id), err)
	}
	return nil
}

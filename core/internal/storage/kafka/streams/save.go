package streams

import (
	"cmp"
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/batch"
)

// Save implements storage.Store. It needs Kafka only for entries that were not
// read on this node, or too long ago.
func (s *Store) Save(ctx context.Context, progress []storage.Progress, durable bool) error {
	return batch.Save(progress, func(progress []storage.Progress) error {
		bookmarks, stored := make([]bookmark, len(progress)), make([]storage.Progress, len(progress))
		for i := range progress {
			p := &progress[i]
			err := s.withReader(ctx, p.Mailbox.ID, func(r *reader) (err error) {
				bookmarks[i], err = s.mark(ctx, r, p)
				return err
			})
			if err != nil {
				return err
			}
			held, _ := slices.BinarySearch(p.Keep, storage.FirstHeld)
			stored[i] = storage.Progress{Mailbox: readerBox(p.Mailbox.ID), Epoch: p.Epoch, Keep: p.Keep[held:], Hold: p.Hold, State: bookmarks[i].encode()}
		}
		if err := s.progress.Save(ctx, stored, durable); err != nil {
			return err
		}
		for i := range progress {
			p := &progress[i]
			err := s.withReader(ctx, p.Mailbox.ID, func(r *reader) error {
				if p.Fenced = stored[i].Fenced; p.Fenced {
					r.forget()
				} else {
					r.saved = bookmarks[i]
					r.window.dropBefore(cmp.Or(r.rereading, r.saved.next), 0, 0)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// mark works out the bookmark that a save leads to.
func (s *Store) mark(ctx context.Context, r *reader, p *storage.Progress) (bookmark, error) {
	if !r.known || r.epoch != p.Epoch {
		if err := s.refresh(ctx, p.Mailbox.ID, r); err != nil {
			return bookmark{}, err
		}
		r.epoch = p.Epoch
	}
	b := bookmark{place: latest(r.saved.place, r.floor), state: p.State, flights: make([]flight, 0, len(p.Keep))}
	keep := p.Keep
	for ; len(keep) > 0 && keep[0] < b.place.seq; keep = keep[1:] {
		if i, found := r.saved.findFlight(keep[0]); found {
			b.flights = append(b.flights, r.saved.flights[i])
		}
	}
	take := func(taken page) int {
		for ; len(keep) > 0 && keep[0] <= taken.entries[len(taken.entries)-1].Seq; keep = keep[1:] {
			for _, entry := range taken.within(keep[0], keep[0]+1).entries {
				b.flights = append(b.flights, flight{entry.Seq, len(entry.Body)})
			}
		}
		return len(taken.entries)
	}
	if r.window.covers(b.place.seq, p.Next) {
		for _, taken := range r.window.pages {
			if taken = taken.within(b.place.seq, p.Next); len(taken.entries) > 0 {
				b.place.pass(taken.partition, taken.entries[:take(taken)])
			}
		}
		b.place.skipTo(p.Next)
	} else if err := s.scan(ctx, p.Mailbox.ID, &b.place, p.Next, take); err != nil {
		return bookmark{}, err
	}
	// No reader can have taken an entry that has yet to come.
	b.next = max(r.saved.next, min(p.Next, b.place.seq))
	return b, nil
}

package streams

import (
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

// answer is what a Read has found so far.
type answer struct {
	entries                []storage.Entry
	next                   uint64
	roomEntries, roomBytes int
}

func (a *answer) full() bool { return a.roomEntries <= 0 || a.roomBytes <= 0 }

// take adds what a reader's window has from next on.
func (a *answer) take(r *reader) {
	a.next = max(a.next, r.floor.seq)
	for _, p := range r.window.pages {
		entries := p.within(a.next, storage.FirstHeld).entries
		a.entries = slices.Grow(a.entries, min(len(entries), a.roomEntries))
		for _, entry := range entries {
			if a.full() {
				return
			}
			if a.next = entry.Seq + 1; !r.saved.inFlight(entry.Seq) {
				a.entries = append(a.entries, entry)
				a.roomEntries, a.roomBytes = a.roomEntries-1, a.roomBytes-len(entry.Body)
			}
		}
	}
	a.next = max(a.next, r.window.to.seq)
}

// Read implements storage.Store.
func (s *Store) Read(ctx context.Context, mailbox storage.Mailbox, from uint64, maxEntries, maxBytes int) ([]storage.Entry, uint64, error) {
	a := answer{next: from, roomEntries: max(maxEntries, 1), roomBytes: max(maxBytes, 1)}
	err := s.withReader(ctx, mailbox.ID, func(r *reader) error {
		if err := s.aim(ctx, mailbox.ID, r, from); err != nil {
			return err
		}
		err := s.fill(ctx, mailbox.ID, r, &a)
		if r.rereading = 0; a.next < r.saved.next {
			r.rereading = a.next
		}
		return err
	})
	if err != nil {
		return nil, from, err
	}
	return a.entries, a.next, nil
}

// aim makes sure that the window starts no later than from, and not much earlier.
func (s *Store) aim(ctx context.Context, id storage.MailboxID, r *reader, from uint64) error {
	if w := &r.window; r.known && w.covers(from, from) {
		floor, err := s.loadFloor(ctx, id) // any node may have shed
		if err != nil {
			return err
		}
		r.floor = floor
	} else if err := s.refresh(ctx, id, r); err != nil {
		return err
	}
	start := r.floor
	if r.saved.next <= from {
		start = latest(start, r.saved.place)
	}
	if !r.window.covers(max(from, start.seq), start.seq) {
		r.window = window{from: start.seq, to: start.clone()}
	}
	return nil
}

func (s *Store) fill(ctx context.Context, id storage.MailboxID, r *reader, a *answer) error {
	w := &r.window
	sc := scanner{store: s, id: id, at: &w.to, visit: w.add}
	for a.take(r); !a.full() && (len(a.entries) == 0 || !sc.nearEnd); a.take(r) {
		w.dropBefore(a.next, windowWeight, windowPages)
		fetch := sc.step
		if len(a.entries) == 0 {
			fetch = sc.advance
		}
		moved, err := fetch(ctx, fetchBytes)
		if sc.shed != nil {
			r.floor = *sc.shed
		}
		if !moved || err != nil {
			a.next = w.to.seq
			return err
		}
	}
	return nil
}

// Load implements storage.Store.
func (s *Store) Load(ctx context.Context, mailbox storage.Mailbox, epoch uint64) (contents storage.Contents, err error) {
	id := mailbox.ID
	err = s.withReader(ctx, id, func(r *reader) error {
		r.forget()
		saved, held, err := s.loadBookmark(ctx, id, epoch)
		if err != nil {
			return err
		}
		floor, err := s.loadFloor(ctx, id)
		if err != nil {
			return err
		}
		end, err := s.topics.End(ctx, topicName(id))
		if err != nil {
			return err
		}
		if max(saved.place.seq, floor.seq) > seqAt(end) {
			if floor, saved, err = s.startOver(ctx, id, epoch, saved, held); err != nil {
				return err
			}
		}
		kept, err := s.gather(ctx, id, saved.flights)
		if err != nil {
			return err
		}
		r.known, r.epoch, r.floor, r.saved = true, epoch, floor, saved
		contents = storage.Contents{Next: saved.next, State: saved.state, Kept: append(kept, held...), End: seqAt(end)}
		return nil
	})
	return contents, err
}

// startOver drops the places in a topic that has been deleted behind the Store's
// back. The reader would otherwise skip as many new records as it had read.
func (s *Store) startOver(ctx context.Context, id storage.MailboxID, epoch uint64, old bookmark, held []storage.Entry) (place, bookmark, error) {
	s.log.Error("a stream's Kafka topic has lost records, so its reader starts again from the beginning", "stream", topicName(id))
	saved := bookmark{place: origin(), state: old.state}
	progress := storage.Progress{Mailbox: readerBox(id), Epoch: epoch, State: saved.encode()}
	for _, entry := range held {
		progress.Keep = append(progress.Keep, entry.Seq)
	}
	err := s.progress.Delete(ctx, floorBox(id))
	if err == nil {
		err = s.progress.Save(ctx, []storage.Progress{progress}, true)
	}
	return origin(), saved, err
}

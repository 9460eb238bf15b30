package mailbox

import (
	"context"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/batch"
)

// Save implements storage.Store.
func (s *Store) Save(ctx context.Context, progress []storage.Progress, durable bool) error {
	if err := s.db.Err(ctx); err != nil {
		return err
	}
	return batch.Save(progress, func(progress []storage.Progress) error { return s.save(ctx, progress, durable) })
}

func (s *Store) save(ctx context.Context, progress []storage.Progress, durable bool) error {
	var saved []storage.MailboxID
	for i := range progress {
		p := &progress[i]
		st := s.stripe(p.Mailbox.ID)
		st.Lock()
		if p.Fenced = p.Epoch < st.epochs[p.Mailbox.ID]; !p.Fenced {
			b := st.box(p.Mailbox.ID)
			st.touch(p.Mailbox, b)
			st.scratch = b.save(p, st.scratch)
		}
		st.Unlock()
		if durable && !p.Fenced {
			saved = append(saved, p.Mailbox.ID)
		}
	}
	if len(saved) == 0 {
		return nil
	}
	return s.flush(ctx, saved)
}

// save applies a reader's progress. It returns scratch, empty, for next time.
func (b *box) save(p *storage.Progress, scratch []flight) []flight {
	// No reader can have taken an entry that has yet to come.
	b.next = max(b.next, min(p.Next, b.end.seq))
	b.state = p.State

	before, recent := b.flights, b.recent.from(b.head.seq)
	var last uint64
	for _, seq := range p.Keep {
		if seq <= last {
			continue
		}
		last = seq
		for len(before) > 0 && before[0].seq < seq {
			before = before[1:]
		}
		for len(recent) > 0 && recent[0].end() <= seq {
			recent = recent[1:]
		}
		var entry *storage.Entry
		if seq >= storage.FirstHeld {
			entry = findHeld(p.Hold, seq)
		}
		waiting := seq >= b.head.seq && seq < b.next
		if waiting && len(recent) > 0 && recent[0].seq <= seq {
			entry = &recent[0].entries[seq-recent[0].seq]
		}
		switch {
		case entry != nil:
			scratch = append(scratch, flight{seq: seq, since: b.version, inMemory: true, tag: entry.Tag, body: entry.Body})
		case waiting:
			scratch = append(scratch, flight{seq: seq})
		case len(before) > 0 && before[0].seq == seq:
			scratch = append(scratch, before[0])
		}
	}
	clear(b.flights)
	b.flights = append(b.flights[:0], scratch...)
	b.take(b.next)
	clear(scratch)
	return scratch[:0]
}

func findHeld(held []storage.Entry, seq uint64) *storage.Entry {
	// Readers tend to number them in a row.
	if len(held) > 0 {
		if guess := seq - held[0].Seq; guess < uint64(len(held)) && held[guess].Seq == seq {
			return &held[guess]
		}
	}
	for i := range held {
		if held[i].Seq == seq {
			return &held[i]
		}
	}
	return nil
}

package mailbox

import (
	"bytes"
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

// batchSize is where a batch takes no further mailbox. A durable Save waits for
// one batch of a Sync, not for all.
const batchSize = 1 << 20

// Sync implements storage.Store.
func (s *Store) Sync(ctx context.Context) error {
	var ids []storage.MailboxID
	for i := range s.stripes {
		st := &s.stripes[i]
		st.Lock()
		for id := range st.changed {
			ids = append(ids, id)
		}
		if len(st.changed) == 0 {
			st.changed = nil // a map never shrinks
		}
		st.Unlock()
	}
	return s.flush(ctx, ids)
}

// flush stores mailboxes, and syncs them and whatever was flushed earlier.
func (s *Store) flush(ctx context.Context, ids []storage.MailboxID) error {
	slices.SortFunc(ids, func(a, b storage.MailboxID) int { return bytes.Compare(a[:], b[:]) })
	ids = slices.Compact(ids)
	shared := s.findShared(ids)
	for more := true; more; more = len(ids) > 0 {
		err := s.db.Update(ctx, func(batch *kv.Batch) (err error) {
			ids, err = s.fill(ctx, batch, ids, shared)
			batch.Durable = len(ids) == 0
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// snapshot is a box as a flush found it.
type snapshot struct {
	*view
	box     *box
	version uint64
	// header is the stored one before the batch is built, and the new one after.
	header []byte
}

// fill puts some of the mailboxes in a batch, and returns the rest. Memory is
// left alone until the batch has applied, so a failure needs no undoing.
func (s *Store) fill(ctx context.Context, batch *kv.Batch, ids []storage.MailboxID, shared sharing) ([]storage.MailboxID, error) {
	keys, err := s.db.Iterate(ctx, nil, nil)
	if err != nil {
		return nil, err
	}
	defer keys.Close()
	w := writer{batch: batch, keys: keys, bodies: references{shared: shared, totals: s.totals, changes: map[bodyID]change{}}}
	var written []snapshot
	for ; len(ids) > 0 && batch.Len()+w.bodies.newBytes < batchSize; ids = ids[1:] {
		snap, changed := s.stripe(ids[0]).snapshot(ids[0], keys)
		if !changed {
			continue
		}
		if snap.header, err = w.mailbox(snap.view, snap.header); err != nil {
			return nil, err
		}
		written = append(written, snap)
	}
	if err := w.bodies.write(batch, keys, s.totals.lastBody); err != nil {
		return nil, err
	}
	batch.Applied = func() {
		for _, snap := range written {
			s.stripe(snap.id).settle(snap)
		}
		s.size.Add(w.growth - (w.bodies.totals.saved - s.totals.saved))
		s.totals = w.bodies.totals
	}
	return ids, nil
}

func (st *stripe) snapshot(id storage.MailboxID, keys *kv.Iter) (snap snapshot, changed bool) {
	st.Lock()
	defer st.Unlock()
	b := st.changed[id]
	if b == nil {
		return snap, false
	}
	snap = snapshot{b.view(id, keys), b, b.version, st.stored[id]}
	snap.recent, b.flushing = b.recent.clone(), b.end.seq
	return snap, true
}

// settle lets go of what a snapshot has put in the database.
func (st *stripe) settle(snap snapshot) {
	st.Lock()
	defer st.Unlock()
	if snap.header == nil {
		delete(st.stored, snap.id)
	} else {
		st.stored[snap.id] = snap.header
	}
	b := snap.box
	if st.changed[snap.id] != b {
		return // deleted since
	}
	if b.stored = snap.end.seq; b.packer != nil {
		b.packer.dropBefore(b.stored)
	}
	if b.version == snap.version {
		delete(st.changed, snap.id)
		return
	}
	b.recent.dropBefore(snap.end)
	if snap.first.seq > b.first.known.seq {
		b.first.known = snap.first.known
	}
	if snap.head.seq > b.head.known.seq {
		b.head.known = snap.head.known
	}
	for i, f := range b.flights {
		if f.since <= snap.version {
			b.flights[i] = flight{seq: f.seq}
		}
	}
}

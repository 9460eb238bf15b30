// Package mailbox is the storage.Store of one node: a write-behind layer in
// memory over a database.
//
// A mailbox at rest is only its encoded header. A write thaws it into a box,
// which gathers changes in memory until a flush stores what is left of them and
// freezes it again. Flushes take turns, and each stores whole mailboxes in one
// batch, so the database always holds a state that each mailbox once had.
package mailbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

const stripeCount = 64

// Store implements storage.Store.
type Store struct {
	db      *kv.DB
	seed    maphash.Seed
	stripes [stripeCount]stripe
	// totals belongs to whoever has the database's turn.
	totals totals
	size   atomic.Int64
}

// stripe is a share of the mailboxes. Its lock is never held during I/O.
type stripe struct {
	sync.Mutex
	// stored has the header of every mailbox in the database.
	stored map[storage.MailboxID][]byte
	// changed has the mailboxes that differ from what is stored.
	changed map[storage.MailboxID]*box
	// epochs are not stored, as no reader outlives this process.
	epochs map[storage.MailboxID]uint64
	// scratch saves Save an allocation.
	scratch []flight
}

// Open reads the header of every mailbox in db.
func Open(db *kv.DB) (*Store, error) {
	s := &Store{db: db, seed: maphash.MakeSeed()}
	for i := range s.stripes {
		s.stripes[i].stored = map[storage.MailboxID][]byte{}
		s.stripes[i].epochs = map[storage.MailboxID]uint64{}
	}
	keys, err := db.Iterate(context.Background(), nil, nil)
	if err != nil {
		return nil, err
	}
	defer keys.Close()
	if s.totals, err = loadTotals(keys); err != nil {
		return nil, err
	}
	var size, overhead int64
	var h header
	for found := keys.Seek([]byte{headerPrefix}); found && keys.Key()[0] == headerPrefix; found = keys.Next() {
		var id storage.MailboxID
		if copy(id[:], keys.Key()[1:]) != len(id) || !h.decode(keys.Value()) {
			return nil, damaged(id, "its header")
		}
		s.stripe(id).stored[id] = bytes.Clone(keys.Value())
		size += h.size()
		overhead += int64(len(keys.Key())+len(keys.Value())) + int64(h.end.seq-h.first.seq)*recordOverhead
	}
	if err := keys.Err(); err != nil {
		return nil, err
	}
	s.size.Store(size - s.totals.saved)
	// The last process may have stopped before it reclaimed what it deleted.
	db.Discard(db.TableBytes() - (s.size.Load()+overhead)*3/2)
	return s, nil
}

// Size implements storage.Store.
func (s *Store) Size(ctx context.Context) (int64, error) { return max(s.size.Load(), 0), s.db.Err(ctx) }

// Delete implements storage.Store.
func (s *Store) Delete(ctx context.Context, mailbox storage.Mailbox) error {
	if err := s.db.Err(ctx); err != nil {
		return err
	}
	st := s.stripe(mailbox.ID)
	st.Lock()
	defer st.Unlock()
	delete(st.epochs, mailbox.ID)
	if st.changed[mailbox.ID] != nil || st.stored[mailbox.ID] != nil {
		st.track(mailbox.ID, newBox())
	}
	return nil
}

func (s *Store) stripe(id storage.MailboxID) *stripe {
	folded := binary.LittleEndian.Uint64(id[:]) ^ binary.BigEndian.Uint64(id[8:])
	return &s.stripes[maphash.Comparable(s.seed, folded)%stripeCount]
}

// box returns a mailbox as it is now. A change to it must be followed by touch.
func (st *stripe) box(id storage.MailboxID) *box {
	if b := st.changed[id]; b != nil {
		return b
	}
	return thaw(st.stored[id])
}

// touch notes that a box has changed, which also makes it exist.
func (st *stripe) touch(mailbox storage.Mailbox, b *box) {
	if !b.exists() {
		b.begin(mailbox.Kind)
	}
	if b.version == 0 {
		st.track(mailbox.ID, b)
	}
	b.version++
}

func (st *stripe) track(id storage.MailboxID, b *box) {
	if st.changed == nil {
		st.changed = map[storage.MailboxID]*box{}
	}
	st.changed[id] = b
}

func damaged(id storage.MailboxID, what string) error {
	return fmt.Errorf("mailbox %x: %s cannot be read: %w", id, what, storage.ErrCorrupt)
}

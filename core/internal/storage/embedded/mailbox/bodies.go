package mailbox

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

// leastShared is the size below which a copy is cheaper than a reference.
const leastShared = 256

// bodyID names a body that is stored apart from its entries. It is never 0.
type bodyID uint64

func (id bodyID) key(prefix byte) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), prefix), uint64(id))
}

// totals is what is stored about the separate bodies as a whole.
type totals struct {
	lastBody bodyID
	// saved is the bytes that sharing them saves.
	saved int64
}

func loadTotals(keys *kv.Iter) (totals, error) {
	value, found := lookUp(keys, []byte{totalsPrefix})
	if !found {
		return totals{}, keys.Err()
	}
	d := decoder{data: value}
	t := totals{bodyID(d.number()), int64(d.number())}
	if d.failed {
		return t, fmt.Errorf("the mailboxes' totals cannot be read: %w", storage.ErrCorrupt)
	}
	return t, nil
}

// identity is the same for bodies that are the same memory.
type identity struct {
	start *byte
	size  int
}

// sharing lasts for one flush. It has the bodies that occur more than once in
// it, each with the ID that it was given, or 0.
type sharing map[identity]bodyID

// findShared looks through what a flush of these mailboxes is going to write.
func (s *Store) findShared(ids []storage.MailboxID) sharing {
	shared, seen := sharing{}, map[identity]bool{}
	if len(ids) < 2 {
		return shared
	}
	note := func(body []byte) {
		if len(body) >= leastShared {
			key := identity{&body[0], len(body)}
			if seen[key] {
				shared[key] = 0
			} else {
				seen[key] = true
			}
		}
	}
	var recent []run
	var flights []flight
	for _, id := range ids {
		recent, flights = recent[:0], flights[:0]
		st := s.stripe(id)
		st.Lock()
		if b := st.changed[id]; b != nil {
			recent, flights = append(recent, b.recent.live()...), append(flights, b.flights...)
		}
		st.Unlock()
		for _, r := range recent {
			for i := range r.entries {
				note(r.entries[i].Body)
			}
		}
		for i := range flights {
			note(flights[i].body)
		}
	}
	return shared
}

// references gathers what one batch does to the separate bodies.
type references struct {
	shared  sharing
	totals  totals
	changes map[bodyID]change
	// newBytes is the size of the bodies that got their ID in this batch.
	newBytes int
}

type change struct {
	count, size int64
	// body is there if the batch has it in memory.
	body []byte
}

// place returns the ID under which a body is stored, or 0 if its entry holds it.
func (r *references) place(body []byte) bodyID {
	if len(body) < leastShared {
		return 0
	}
	key := identity{&body[0], len(body)}
	id, isShared := r.shared[key]
	if !isShared && len(body) <= chunkSize {
		return 0
	}
	if id == 0 {
		r.totals.lastBody++
		id = r.totals.lastBody
		r.shared[key] = id
		r.newBytes += len(body)
	}
	r.changes[id] = change{r.changes[id].count + 1, int64(len(body)), body}
	return id
}

func (r *references) adjust(id bodyID, size, by int64) {
	c := r.changes[id]
	r.changes[id] = change{c.count + by, size, c.body}
}

// write stores the new counts. A body comes with its first reference and goes
// with its last. IDs beyond lastStored are new.
func (r *references) write(batch *kv.Batch, keys *kv.Iter, lastStored bodyID) error {
	if len(r.changes) == 0 {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(r.changes)) {
		c, countKey := r.changes[id], id.key(countPrefix)
		var before int64
		if id <= lastStored {
			value, _ := lookUp(keys, countKey)
			before = int64((&decoder{data: value}).number())
		}
		after := before + c.count
		switch {
		case keys.Err() != nil || after < 0 || before == 0 && c.body == nil:
			return cmp.Or(keys.Err(), fmt.Errorf("the count of shared body %d is wrong: %w", id, storage.ErrCorrupt))
		case after == 0:
			batch.Delete(countKey)
			batch.Delete(id.key(bodyPrefix))
			batch.Frees(c.size)
		case before == 0:
			batch.Set(id.key(bodyPrefix), c.body)
			fallthrough
		default:
			batch.Set(countKey, appendNumbers(nil, uint64(after)))
		}
		r.totals.saved += (max(after-1, 0) - max(before-1, 0)) * c.size
	}
	batch.Set([]byte{totalsPrefix}, appendNumbers(nil, uint64(r.totals.lastBody), uint64(r.totals.saved)))
	return nil
}

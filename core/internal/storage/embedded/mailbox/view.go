package mailbox

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

// view is a mailbox at one moment, to be read without its lock.
type view struct {
	ledger
	id      storage.MailboxID
	flights []flight
	// keys has the entries before stored, and packed those before loose. recent has
	// the rest, if asked for.
	keys   *kv.Iter
	stored uint64
	packed []packedChunk
	loose  point
	recent runs
	// reading must not reuse the memory of packed before close.
	reading *packer
}

// view must be called under the stripe's lock: no flush can then have deleted
// anything that the box still counts on.
func (s *Store) view(ctx context.Context, id storage.MailboxID, b *box) (*view, error) {
	keys, err := s.db.Iterate(ctx, nil, nil)
	if err != nil {
		return nil, err
	}
	v := b.view(id, keys)
	if v.reading = b.packer; v.reading != nil {
		v.reading.readers.Add(1)
	}
	return v, nil
}

func (b *box) view(id storage.MailboxID, keys *kv.Iter) *view {
	v := &view{ledger: b.ledger, id: id, flights: slices.Clone(b.flights), keys: keys, stored: b.stored, loose: b.loose()}
	if v.marks = slices.Clone(b.marks); b.packer != nil {
		v.packed = slices.Clone(b.packer.chunks)
	}
	return v
}

func (v *view) close() {
	if v.keys.Close(); v.reading != nil {
		v.reading.readers.Add(-1)
	}
}

// walk visits the entries from a Seq on, until visit returns false. A record
// and its body are valid only during the visit, which must not move v.keys.
func (v *view) walk(from uint64, visit func(*record) bool) error {
	more := true
	visitChunk := func(c *chunk) bool {
		if c.last >= v.end.seq {
			c.decoder = decoder{failed: true}
		}
		for more && c.next() {
			if c.seq >= from {
				more = visit(&c.record)
			}
		}
		return more
	}
	if err := eachChunk(v.keys, v.id, from, v.stored, visitChunk); err != nil || !more {
		return err
	}
	var c chunk
	for _, packed := range packedFrom(v.packed, from) {
		if c.open(packed.last, packed.data); !visitChunk(&c) {
			return nil
		}
	}
	var r record
	for _, run := range v.recent.from(from) {
		r.point = run.point
		for _, entry := range run.entries {
			r.size, r.tag, r.body = len(entry.Body), entry.Tag, entry.Body
			if r.seq >= from && !visit(&r) {
				return nil
			}
			r.seq++
			r.offset += int64(r.size)
		}
	}
	return nil
}

// pick visits the entries with the given Seqs, which rise.
func (v *view) pick(seqs []uint64, visit func(*record)) error {
	const worthSeeking = 256
	for len(seqs) > 0 {
		before := len(seqs)
		err := v.walk(seqs[0], func(r *record) bool {
			if r.seq == seqs[0] {
				visit(r)
				seqs = seqs[1:]
			}
			return len(seqs) > 0 && seqs[0]-r.seq < worthSeeking
		})
		if err != nil {
			return err
		}
		if len(seqs) == before {
			return v.missing("an entry")
		}
	}
	return nil
}

// resolve makes both cursors exact.
func (v *view) resolve() error {
	for _, c := range []*cursor{&v.first, &v.head} {
		if c.seq == v.first.known.seq {
			c.known = v.first.known
		}
		if !c.exact() {
			if err := v.pick([]uint64{c.seq}, func(r *record) { c.known = r.point }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *view) separateBody(id bodyID) ([]byte, error) {
	body, found := lookUp(v.keys, id.key(bodyPrefix))
	if !found {
		return nil, v.missing("a body")
	}
	return bytes.Clone(body), nil
}

// missing explains why something that must be stored was not found.
func (v *view) missing(what string) error { return cmp.Or(v.keys.Err(), damaged(v.id, what)) }

// lookUp returns a key's value. If it finds none, keys may have failed.
func lookUp(keys *kv.Iter, key []byte) (value []byte, found bool) {
	if keys.Seek(key) && bytes.Equal(keys.Key(), key) {
		return keys.Value(), true
	}
	return nil, false
}

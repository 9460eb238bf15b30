package mailbox

import (
	"bytes"
	"errors"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

// Each range delete slows reads until it is compacted away, so fewer entries
// and bytes than these are deleted chunk by chunk.
const (
	rangeDeleteEntries = 4096
	rangeDeleteBytes   = 8 * chunkSize
)

// leastLoad is the size from which a mailbox's new chunks are worth a file of their own.
const leastLoad = 2 << 20

// writer fills a batch with the difference between mailboxes and their headers.
type writer struct {
	batch *kv.Batch
	// keys is the database before the batch.
	keys   *kv.Iter
	bodies references
	// growth is the change in the sizes of the mailboxes.
	growth int64
	buffer []byte
}

// mailbox stores v, and returns its new header, or nil if it was deleted.
func (w *writer) mailbox(v *view, stored []byte) ([]byte, error) {
	old := storedHeader(stored)
	w.growth -= old.size()
	erased := old.exists() && old.life != v.life
	if erased {
		if err := w.erase(v.id, &old); err != nil {
			return nil, err
		}
		w.batch.Frees(int64(len(stored)))
		old = storedHeader(nil)
	}
	if !v.exists() {
		return nil, nil
	}

	if err := v.resolve(); err != nil {
		return nil, err
	}
	flights, err := w.flights(v, old.flights)
	if err != nil {
		return nil, err
	}
	gone := v.first.known
	if gone.seq > old.end.seq {
		gone = old.end
	}
	if err := w.release(v.id, &old, gone); err != nil {
		return nil, err
	}
	h := header{ledger: v.ledger, references: old.references + w.chunks(v, !erased), flights: flights}
	w.growth += h.size()
	w.buffer = h.append(w.buffer[:0])
	w.batch.Set(headerKey(v.id), w.buffer)
	return bytes.Clone(w.buffer), nil
}

// erase deletes all that a header describes.
func (w *writer) erase(id storage.MailboxID, h *header) error {
	err := w.release(id, h, h.end)
	if errors.Is(err, storage.ErrCorrupt) {
		// Deleting a damaged mailbox is the way to be rid of it, and worth the
		// separate bodies that are never released.
		w.keys.ClearErr()
		w.batch.DeleteRange(chunkKey(id, 0), chunkKey(id, h.end.seq))
	} else if err != nil {
		return err
	}
	w.land(id, h.flights, nil)
	w.batch.Delete(headerKey(id))
	return nil
}

// release deletes a header's entries before a point. A chunk stays until its
// last entry goes, but a separate body is let go at once.
func (w *writer) release(id storage.MailboxID, h *header, before point) error {
	from := h.first.known
	count, freed := before.seq-from.seq, before.offset-from.offset
	asRange := count >= rangeDeleteEntries || freed >= rangeDeleteBytes
	if asRange {
		w.batch.DeleteRange(chunkKey(id, from.seq), chunkKey(id, before.seq))
	}
	var err error
	if !asRange || h.references > 0 {
		err = eachChunk(w.keys, id, from.seq, before.seq, func(c *chunk) bool {
			for h.references > 0 && c.next() && c.seq < before.seq {
				if c.seq >= from.seq && c.separate != 0 {
					w.bodies.adjust(c.separate, int64(c.size), -1)
					h.references--
					freed -= int64(c.size)
				}
			}
			if !asRange && c.last < before.seq {
				w.batch.Delete(chunkKey(id, c.last))
			}
			return !asRange || h.references > 0
		})
	}
	w.batch.Frees(freed + int64(count)*recordOverhead)
	return err
}

// chunks stores the entries in memory, and counts those with a separate body.
// vacant says that the batch deletes no chunk where they go.
func (w *writer) chunks(v *view, vacant bool) (references uint64) {
	var separate []separateEntry
	size := v.end.offset - v.loose.offset + int64(v.end.seq-v.loose.seq)*recordOverhead
	for _, c := range packedFrom(v.packed, v.first.seq) {
		size += int64(len(c.data))
	}
	for _, run := range v.recent.live() {
		for i := range run.entries {
			if body := run.entries[i].Body; len(body) >= leastShared {
				if id := w.bodies.place(body); id != 0 {
					separate = append(separate, separateEntry{run.seq + uint64(i), id})
					size -= int64(len(body))
				}
			}
		}
	}
	if vacant && size >= leastLoad {
		w.batch.Load(kv.Load{
			Start: chunkKey(v.id, v.stored), End: chunkKey(v.id, v.end.seq), Size: int(size),
			All: func(yield func(key, value []byte) bool) { v.encodeChunks(nil, separate, yield) },
		})
	} else {
		w.buffer = v.encodeChunks(w.buffer, separate, func(key, value []byte) bool {
			w.batch.Set(key, value)
			return true
		})
	}
	return uint64(len(separate))
}

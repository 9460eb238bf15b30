package mailbox

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

// groupSize is where a group ends. A group is entries that one flush found new in
// flight, under one key, which stays until the last of them lands.
const groupSize = 8 << 10

// flights stores the entries that are new in flight, deletes those that no
// longer are, and returns the list for the header.
func (w *writer) flights(v *view, old []storedFlight) ([]storedFlight, error) {
	flights := make([]storedFlight, 0, len(v.flights))
	var landed []storedFlight
	for _, f := range old {
		// One that is in memory again has been held anew.
		if i, found := findFlight(v.flights, f.seq); found && !v.flights[i].inMemory {
			flights = append(flights, f)
		} else {
			landed = append(landed, f)
		}
	}
	stay := flights
	var (
		group, previous uint64
		e               encoder
	)
	for _, f := range stay {
		group = max(group, f.group)
	}
	w.land(v.id, landed, stay)

	w.buffer = w.buffer[:0]
	endGroup := func() {
		if len(w.buffer) > 0 {
			w.batch.Set(flightKey(v.id, group), w.buffer)
			w.buffer = w.buffer[:0]
		}
	}
	store := func(r *record) {
		if len(w.buffer)+len(r.body) > groupSize {
			endGroup()
		}
		if len(w.buffer) == 0 {
			group, previous, e = group+1, 0, encoder{}
		}
		w.buffer = e.append(binary.AppendUvarint(w.buffer, r.seq-previous), 0, r.tag, r.body, r.size, r.separate)
		flights, previous = append(flights, storedFlight{r.seq, int64(r.size), r.separate, group}), r.seq
	}
	var inChunks []uint64
	for _, f := range v.flights {
		switch {
		case f.inMemory:
			store(&record{point: point{seq: f.seq}, size: len(f.body), tag: f.tag, body: f.body, separate: w.bodies.place(f.body)})
		case len(stay) > 0 && stay[0].seq == f.seq:
			stay = stay[1:]
		default:
			inChunks = append(inChunks, f.seq)
		}
	}
	var kept []byte
	err := v.pick(inChunks, func(r *record) {
		if r.separate != 0 {
			w.bodies.adjust(r.separate, int64(r.size), 1)
		}
		store(r)
		kept = append(kept[:0], r.body...) // the next record may overwrite it
		e.body = kept
	})
	endGroup()
	slices.SortFunc(flights, func(a, b storedFlight) int { return cmp.Compare(a.seq, b.seq) })
	return flights, err
}

// land lets go of entries that were in flight, and deletes the groups of which none stays.
func (w *writer) land(id storage.MailboxID, landed, stay []storedFlight) {
	if len(landed) == 0 {
		return
	}
	settled := map[uint64]bool{}
	for _, f := range stay {
		settled[f.group] = true
	}
	for _, f := range landed {
		if !settled[f.group] {
			settled[f.group] = true
			w.batch.Delete(flightKey(id, f.group))
		}
		if f.separate != 0 {
			w.bodies.adjust(f.separate, f.size, -1)
		} else {
			w.batch.Frees(f.size + recordOverhead)
		}
	}
}

// eachInGroups visits all that a mailbox's groups hold, landed or not, from the
// oldest group to the newest.
func (v *view) eachInGroups(visit func(*record)) error {
	start := flightKey(v.id, 0)
	for found := v.keys.Seek(start); found && bytes.HasPrefix(v.keys.Key(), start[:len(start)-8]); found = v.keys.Next() {
		for r := (recordReader{decoder: decoder{data: v.keys.Value()}}); len(r.decoder.data) > 0; visit(&r.record) {
			if r.seq += r.decoder.number(); !r.read() {
				return damaged(v.id, "an entry in flight")
			}
		}
	}
	return v.keys.Err()
}

func (v *view) readFlights() ([]storage.Entry, error) {
	entries := make([]storage.Entry, len(v.flights))
	separate := make([]bodyID, len(v.flights))
	fill := func(r *record) {
		i, found := findFlight(v.flights, r.seq)
		if found && !v.flights[i].inMemory {
			entries[i], separate[i] = storage.Entry{Seq: r.seq, Tag: r.tag, Body: bytes.Clone(r.body)}, r.separate
		}
	}
	// Until a flush, the groups of a deleted mailbox have the Seqs of its next life.
	mayBeInGroup := func(seq uint64) bool { return seq < v.stored || seq >= storage.FirstHeld }
	if slices.ContainsFunc(v.flights, func(f flight) bool { return !f.inMemory && mayBeInGroup(f.seq) }) {
		if err := v.eachInGroups(fill); err != nil {
			return nil, err
		}
	}
	var inChunks []uint64
	for i, f := range v.flights {
		if f.inMemory {
			entries[i] = storage.Entry{Seq: f.seq, Tag: f.tag, Body: f.body}
		} else if entries[i].Seq == 0 {
			inChunks = append(inChunks, f.seq)
		}
	}
	err := v.pick(inChunks, fill)
	for i := 0; err == nil && i < len(entries); i++ {
		if separate[i] != 0 {
			entries[i].Body, err = v.separateBody(separate[i])
		}
	}
	return entries, err
}

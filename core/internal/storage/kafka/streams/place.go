package streams

import (
	"maps"
	"slices"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// place is a Seq, and what the entries before it come to. Everyone who reads up
// to the same Seq gets the same place.
type place struct {
	seq uint64
	// count and bytes leave out repeats, so two places tell what lies between them.
	count, bytes int64
	// marks has the last Position from each partition.
	marks map[int]uint64
}

func origin() place { return place{seq: 1} }

// latest returns a copy of the later of two places.
func latest(a, b place) place {
	if b.seq > a.seq {
		a = b
	}
	return a.clone()
}

func (p place) clone() place {
	p.marks = maps.Clone(p.marks)
	return p
}

// fresh returns the entries of a page that are ahead and are no repeats.
func (p *place) fresh(of page) page {
	of = of.within(p.seq, storage.FirstHeld)
	for mark := p.marks[of.partition]; len(of.entries) > 0 && of.entries[0].Position <= mark; {
		of.entries = of.entries[1:]
	}
	return of
}

// pass moves over fresh entries.
func (p *place) pass(partition int, entries []storage.Entry) {
	if len(entries) == 0 {
		return
	}
	if p.marks == nil {
		p.marks = map[int]uint64{}
	}
	last := &entries[len(entries)-1]
	p.seq, p.marks[partition], p.count = last.Seq+1, last.Position, p.count+int64(len(entries))
	for i := range entries {
		p.bytes += int64(len(entries[i].Body))
	}
}

// skipTo moves over a stretch without fresh entries.
func (p *place) skipTo(seq uint64) { p.seq = max(p.seq, seq) }

func (p *place) encode() []byte {
	data := pack.Number(pack.Number(pack.Number([]byte{formatVersion}, p.seq), p.count), p.bytes)
	data = pack.Number(data, len(p.marks))
	for _, partition := range slices.Sorted(maps.Keys(p.marks)) {
		data = pack.Number(pack.Number(data, partition), p.marks[partition])
	}
	return data
}

// decodePlace also returns a reader of what follows.
func decodePlace(data []byte) (place, pack.Reader) {
	r := pack.ReadVersion(data, formatVersion)
	p := place{seq: r.Number(), count: int64(r.Number()), bytes: int64(r.Number()), marks: map[int]uint64{}}
	for range r.Count() {
		partition := int(r.Number())
		p.marks[partition] = r.Number()
	}
	return p, r
}

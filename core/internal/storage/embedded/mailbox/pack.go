package mailbox

import (
	"slices"
	"sort"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// leastBacklog is how much must wait before entries are likely to be stored.
	leastBacklog = chunkSize
	// mostPacked is the size from which a body is worth sharing with other mailboxes.
	mostPacked = 8 << 10
	// mostRecordOverhead is what the numbers of a record can take up.
	mostRecordOverhead = 32
)

// packedChunk is a chunk that waits in memory for a flush.
type packedChunk struct {
	last uint64
	data []byte
}

// packedFrom returns the chunks that end at or after seq.
func packedFrom(chunks []packedChunk, seq uint64) []packedChunk {
	return chunks[sort.Search(len(chunks), func(i int) bool { return chunks[i].last >= seq }):]
}

// packer encodes a backlog as it arrives. Its entries are then still in the
// processor's cache, and neither they nor the batches that they came in have to
// be kept, and traced by the collector, until the flush.
type packer struct {
	// chunks stay until a flush even once they are taken, as stored ones do. Only
	// the last grows.
	chunks  []packedChunk
	encoder encoder
	// tooLarge is the Seq of the last body that is not to be packed.
	tooLarge uint64
}

// own lets go of the slice of the last addition, which was only lent.
func (b *box) own(largest int) {
	if b.packer == nil {
		b.packer = &packer{}
	}
	if largest >= mostPacked {
		b.packer.tooLarge = b.end.seq - 1
	}
	live := b.recent.live()
	if b.end.offset-b.head.known.offset < leastBacklog || b.packer.tooLarge >= live[0].seq {
		last := &live[len(live)-1]
		last.entries = slices.Clone(last.entries)
		return
	}
	for _, r := range live {
		for p, entries := r.point, r.entries; len(entries) > 0; {
			p, entries = b.packer.pack(p, entries, b.flushing)
		}
	}
	b.recent.dropBefore(b.end)
}

// pack puts entries in one chunk, and returns those that are left. No chunk goes
// on at the Seq cut, which is always the start of a run.
func (p *packer) pack(at point, entries []storage.Entry, cut uint64) (point, []storage.Entry) {
	fits := func(data []byte, e *storage.Entry) bool {
		return len(data)+mostRecordOverhead+len(e.Tag)+len(e.Body) <= chunkSize
	}
	if n := len(p.chunks); n == 0 || at.seq == cut || at.seq != p.chunks[n-1].last+1 || !fits(p.chunks[n-1].data, &entries[0]) {
		p.chunks = append(p.chunks, packedChunk{data: appendPoint(make([]byte, 0, chunkSize), at)})
		p.encoder = encoder{at: at.at}
	}
	open := &p.chunks[len(p.chunks)-1]
	data, e, count := open.data, p.encoder, 0
	for ; count == 0 || count < len(entries) && fits(data, &entries[count]); count++ {
		entry := &entries[count]
		data = e.append(data, at.at, entry.Tag, entry.Body, 0, 0)
		at.offset += int64(len(entry.Body))
	}
	at.seq += uint64(count)
	open.last, open.data, p.encoder = at.seq-1, data, e
	return at, entries[count:]
}

// dropBefore removes the chunks that end before seq.
func (p *packer) dropBefore(seq uint64) {
	p.chunks = slices.Delete(p.chunks, 0, len(p.chunks)-len(packedFrom(p.chunks, seq)))
}

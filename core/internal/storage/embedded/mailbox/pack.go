package mailbox

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/storage"
)

// mostRecordOverhead is what the numbers of a record can take up.
const mostRecordOverhead = 32

// packedChunk is a chunk that waits in memory for a flush.
type packedChunk struct {
	last uint64
	data []byte
}

var spareChunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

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
	// readers counts the views, apart from a flush's, that may be reading chunks.
	readers atomic.Int32
}

// add packs the entry at a point, and moves the point on. No chunk goes on at the Seq cut.
func (p *packer) add(at *point, tag string, body []byte, cut uint64) {
	n := len(p.chunks)
	if n == 0 || at.seq == cut || at.seq != p.chunks[n-1].last+1 || !fits(p.chunks[n-1].data, len(tag)+len(body)) {
		p.chunks = append(p.chunks, packedChunk{data: appendPoint(spareChunks.Get().(*[chunkSize]byte)[:0], *at)})
		p.encoder = encoder{at: at.at}
	}
	open := &p.chunks[len(p.chunks)-1]
	open.last, open.data = at.seq, p.encoder.append(open.data, at.at, tag, body, 0, 0)
	at.seq++
	at.offset += int64(len(body))
}

func fits(chunk []byte, size int) bool { return len(chunk)+mostRecordOverhead+size <= chunkSize }

// addSeries is add for each entry of a Series.
func (p *packer) addSeries(at *point, s *storage.Series, cut uint64) {
	first := at.seq
	tagAt := func(seq uint64) string {
		return string(storage.AppendLaterTag(make([]byte, 0, 32), s.First.Tag, int(seq-first)))
	}
	p.add(at, s.First.Tag, s.First.Body, cut)
	for more := s.More; len(more) > 0; {
		more = p.extend(at, more)
		if p.encoder.tag = tagAt(at.seq - 1); len(more) > 0 {
			var body []byte
			body, more = storage.CutBody(more)
			p.add(at, tagAt(at.seq), body, cut)
		}
	}
}

// extend fills the last chunk from a Series's More, and returns what is left of that.
func (p *packer) extend(at *point, more []byte) []byte {
	open := &p.chunks[len(p.chunks)-1]
	data, previous, count, size := open.data, p.encoder.body, 0, 0
	for len(more) > 0 {
		body, rest := storage.CutBody(more)
		if !fits(data, len(body)) {
			break
		}
		data = appendSuccessor(data, body, commonStart(body, previous))
		previous, more, count, size = body, rest, count+1, size+len(body)
	}
	at.seq += uint64(count)
	at.offset += int64(size)
	open.last, open.data, p.encoder.body = at.seq-1, data, previous
	return more
}

// dropBefore removes the chunks that end before seq, once a flush is done with them.
func (p *packer) dropBefore(seq uint64) {
	count := len(p.chunks) - len(packedFrom(p.chunks, seq))
	for _, c := range p.chunks[:count] {
		if cap(c.data) == chunkSize && p.readers.Load() == 0 {
			spareChunks.Put((*[chunkSize]byte)(c.data[:chunkSize]))
		}
	}
	p.chunks = slices.Delete(p.chunks, 0, count)
}

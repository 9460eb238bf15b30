package mailbox

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

// chunkSize is where a chunk ends. No larger body is kept inside one.
const chunkSize = 64 << 10

// separateEntry is an entry whose body is not in its chunk.
type separateEntry struct {
	seq  uint64
	body bodyID
}

// encodeChunks lends yield the entries in memory as chunks, until it returns
// false. It returns the buffer for reuse.
func (v *view) encodeChunks(buffer []byte, separate []separateEntry, yield func(key, value []byte) bool) []byte {
	for _, c := range packedFrom(v.packed, v.first.seq) {
		if !yield(chunkKey(v.id, c.last), c.data) {
			return buffer
		}
	}
	var e encoder
	buffer = buffer[:0]
	for _, run := range v.recent.live() {
		p := run.point
		for i := range run.entries {
			entry, body := &run.entries[i], bodyID(0)
			if len(separate) > 0 && separate[0].seq == p.seq {
				body, separate = separate[0].body, separate[1:]
			}
			if len(buffer) == 0 {
				buffer, e = appendPoint(buffer, p), encoder{at: p.at}
			}
			buffer = e.append(buffer, p.at, entry.Tag, entry.Body, len(entry.Body), body)
			if len(buffer) >= chunkSize || p.seq+1 == v.end.seq {
				if !yield(chunkKey(v.id, p.seq), buffer) {
					return buffer
				}
				buffer = buffer[:0]
			}
			p.seq++
			p.offset += int64(len(entry.Body))
		}
	}
	return buffer
}

// chunk reads an encoded range of entries: the point of the first, then records.
type chunk struct {
	recordReader
	last uint64
}

// open goes to before the first entry of a chunk, and returns the Seq of that.
func (c *chunk) open(last uint64, data []byte) (first uint64) {
	c.last, c.decoder = last, decoder{data: data}
	c.record = record{point: c.decoder.point()}
	c.seq--
	return c.seq + 1
}

func (c *chunk) next() bool {
	if c.seq == c.last {
		return false
	}
	c.seq++
	c.offset += int64(c.size)
	return c.read()
}

// eachChunk visits the stored chunks that hold the Seqs from up to end, until
// visit returns false. They must all be there.
func eachChunk(keys *kv.Iter, id storage.MailboxID, from, end uint64, visit func(*chunk) bool) error {
	if from >= end {
		return nil
	}
	key := chunkKey(id, from)
	prefix := key[:len(key)-8]
	var c chunk
	for found := keys.Seek(key); found && len(keys.Key()) == len(key) && bytes.HasPrefix(keys.Key(), prefix); found = keys.Next() {
		if first := c.open(binary.BigEndian.Uint64(keys.Key()[len(prefix):]), keys.Value()); c.decoder.failed || first > from {
			break
		}
		more := visit(&c)
		if c.decoder.failed {
			break
		}
		if from = c.last + 1; !more || from >= end {
			return nil
		}
	}
	return cmp.Or(keys.Err(), damaged(id, "a range of entries"))
}

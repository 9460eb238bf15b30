package mailbox

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
)

const (
	// chunkSize is where a chunk ends. No larger body is kept inside one.
	chunkSize = 64 << 10
	// recordOverhead is about what an entry takes up beyond its body.
	recordOverhead = 4
)

// A record starts with its size and these flags, in one number.
const (
	hasTag = 1 << iota
	hasTime
	hasSeparateBody
	flagBits = iota
)

// record is a stored entry. It has either a body or the ID of a separate one.
type record struct {
	point
	size     int
	tag      string
	body     []byte
	separate bodyID
}

// append leaves out a tag or time that the previous record has too.
func (r *record) append(to []byte, previous *record) []byte {
	lead := uint64(r.size) << flagBits
	if r.tag != previous.tag {
		lead |= hasTag
	}
	if r.at != previous.at {
		lead |= hasTime
	}
	if r.separate != 0 {
		lead |= hasSeparateBody
	}
	to = binary.AppendUvarint(to, lead)
	if lead&hasTag != 0 {
		to = append(binary.AppendUvarint(to, uint64(len(r.tag))), r.tag...)
	}
	if lead&hasTime != 0 {
		to = binary.AppendUvarint(to, uint64(r.at-previous.at))
	}
	if r.separate != 0 {
		return binary.AppendUvarint(to, uint64(r.separate))
	}
	return append(to, r.body...)
}

// decode turns the previous record into the next, but for its Seq and offset.
func (r *record) decode(d *decoder) {
	lead := d.number()
	r.size, r.body, r.separate = int(lead>>flagBits), nil, 0
	if lead&hasTag != 0 {
		r.tag = string(d.bytes(d.number()))
	}
	if lead&hasTime != 0 {
		r.at += int64(d.number())
	}
	if lead&hasSeparateBody != 0 {
		r.separate = bodyID(d.number())
	} else {
		r.body = d.bytes(lead >> flagBits)
	}
}

// separateEntry is an entry whose body is not in its chunk.
type separateEntry struct {
	seq  uint64
	body bodyID
}

// encodeChunks lends yield the entries in memory as chunks, until it returns
// false. It returns the buffer for reuse.
func (v *view) encodeChunks(buffer []byte, separate []separateEntry, yield func(key, value []byte) bool) []byte {
	var r, previous record
	buffer = buffer[:0]
	for _, run := range v.recent.live() {
		r.point = run.point
		for i := range run.entries {
			entry := &run.entries[i]
			r.size, r.tag, r.body, r.separate = len(entry.Body), entry.Tag, entry.Body, 0
			if len(separate) > 0 && separate[0].seq == r.seq {
				r.separate, separate = separate[0].body, separate[1:]
			}
			if len(buffer) == 0 {
				buffer, previous.tag, previous.at = appendPoint(buffer, r.point), "", r.at
			}
			buffer = r.append(buffer, &previous)
			previous.tag, previous.at = r.tag, r.at
			if len(buffer) >= chunkSize || r.seq+1 == v.end.seq {
				if !yield(chunkKey(v.id, r.seq), buffer) {
					return buffer
				}
				buffer = buffer[:0]
			}
			r.seq++
			r.offset += int64(r.size)
		}
	}
	return buffer
}

// chunk reads a stored range of entries: the point of the first, then records.
type chunk struct {
	record
	last    uint64
	decoder decoder
}

func (c *chunk) next() bool {
	if c.seq == c.last {
		return false
	}
	c.seq++
	c.offset += int64(c.size)
	c.decode(&c.decoder)
	return !c.decoder.failed
}

// eachChunk visits the chunks that hold the Seqs from up to end, until visit
// returns false. They must all be there.
func eachChunk(keys *kv.Iter, id storage.MailboxID, from, end uint64, visit func(*chunk) bool) error {
	if from >= end {
		return nil
	}
	key := chunkKey(id, from)
	prefix := key[:len(key)-8]
	var c chunk
	for found := keys.Seek(key); found && len(keys.Key()) == len(key) && bytes.HasPrefix(keys.Key(), prefix); found = keys.Next() {
		c = chunk{last: binary.BigEndian.Uint64(keys.Key()[len(prefix):]), decoder: decoder{data: keys.Value()}}
		if c.point = c.decoder.point(); c.decoder.failed || c.seq > from {
			break
		}
		c.seq--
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

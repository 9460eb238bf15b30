package redis

import (
	"crypto/rand"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/redis/rueidis"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// A run is stored as its first Seq, the entries and bytes before it and its time,
// which the script adds, and then a template: the number of entries, the ID of
// its blob if any, where each body ends, the tags, and without a blob the bodies.
const (
	runEntries = 128
	runBytes   = 32 << 10
	// Bodies beyond inlineBytes go into a blob, so that scripts never read them.
	inlineBytes = 512
	// A body of aloneBytes gets a run of its own, so that mailboxes share it
	// whatever else they were sent.
	aloneBytes = 4 << 10
	blobIDSize = 12
)

type blob struct{ id, bodies string }

// template is a run that is yet to be given a place.
type template struct {
	encoded        string
	entries, bytes int
	blob           *blob
}

// cutter turns the entries of one Append into templates, and notices what
// mailboxes have in common. Bodies count as the same if they are the same memory.
type cutter struct {
	blobs map[blobKey]sharedBlob
	// In a fan-out, a mailbox is likely to get what the last one did.
	lastEntries   []storage.Entry
	lastTemplates []*template
}

type blobKey struct {
	first          *byte
	entries, bytes int
}

type sharedBlob struct {
	*blob
	entries []storage.Entry
}

func sameBody(a, b storage.Entry) bool {
	return len(a.Body) == len(b.Body) && unsafe.SliceData(a.Body) == unsafe.SliceData(b.Body)
}

func (c *cutter) cut(entries []storage.Entry) []*template {
	if slices.EqualFunc(entries, c.lastEntries, func(a, b storage.Entry) bool { return sameBody(a, b) && a.Tag == b.Tag }) {
		return c.lastTemplates
	}
	c.lastEntries, c.lastTemplates = entries, nil
	for len(entries) > 0 {
		count, size := 1, len(entries[0].Body)
		for len(entries[0].Body) < aloneBytes && count < min(len(entries), runEntries) && size < runBytes && len(entries[count].Body) < aloneBytes {
			size += len(entries[count].Body)
			count++
		}
		c.lastTemplates = append(c.lastTemplates, c.encode(entries[:count], size))
		entries = entries[count:]
	}
	return c.lastTemplates
}

func (c *cutter) encode(entries []storage.Entry, size int) *template {
	t, id := &template{entries: len(entries), bytes: size}, ""
	room := 3 + blobIDSize + 8*len(entries)
	if size > inlineBytes {
		t.blob = c.blobOf(entries, size)
		id = t.blob.id
	} else {
		room += size
	}
	data := binary.LittleEndian.AppendUint16(make([]byte, 0, room), uint16(len(entries)))
	data = append(append(data, byte(len(id))), id...)
	end := 0
	for i := range entries {
		end += len(entries[i].Body)
		data = putCount(data, end)
	}
	for i := range entries {
		data = pack.Bytes(data, entries[i].Tag)
	}
	if t.blob == nil {
		data = appendBodies(data, entries)
	}
	t.encoded = rueidis.BinaryString(data)
	return t
}

func (c *cutter) blobOf(entries []storage.Entry, size int) *blob {
	key := blobKey{unsafe.SliceData(entries[0].Body), len(entries), size}
	if known, ok := c.blobs[key]; ok && slices.EqualFunc(entries, known.entries, sameBody) {
		return known.blob
	}
	bodies := entries[0].Body
	if len(entries) > 1 {
		bodies = appendBodies(make([]byte, 0, size), entries)
	}
	var id [blobIDSize]byte
	_, _ = rand.Read(id[:]) // never fails
	b := &blob{string(id[:]), rueidis.BinaryString(bodies)}
	if c.blobs == nil {
		c.blobs = map[blobKey]sharedBlob{}
	}
	c.blobs[key] = sharedBlob{b, entries}
	return b
}

func appendBodies(dst []byte, entries []storage.Entry) []byte {
	for i := range entries {
		dst = append(dst, entries[i].Body...)
	}
	return dst
}

// run is a stored run. If it has a blob, bodies is nil until that is fetched.
type run struct {
	seq    uint64
	tags   []string
	ends   []int
	blob   string
	bodies []byte
}

var errDamagedRun = damaged("a run of entries cannot be read")

func parseRun(record []byte) (*run, error) {
	f := fields{rest: record}
	r := &run{seq: f.number()}
	f.take(24)
	count := int(binary.LittleEndian.Uint16(f.take(2)))
	r.blob = string(f.take(int(f.byte())))
	if f.short || count == 0 || count > len(f.rest)/4 || r.seq >= storage.FirstHeld {
		return nil, errDamagedRun
	}
	r.ends, r.tags = make([]int, count), make([]string, count)
	for i := range r.ends {
		r.ends[i] = f.count()
	}
	rest := pack.Read(f.rest)
	for i := range r.tags {
		if tag := rest.Bytes(); i > 0 && string(tag) == r.tags[i-1] {
			r.tags[i] = r.tags[i-1]
		} else {
			r.tags[i] = string(tag)
		}
	}
	if rest.Err() != nil || !slices.IsSorted(r.ends) || r.blob == "" && r.size() > len(rest.Unread()) {
		return nil, errDamagedRun
	}
	if r.blob == "" {
		r.bodies = rest.Fixed(r.size())
	}
	return r, nil
}

func (r *run) size() int { return r.ends[len(r.ends)-1] }

// end returns the Seq after its last.
func (r *run) end() uint64 { return r.seq + uint64(len(r.ends)) }

// span returns where the body of the entry with a Seq lies.
func (r *run) span(seq uint64) (from, to int) {
	if seq > r.seq {
		from = r.ends[seq-r.seq-1]
	}
	return from, r.ends[seq-r.seq]
}

func (r *run) entry(seq uint64) storage.Entry {
	from, to := r.span(seq)
	return storage.Entry{Seq: seq, Tag: r.tags[seq-r.seq], Body: r.bodies[from:to:to]}
}

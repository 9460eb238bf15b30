package streams

import (
	"fmt"
	"time"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	formatVersion = 1
	// A Seq is made of a record's offset and an entry's index in it.
	indexBits     = 12
	recordEntries = 1 << indexBits
	recordBytes   = 256 << 10
)

// seqAt returns the Seq of the first entry of the record at an offset.
func seqAt(offset uint64) uint64 { return offset<<indexBits + 1 }

func offsetOf(seq uint64) uint64 { return (max(seq, 1) - 1) >> indexBits }

// page is entries of one record, so from one partition and with Seqs in a row.
type page struct {
	partition int
	at        time.Time
	entries   []storage.Entry
	// weight is the memory that they keep in use.
	weight int
}

// within returns the part from one Seq up to another.
func (p page) within(from, to uint64) page {
	if count := uint64(len(p.entries)); count > 0 {
		first := p.entries[0].Seq
		index := func(seq uint64) uint64 { return min(max(seq, first)-first, count) }
		p.entries = p.entries[index(from):index(max(from, to))]
	}
	return p
}

func encodeRecords(partition int, now time.Time, entries []storage.Entry) (records [][]byte) {
	const entryOverhead = 8
	for len(entries) > 0 {
		count, size := 0, 32
		for ; count < min(len(entries), recordEntries); count++ {
			more := entryOverhead + len(entries[count].Tag) + len(entries[count].Body)
			if count > 0 && size+more > recordBytes {
				break
			}
			size += more
		}
		data := append(make([]byte, 0, size), formatVersion)
		data = pack.Number(pack.Number(pack.Number(data, partition), now.UnixNano()), count)
		var position uint64
		for _, entry := range entries[:count] {
			data = pack.Bytes(pack.Bytes(pack.Number(data, entry.Position-position), entry.Tag), entry.Body)
			position = entry.Position
		}
		records, entries = append(records, data), entries[count:]
	}
	return records
}

func decodeRecord(record storage.Record) (page, error) {
	const entryWeight = 56
	r := pack.ReadVersion(record.Data, formatVersion)
	p := page{partition: int(r.Number()), at: time.Unix(0, int64(r.Number()))}
	count := r.Count()
	if count > recordEntries {
		return page{}, fmt.Errorf("%w: a record has %d entries", storage.ErrCorrupt, count)
	}
	p.entries, p.weight = make([]storage.Entry, count), len(record.Data)+count*entryWeight
	entry := storage.Entry{Seq: seqAt(record.Offset)}
	for i := range p.entries {
		entry.Position += r.Number()
		if tag := r.Bytes(); string(tag) != entry.Tag {
			entry.Tag = string(tag)
		}
		entry.Body = r.Bytes()
		p.entries[i] = entry
		entry.Seq++
	}
	return p, r.Err()
}

package seglog

import (
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	maxTailBytes   = 48 << 20
	maxTailRecords = 8192
)

// tail holds the records that a reader is about to ask for. Their offsets have no gaps.
type tail struct {
	records []storage.Record
	bytes   int
}

// add always keeps the new records, and makes room by halving the old ones.
func (t *tail) add(base uint64, records [][]byte) {
	for t.bytes > maxTailBytes || len(t.records) > maxTailRecords {
		t.drop((len(t.records) + 1) / 2)
	}
	for index, record := range records {
		t.records = append(t.records, storage.Record{Offset: base + uint64(index), Data: record})
		t.bytes += len(record)
	}
}

// read forgets the records before from, and returns those at from if it has them.
func (t *tail) read(from uint64, maxBytes int) []storage.Record {
	if len(t.records) == 0 || from < t.records[0].Offset {
		return nil
	}
	t.drop(int(min(from-t.records[0].Offset, uint64(len(t.records)))))
	return slices.Clone(upTo(t.records, maxBytes))
}

func (t *tail) drop(count int) {
	for _, record := range t.records[:count] {
		t.bytes -= len(record.Data)
	}
	t.records = slices.Delete(t.records, 0, count)
}

// upTo cuts records off after the one that reaches maxBytes.
func upTo(records []storage.Record, maxBytes int) []storage.Record {
	for index, record := range records {
		if maxBytes -= len(record.Data); maxBytes <= 0 {
			return records[:index+1]
		}
	}
	return records
}

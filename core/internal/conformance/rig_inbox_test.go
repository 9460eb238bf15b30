package conformance

import (
	"context"
	"strconv"
	"sync"

	"github.com/weirmq/weir/core/internal/storage"
)

func inboxOf(writer uint64) string { return "inbox-" + strconv.FormatUint(writer, 16) }

// keptInboxes spares Kafka a new topic for each start of a node. The inbox of a
// backend that is still open outlasts its removal, and then only seems empty.
type keptInboxes struct {
	storage.Log
	names *sync.Map
	// own is this backend's, which no other reads.
	own string
}

func (l keptInboxes) Remove(ctx context.Context, name string) error {
	if _, kept := l.names.Load(name); kept {
		return nil
	}
	return l.Log.Remove(ctx, name)
}

func (l keptInboxes) Open(ctx context.Context, name string, count int) ([]storage.Partition, error) {
	partitions, err := l.Log.Open(ctx, name, count)
	if name != l.own || err != nil {
		return partitions, err
	}
	end, err := partitions[0].End(ctx)
	return []storage.Partition{emptied{partitions[0], end}}, err
}

// emptied is a reader's view of a partition whose offsets count from start.
type emptied struct {
	storage.Partition
	start uint64
}

func (p emptied) Read(ctx context.Context, from uint64, maxBytes int) ([]storage.Record, uint64, error) {
	records, next, err := p.Partition.Read(ctx, p.start+from, maxBytes)
	return records, next - p.start, err
}

func (p emptied) End(ctx context.Context) (uint64, error) {
	end, err := p.Partition.End(ctx)
	return end - p.start, err
}

func (p emptied) Trim(ctx context.Context, before uint64) error {
	return p.Partition.Trim(ctx, p.start+before)
}

package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

type partition struct {
	records []storage.Record
	// The offsets before start are trimmed.
	start, end uint64
	removed    bool
	grown      news
}

type log struct{ *Node }

func (l log) Open(ctx context.Context, name string, count int) ([]storage.Partition, error) {
	var found []*partition
	err := l.write(ctx, Kafka, "open "+name, 0, 1, func(int) error {
		logs := l.cluster.logs
		if logs[name] == nil {
			for range count {
				logs[name] = append(logs[name], &partition{})
			}
		}
		found = logs[name]
		return nil
	})
	if err != nil {
		return nil, err
	}
	opened := make([]storage.Partition, len(found))
	for i, p := range found {
		opened[i] = handle{l.Node, p, name, uint64(i)}
	}
	return opened, nil
}

func (l log) Remove(ctx context.Context, name string) error {
	return l.write(ctx, Kafka, "remove "+name, 0, 1, func(int) error {
		for _, p := range l.cluster.logs[name] {
			p.removed = true
			p.grown.raise()
		}
		delete(l.cluster.logs, name)
		return nil
	})
}

func (s shared) Logs(ctx context.Context) (names []string, err error) {
	err = s.read(ctx, Kafka, "logs", 0, func() error {
		names = slices.Sorted(maps.Keys(s.cluster.logs))
		return nil
	})
	return names, err
}

// Logs returns the names in the Log.
func (c *Cluster) Logs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.logs))
}

// handle is one node's way to a partition.
type handle struct {
	*Node
	*partition
	name  string
	index uint64
}

func (h handle) exists() error {
	if h.removed {
		return fmt.Errorf("%v has no log %q", Kafka, h.name)
	}
	return nil
}

func (h handle) find(offset uint64) int {
	i, _ := slices.BinarySearchFunc(h.records, offset, func(r storage.Record, offset uint64) int { return cmp.Compare(r.Offset, offset) })
	return i
}

func (h handle) Append(ctx context.Context, records [][]byte) (uint64, error) {
	var end uint64
	records = slices.Clone(records)
	err := h.write(ctx, Kafka, "append "+h.name, h.index, len(records), func(parts int) error {
		if err := cmp.Or(h.exists(), h.mayWrite(h.name)); err != nil {
			return err
		}
		for _, data := range records[:parts] {
			h.records = append(h.records, storage.Record{Offset: h.end, Data: data})
			h.end++
		}
		end = h.end
		h.grown.raise()
		return nil
	})
	if err != nil {
		return 0, err
	}
	return end, nil
}

func (h handle) Read(ctx context.Context, from uint64, maxBytes int) (records []storage.Record, next uint64, err error) {
	if err := h.awaitEnd(ctx, from); err != nil {
		return nil, 0, err
	}
	err = h.read(ctx, Kafka, "read "+h.name, h.index, func() error {
		if from < h.start {
			return &storage.LostError{From: from, Next: h.start, Where: h.name}
		}
		next = h.end
		for _, record := range h.records[h.find(from):] {
			if maxBytes <= 0 {
				next = record.Offset
				break
			}
			records, maxBytes = append(records, record), maxBytes-len(record.Data)
		}
		return h.exists()
	})
	if err != nil {
		return nil, 0, err
	}
	return records, next, nil
}

func (h handle) awaitEnd(ctx context.Context, beyond uint64) error {
	for {
		h.cluster.mu.Lock()
		enough, grown := h.end > beyond || h.removed, h.grown.next()
		h.cluster.mu.Unlock()
		if enough {
			return nil
		}
		if err := await(ctx, grown); err != nil {
			return err
		}
	}
}

func (h handle) End(ctx context.Context) (end uint64, err error) {
	err = h.read(ctx, Kafka, "end "+h.name, h.index, func() error {
		end = h.end
		return h.exists()
	})
	return end, err
}

func (h handle) Trim(ctx context.Context, before uint64) error {
	return h.write(ctx, Kafka, "trim "+h.name, h.index, 1, func(int) error {
		h.start = max(h.start, min(before, h.end))
		h.records = h.records[h.find(h.start):]
		return nil
	})
}

package simulation

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
)

// beforeWrite calls hook ahead of each of a node's changes to the Table.
func beforeWrite(hook func(*node, storage.Change)) tamper {
	return func(n *node, seams *storage.Seams) {
		seams.Table = hookedTable{seams.Table, func(change storage.Change) { hook(n, change) }}
	}
}

type hookedTable struct {
	storage.Table
	hook func(storage.Change)
}

func (t hookedTable) Write(ctx context.Context, changes []storage.Change) error {
	for _, change := range changes {
		t.hook(change)
	}
	return t.Table.Write(ctx, changes)
}

// holdWrites keeps the changes to a space waiting while gate is shut.
func holdWrites(gate *memory.Gate, space storage.Space) tamper {
	return beforeWrite(func(n *node, change storage.Change) {
		if change.Space == space {
			_ = gate.Await(n.alive) // the write then fails too
		}
	})
}

// holdDispatch keeps the dispatchers from reading while gate is shut.
func holdDispatch(gate *memory.Gate) tamper {
	return wrapLogs(func(_ *node, name string, p storage.Partition) storage.Partition {
		if name != messageLog {
			return p
		}
		return heldPartition{p, gate}
	})
}

// beforeLetter calls hook ahead of each of a node's appends to an inbox.
func beforeLetter(hook func(*node)) tamper {
	return wrapLogs(func(n *node, name string, p storage.Partition) storage.Partition {
		if name == messageLog {
			return p
		}
		return hookedPartition{p, func() { hook(n) }}
	})
}

func wrapLogs(wrap func(n *node, name string, p storage.Partition) storage.Partition) tamper {
	return func(n *node, seams *storage.Seams) { seams.Log = wrappedLog{seams.Log, n, wrap} }
}

type wrappedLog struct {
	storage.Log
	node *node
	wrap func(*node, string, storage.Partition) storage.Partition
}

func (l wrappedLog) Open(ctx context.Context, name string, count int) ([]storage.Partition, error) {
	partitions, err := l.Log.Open(ctx, name, count)
	for i, p := range partitions {
		partitions[i] = l.wrap(l.node, name, p)
	}
	return partitions, err
}

type hookedPartition struct {
	storage.Partition
	hook func()
}

func (p hookedPartition) Append(ctx context.Context, records [][]byte) (uint64, error) {
	p.hook()
	return p.Partition.Append(ctx, records)
}

type heldPartition struct {
	storage.Partition
	gate *memory.Gate
}

func (p heldPartition) Read(ctx context.Context, from uint64, maxBytes int) ([]storage.Record, uint64, error) {
	records, next, err := p.Partition.Read(ctx, from, maxBytes)
	if stopped := p.gate.Await(ctx); stopped != nil {
		return nil, 0, stopped
	}
	return records, next, err
}

// slowAppends leaves time for a reader to move between a match and its Append.
type slowAppends struct{ storage.Store }

func (s slowAppends) Append(ctx context.Context, partition int, now time.Time, additions []storage.Addition) error {
	if err := flow.Sleep(ctx, time.Duration(memory.Roll(uint64(now.UnixNano()), "")%uint64(150*time.Millisecond))); err != nil {
		return err
	}
	return s.Store.Append(ctx, partition, now, additions)
}

// trap crashes the first node that springs it while it is set.
type trap struct {
	set    atomic.Bool
	caught atomic.Pointer[node]
}

func (t *trap) spring(n *node) {
	if n.alive.Err() == nil && t.set.Swap(false) {
		n.crash()
		t.caught.Store(n)
	}
}

func (t *trap) catch(w *world) *node {
	t.set.Store(true)
	w.await("a node springs the trap", func() bool { return t.caught.Load() != nil })
	return t.caught.Swap(nil)
}

package kafka

import (
	"context"
	"fmt"
	"hash/crc32"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
)

const maxKey = 128 << 10

// table implements storage.Table. Writes go to Kafka, and reads to the index.
type table struct {
	s      *Storage
	spaces [len(layout)]*space
	index  index
	// lost is why the index can no longer be made right.
	lost atomic.Pointer[error]
	// confirmed says that confirmFormat has done its work.
	confirmed atomic.Bool

	mu sync.Mutex
	// doubts are the batches of failed Writes that may yet land.
	doubts map[*batch]*partition
}

type space struct {
	id        storage.Space
	topic     *topic
	followers []*follower
	view      storage.Table
}

func (t *table) space(id storage.Space) (*space, error) {
	if int(id) >= len(t.spaces) {
		return nil, fmt.Errorf("the table has no space %d", id)
	}
	if lost := t.lost.Load(); lost != nil {
		return nil, *lost
	}
	return t.spaces[id], nil
}

// lose makes every later call fail, so that the node starts again.
func (t *table) lose(topic, reason string) {
	err := fmt.Errorf("this node's view of Kafka topic %q is wrong, because %s: %w", topic, reason, storage.ErrFenced)
	if t.lost.CompareAndSwap(nil, &err) {
		t.s.log.Error("this node has to start again", "error", t.s.halt(err).Error())
	}
}

// Write implements storage.Table.
func (t *table) Write(ctx context.Context, changes []storage.Change) error {
	byPartition := map[*partition][]sarama.Record{}
	for _, change := range changes {
		sp, err := t.space(change.Space)
		if err != nil {
			return err
		}
		if most := t.s.options.MaxRecordBytes; len(change.Key) == 0 || len(change.Key) > maxKey || len(change.Value) > most {
			return inTopic(sp.topic.name, fmt.Errorf("a key has 1 to %d bytes and a value up to %d, not %d and %d", maxKey, most, len(change.Key), len(change.Value)))
		}
		record := sarama.Record{Key: []byte(change.Key)}
		if len(change.Value) > 0 {
			record.Value = change.Value
		}
		p := sp.topic.partitions[crc32.ChecksumIEEE(record.Key)%uint32(len(sp.topic.partitions))]
		byPartition[p] = append(byPartition[p], record)
	}
	if err := t.resolveDoubts(ctx); err != nil {
		return err
	}
	writes := make([]*write, 0, len(byPartition))
	for p, records := range byPartition {
		writes = append(writes, p.submit(records))
	}
	for i, w := range writes {
		if _, err := w.wait(ctx); err != nil {
			t.abandon(writes[i:])
			return inTopic(w.partition.topic.name, err)
		}
	}
	return t.confirmFormat(ctx, changes)
}

func (t *table) abandon(writes []*write) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range writes {
		if b := w.withdraw(); b != nil {
			t.doubts[b] = w.partition
		}
	}
}

// resolveDoubts waits for what is left of failed Writes, in any partition, so
// that none of it lands after the next.
func (t *table) resolveDoubts(ctx context.Context) error {
	var deadline <-chan time.Time
	for b, p := t.doubt(); b != nil; b, p = t.doubt() {
		if deadline == nil {
			deadline = time.After(t.s.options.patience)
		}
		select {
		case <-b.done:
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			_, trouble := p.producer.progress()
			return inTopic(p.topic.name, fmt.Errorf("an earlier write is not yet confirmed: %w", trouble))
		}
	}
	return ctx.Err()
}

// doubt returns a batch that is still unresolved, if there is one.
func (t *table) doubt() (*batch, *partition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for b, p := range t.doubts {
		select {
		case <-b.done:
			delete(t.doubts, b)
		default:
			return b, p
		}
	}
	return nil, nil
}

// CatchUp implements storage.Table.
func (t *table) CatchUp(ctx context.Context, id storage.Space) error {
	sp, err := t.space(id)
	if err != nil {
		return err
	}
	ends, err := t.s.ends(ctx, sp.topic.partitions...)
	for i := 0; err == nil && i < len(ends); i++ {
		err = sp.followers[i].reach(ctx, ends[i])
	}
	if _, lost := t.space(id); lost != nil {
		return lost
	}
	return inTopic(sp.topic.name, err)
}

// Get implements storage.Table.
func (t *table) Get(ctx context.Context, id storage.Space, key string) ([]byte, error) {
	sp, err := t.space(id)
	if err != nil {
		return nil, err
	}
	return sp.view.Get(ctx, id, key)
}

// Scan implements storage.Table.
func (t *table) Scan(ctx context.Context, id storage.Space, use func(storage.Iterator) error) error {
	return t.inView(id, func(view storage.Table) error { return view.Scan(ctx, id, use) })
}

// Watch implements storage.Table.
func (t *table) Watch(ctx context.Context, id storage.Space, apply func(storage.Change)) error {
	return t.inView(id, func(view storage.Table) error { return view.Watch(ctx, id, apply) })
}

func (t *table) inView(id storage.Space, use func(storage.Table) error) error {
	sp, err := t.space(id)
	if err != nil {
		return err
	}
	return use(sp.view)
}

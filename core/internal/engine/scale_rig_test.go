package engine

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
)

// tally counts what all nodes ask of the seams.
type tally struct {
	tableWrites, records, catchUps, claimScans atomic.Int64
	logAppends, inboxAppends, storeAppends     atomic.Int64
}

func (t *tally) count(seams storage.Seams) storage.Seams {
	seams.Table, seams.Log, seams.Store = talliedTable{seams.Table, t}, talliedLog{seams.Log, t}, talliedStore{seams.Store, t}
	return seams
}

func (t *tally) reset() {
	for _, n := range []*atomic.Int64{&t.tableWrites, &t.records, &t.catchUps, &t.claimScans, &t.logAppends, &t.inboxAppends, &t.storeAppends} {
		n.Store(0)
	}
}

type talliedTable struct {
	storage.Table
	*tally
}

func (t talliedTable) Write(ctx context.Context, changes []storage.Change) error {
	t.tableWrites.Add(1)
	t.records.Add(int64(len(changes)))
	return t.Table.Write(ctx, changes)
}

func (t talliedTable) CatchUp(ctx context.Context, space storage.Space) error {
	t.catchUps.Add(1)
	return t.Table.CatchUp(ctx, space)
}

func (t talliedTable) Scan(ctx context.Context, space storage.Space, use func(storage.Iterator) error) error {
	return t.Table.Scan(ctx, space, func(keys storage.Iterator) error {
		if space == storage.Claims {
			keys = talliedIterator{keys, &t.claimScans}
		}
		return use(keys)
	})
}

type talliedIterator struct {
	storage.Iterator
	fromStart *atomic.Int64
}

func (i talliedIterator) Seek(key string) bool {
	if key == "" {
		i.fromStart.Add(1)
	}
	return i.Iterator.Seek(key)
}

type talliedLog struct {
	storage.Log
	*tally
}

func (l talliedLog) Open(ctx context.Context, name string, count int) ([]storage.Partition, error) {
	appends := &l.inboxAppends
	if name == messageLog {
		appends = &l.logAppends
	}
	partitions, err := l.Log.Open(ctx, name, count)
	for i, p := range partitions {
		partitions[i] = talliedPartition{p, appends}
	}
	return partitions, err
}

type talliedPartition struct {
	storage.Partition
	appends *atomic.Int64
}

func (p talliedPartition) Append(ctx context.Context, records [][]byte) (uint64, error) {
	p.appends.Add(1)
	return p.Partition.Append(ctx, records)
}

type talliedStore struct {
	storage.Store
	*tally
}

func (s talliedStore) Append(ctx context.Context, partition int, now time.Time, additions []storage.Addition) error {
	s.storeAppends.Add(1)
	return s.Store.Append(ctx, partition, now, additions)
}

// Size spares the Store in memory from adding up every mailbox for every node.
func (talliedStore) Size(context.Context) (int64, error) { return 0, nil }

// device is a client that is its own connection. It acknowledges and counts what it gets.
type device struct {
	net.Conn // nil: the broker uses only the methods below
	answers  *atomic.Int64
	received atomic.Int64
	partial  []byte

	mu     sync.Mutex
	wake   sync.Cond
	output []byte
	closed bool
}

func (d *device) send(p codec.Packet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.output = p.Append(d.output, codec.V311)
	d.wake.Signal()
}

func (d *device) Read(buffer []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.output) == 0 && !d.closed {
		d.wake.Wait()
	}
	if d.closed {
		return 0, io.EOF
	}
	n := copy(buffer, d.output)
	d.output = d.output[n:]
	return n, nil
}

func (d *device) Write(data []byte) (int, error) {
	for d.partial = append(d.partial, data...); len(d.partial) > 0; {
		frame, size, err := codec.Split(d.partial, codec.MaxPacketSize)
		if err != nil || size == 0 || size > len(d.partial) {
			return len(data), err
		}
		var p codec.Publish
		if frame.Type() == codec.TypePublish && p.Decode(frame, codec.V311) == nil {
			d.received.Add(1)
			d.send(&codec.Ack{Kind: codec.TypePuback, PacketID: p.PacketID})
		}
		d.answers.Add(1)
		d.partial = d.partial[size:]
	}
	return len(data), nil
}

func (d *device) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	d.wake.Signal()
	return nil
}

func (*device) SetDeadline(time.Time) error     { return nil }
func (*device) SetReadDeadline(time.Time) error { return nil }

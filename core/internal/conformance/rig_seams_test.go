package conformance

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

const messageLog = "messages"

var errInjected = errors.New("the test made this write fail")

// fault is what a shut valve does to a write.
type fault string

const (
	// held writes wait, and happen once the valve opens.
	held fault = "held"
	// failing writes do not happen.
	failing fault = "failing"
	// full writes fail as on a full disk.
	full fault = "full"
	// unconfirmed writes happen, and are reported as failed all the same.
	unconfirmed fault = "unconfirmed"
	// torn writes to the table fail, and happen only to the subscriptions.
	torn fault = "torn"
	// damagedStreams fails every Save to the store that has a stream in it.
	damagedStreams fault = "damaged streams"
	// ruinedStreams does that to every Append.
	ruinedStreams fault = "ruined streams"
)

// valve stands between the engine and the writes of one seam. It starts open.
type valve struct {
	mu     sync.Mutex
	fault  fault
	opened chan struct{}
	// caught counts the writes that met it since it was last shut.
	caught int
	// changes are those of the writes to the table among them.
	changes []storage.Change
}

func (v *valve) shut(f fault) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.fault, v.opened, v.caught, v.changes = f, make(chan struct{}), 0, nil
}

func (v *valve) open() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.fault != "" {
		v.fault = ""
		close(v.opened)
	}
}

func (v *valve) isOpen() bool { return v.has("") }

func (v *valve) has(f fault) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.fault == f
}

func (v *valve) hasCaught() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.caught > 0
}

// hasCaughtValue tells a client's write to the table from the broker's housekeeping.
func (v *valve) hasCaughtValue(part []byte) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.ContainsFunc(v.changes, func(c storage.Change) bool { return bytes.Contains(c.Value, part) })
}

func (v *valve) pass(ctx context.Context, write func() error, changes ...storage.Change) error {
	v.mu.Lock()
	f, opened := v.fault, v.opened
	if f != "" {
		v.caught++
		for _, c := range changes {
			c.Value = bytes.Clone(c.Value)
			v.changes = append(v.changes, c)
		}
	}
	v.mu.Unlock()
	switch f {
	case held:
		select {
		case <-opened:
		case <-ctx.Done():
			return ctx.Err()
		}
	case failing, torn:
		return errInjected
	case full:
		return syscall.ENOSPC
	case unconfirmed:
		return errors.Join(errInjected, write())
	}
	return write()
}

// valves control the writes to each seam.
type valves struct {
	log, table, store valve
	// appends counts the writes to each partition of the message log.
	appends    []*atomic.Int64
	allocating sync.Once
	// damaged makes each record unreadable that holds these bytes. Set it only
	// while the broker is down.
	damaged []byte
}

func (v *valves) openAll() {
	v.log.open()
	v.table.open()
	v.store.open()
}

func (v *valves) wrap(s storage.Seams) storage.Seams {
	s.Log, s.Table, s.Store = valvedLog{s.Log, v}, valvedTable{s.Table, &v.table}, valvedStore{s.Store, &v.store}
	return s
}

type valvedLog struct {
	storage.Log
	valves *valves
}

func (l valvedLog) Open(ctx context.Context, name string, count int) ([]storage.Partition, error) {
	partitions, err := l.Log.Open(ctx, name, count)
	if name != messageLog || err != nil {
		return partitions, err
	}
	v := l.valves
	v.allocating.Do(func() {
		for range partitions {
			v.appends = append(v.appends, new(atomic.Int64))
		}
	})
	var wrapped []storage.Partition
	for i, p := range partitions {
		wrapped = append(wrapped, valvedPartition{p, &v.log, v.appends[i], v.damaged})
	}
	return wrapped, nil
}

type valvedPartition struct {
	storage.Partition
	valve   *valve
	appends *atomic.Int64
	damaged []byte
}

func (p valvedPartition) Read(ctx context.Context, from uint64, maxBytes int) ([]storage.Record, uint64, error) {
	records, next, err := p.Partition.Read(ctx, from, maxBytes)
	i := slices.IndexFunc(records, func(r storage.Record) bool { return p.damaged != nil && bytes.Contains(r.Data, p.damaged) })
	switch {
	case i < 0:
		return records, next, err
	case i > 0:
		return records[:i], records[i].Offset, nil
	case len(records) > 1:
		next = records[1].Offset
	}
	return nil, from, &storage.LostError{From: from, Next: next, Where: "the test's log"}
}

func (p valvedPartition) Append(ctx context.Context, records [][]byte) (end uint64, err error) {
	p.appends.Add(1)
	err = p.valve.pass(ctx, func() (err error) {
		end, err = p.Partition.Append(ctx, records)
		return err
	})
	return end, err
}

type valvedTable struct {
	storage.Table
	valve *valve
}

func (t valvedTable) Write(ctx context.Context, changes []storage.Change) error {
	// These are the broker's own affairs. Were they caught too, a test could not
	// tell when the write that it waits for has arrived.
	own := []storage.Space{storage.Cursors, storage.Members, storage.Claims}
	if !slices.ContainsFunc(changes, func(c storage.Change) bool { return !slices.Contains(own, c.Space) }) {
		return t.Table.Write(ctx, changes)
	}
	if t.valve.has(torn) {
		routes := slices.DeleteFunc(slices.Clone(changes), func(c storage.Change) bool { return c.Space != storage.Routes })
		if err := t.Table.Write(ctx, routes); err != nil {
			return err
		}
	}
	return t.valve.pass(ctx, func() error { return t.Table.Write(ctx, changes) }, changes...)
}

type valvedStore struct {
	storage.Store
	valve *valve
}

func (s valvedStore) Append(ctx context.Context, partition int, now time.Time, additions []storage.Addition) error {
	if s.valve.has(ruinedStreams) && slices.ContainsFunc(additions, func(a storage.Addition) bool { return a.Mailbox.Kind == storage.Stream }) {
		return storage.ErrCorrupt
	}
	return s.valve.pass(ctx, func() error { return s.Store.Append(ctx, partition, now, additions) })
}

func (s valvedStore) Save(ctx context.Context, progress []storage.Progress, durable bool) error {
	if s.valve.has(damagedStreams) && slices.ContainsFunc(progress, func(p storage.Progress) bool { return p.Mailbox.Kind == storage.Stream }) {
		return storage.ErrCorrupt
	}
	return s.valve.pass(ctx, func() error { return s.Store.Save(ctx, progress, durable) })
}

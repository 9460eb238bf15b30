package kafka

import (
	"crypto/rand"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/redis"
	"github.com/weirmq/weir/core/internal/storage/storagetest"
	testkafka "github.com/weirmq/weir/internal/testrig/kafka"
	testredis "github.com/weirmq/weir/internal/testrig/redis"
)

func openRedis(t *testing.T, address, prefix string) *redis.Store {
	t.Helper()
	store, err := redis.Open(t.Context(), redis.Options{Addresses: []string{address}, Prefix: prefix})
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func TestStoreContract(t *testing.T) {
	t.Parallel()
	s, server := newTestCluster(t, testkafka.Shared(t)).open(t), testredis.Start(t)
	devices, progress := openRedis(t, server.Addr, "weir"), openRedis(t, server.Addr, "weir:streams")
	// All that a node remembers of streams is in what Streams returns.
	reopen := func() storage.Seams { return storage.Seams{Store: storage.ByKind(devices, s.Streams(progress))} }
	storagetest.RunStore(t, func(*testing.T) storagetest.Harness { return storagetest.Harness{Seams: reopen(), Reopen: reopen} })
}

// streamOnTwoNodes returns a new stream, and two nodes' Stores.
func streamOnTwoNodes(t *testing.T, changes ...func(*Options)) (m storage.Mailbox, nodes [2]storage.Store, first *Storage) {
	c, progress := newTestCluster(t, testkafka.Shared(t)), openRedis(t, testredis.Start(t).Addr, "streams")
	m.Kind = storage.Stream
	_, _ = rand.Read(m.ID[:])
	first = c.open(t, changes...)
	return m, [2]storage.Store{first.Streams(progress), c.open(t, changes...).Streams(progress)}, first
}

func appendToStream(t *testing.T, store storage.Store, m storage.Mailbox, partition, from, count, size int) error {
	entries := make([]storage.Entry, count)
	for i := range entries {
		entries[i] = storage.Entry{Position: uint64(from + i), Tag: string(rune(partition)), Body: make([]byte, size)}
	}
	return store.Append(t.Context(), partition, time.Now(), []storage.Addition{{Mailbox: m, Entries: entries}})
}

func TestStreamDropsTheRepeatsOfRacingDispatchers(t *testing.T) {
	t.Parallel()
	m, nodes, _ := streamOnTwoNodes(t)
	const partitions, each = 3, 30_000
	var dispatchers sync.WaitGroup
	for partition := range partitions {
		for i, store := range nodes {
			dispatchers.Go(func() {
				for from, batch := 1, []int{1000, 5000}[i]; from <= each; from += batch {
					if err := appendToStream(t, store, m, partition, from, batch, 64); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	dispatchers.Wait()

	// The reader changes nodes every few reads.
	var last [partitions]uint64
	for epoch, done := uint64(1), false; !done; epoch++ {
		store := nodes[epoch%2]
		contents, err := store.Load(t.Context(), m, epoch)
		must(t, err)
		next := contents.Next
		for range 5 {
			var entries []storage.Entry
			entries, next, err = store.Read(t.Context(), m, next, 3000, 512<<10)
			must(t, err)
			for _, entry := range entries {
				if last[entry.Tag[0]]++; entry.Position != last[entry.Tag[0]] {
					t.Fatalf("partition %d gave Position %d, want %d", entry.Tag[0], entry.Position, last[entry.Tag[0]])
				}
			}
			must(t, store.Save(t.Context(), []storage.Progress{{Mailbox: m, Epoch: epoch, Next: next}}, false))
			done = len(entries) == 0
		}
	}
	if last != [partitions]uint64{each, each, each} {
		t.Fatalf("read up to %v", last)
	}
}

func TestStreamEntriesInFlightOutliveTheirRecords(t *testing.T) {
	t.Parallel()
	m, nodes, first := streamOnTwoNodes(t, func(o *Options) { o.MaxRecordBytes = 2 << 20 })
	must(t, appendToStream(t, nodes[0], m, 0, 1, 4, 2<<20))
	entries, next, err := nodes[1].Read(t.Context(), m, 0, 2, math.MaxInt)
	must(t, err)
	must(t, nodes[1].Save(t.Context(), []storage.Progress{{Mailbox: m, Next: next, Keep: []uint64{entries[1].Seq}}}, true))
	if dropped, err := nodes[0].Shed(t.Context(), m, storage.Shedding{WaitingBytes: 1}); dropped != 1 || err != nil {
		t.Fatalf("Shed dropped %d, %v", dropped, err)
	}
	names, err := first.Logs(t.Context())
	must(t, err)
	partitions, err := first.Log().Open(t.Context(), names[0], 1)
	must(t, err)
	for poll := time.Tick(20 * time.Millisecond); err == nil; <-poll {
		_, _, err = partitions[0].Read(t.Context(), 2, 1)
	}

	contents, err := nodes[1].Load(t.Context(), m, 1)
	if err != nil || len(contents.Kept) != 1 || contents.Kept[0].Seq != entries[1].Seq || len(contents.Kept[0].Body) != 2<<20 {
		t.Fatalf("loaded %d in flight, %v", len(contents.Kept), err)
	}
	if entries, _, err = nodes[1].Read(t.Context(), m, next, 9, math.MaxInt); err != nil || len(entries) != 1 || entries[0].Position != 4 {
		t.Fatalf("read %d entries, %v", len(entries), err)
	}
	if capacity, err := first.Capacity(t.Context()); capacity < 8<<20 || err != nil {
		t.Fatalf("Capacity is %d, %v", capacity, err)
	}
}

func TestAppendToADeletedStreamMakesItAnew(t *testing.T) {
	t.Parallel()
	m, nodes, first := streamOnTwoNodes(t)
	for round := 1; round <= 3; round++ {
		must(t, appendToStream(t, nodes[1], m, 0, round, 1, 10))
		if usages, err := nodes[0].List(t.Context()); err != nil || len(usages) != 1 || usages[0].Mailbox != m || usages[0].Waiting != 1 {
			t.Fatalf("round %d: listed %+v, %v", round, usages, err)
		}
		must(t, nodes[0].Delete(t.Context(), m))
	}
	names, err := first.Logs(t.Context())
	must(t, err)
	if entries, _, err := nodes[1].Read(t.Context(), m, 0, 9, 999); err != nil || len(entries) > 0 || len(names) > 0 {
		t.Fatalf("read %d entries, %v; the logs are %q", len(entries), err, names)
	}
}

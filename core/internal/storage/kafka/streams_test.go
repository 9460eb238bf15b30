package kafka

import (
	"testing"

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

package redis

import (
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/storagetest"
	rig "github.com/weirmq/weir/internal/testrig/redis"
)

func harness(t *testing.T, o Options, crash func()) storagetest.Harness {
	reopen := func() storage.Seams { return storage.Seams{Store: open(t, o)} }
	return storagetest.Harness{Seams: reopen(), Reopen: reopen, Crash: func() storage.Seams {
		crash()
		return reopen()
	}}
}

func TestContract(t *testing.T) {
	t.Parallel()
	storagetest.RunStore(t, func(t *testing.T) storagetest.Harness {
		server := rig.Start(t)
		return harness(t, at(server.Addr), server.Restart)
	})
}

func TestContractOnACluster(t *testing.T) {
	t.Parallel()
	servers := rig.StartCluster(t, 3)
	storagetest.RunStore(t, func(t *testing.T) storagetest.Harness { return harness(t, at(servers[0].Addr), func() {}) })
}

package memory_test

import (
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/core/internal/storage/storagetest"
)

func TestContract(t *testing.T) {
	for name, faults := range map[string]memory.Faults{
		"prompt": {},
		"slow":   {Seed: 1, Delay: 20 * time.Microsecond, Lag: time.Second, Unnumbered: 0.5},
	} {
		var clusters sync.Map // by test
		open := func(t *testing.T) storagetest.Harness {
			found, _ := clusters.LoadOrStore(t, memory.New(faults))
			cluster := found.(*memory.Cluster)
			node := cluster.Open()
			t.Cleanup(func() { node.Close() })
			return storagetest.Harness{Seams: node.Seams(), Reopen: func() storage.Seams {
				node.Close()
				cluster.Compact()
				node = cluster.Open()
				return node.Seams()
			}}
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storagetest.Run(t, open)
			t.Run("Shared", func(t *testing.T) { storagetest.RunShared(t, open) })
		})
	}
}

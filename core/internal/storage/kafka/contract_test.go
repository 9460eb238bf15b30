package kafka

import (
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/storagetest"
	testkafka "github.com/weirmq/weir/internal/testrig/kafka"
)

func TestContract(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, testkafka.Shared(t))
	harness := func(t *testing.T) storagetest.Harness {
		s := c.open(t)
		return storagetest.Harness{
			Seams: seamsOf(s),
			Reopen: func() storage.Seams {
				must(t, s.Close())
				s = c.open(t, func(o *Options) { o.IndexDir = s.options.IndexDir })
				return seamsOf(s)
			},
		}
	}
	t.Run("Log", func(t *testing.T) { storagetest.RunLog(t, harness) })
	t.Run("Table", func(t *testing.T) { storagetest.RunTable(t, harness) })
	t.Run("Shared", func(t *testing.T) { storagetest.RunShared(t, harness) })
}

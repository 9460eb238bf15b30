package kafka

import (
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	testkafka "github.com/weirmq/weir/internal/testrig/kafka"
)

func BenchmarkRoundTrips(b *testing.B) {
	s, ctx := newTestCluster(b, testkafka.Shared(b)).open(b), b.Context()
	p := openLog(b, s, "bench")
	records := make([][]byte, 100)
	for i := range records {
		records[i] = make([]byte, 100)
	}
	b.Run("CatchUp with nothing new", func(b *testing.B) {
		for b.Loop() {
			must(b, s.Table().CatchUp(ctx, storage.Sessions))
		}
	})
	b.Run("Write and CatchUp", func(b *testing.B) {
		for b.Loop() {
			must(b, put(ctx, s, storage.Claims, "key", "value"))
			must(b, s.Table().CatchUp(ctx, storage.Claims))
		}
	})
	b.Run("Append and Read 100 records", func(b *testing.B) {
		for b.Loop() {
			end, err := p.Append(ctx, records)
			must(b, err)
			_, _, err = p.Read(ctx, end-uint64(len(records)), batchBytes)
			must(b, err)
		}
	})
}

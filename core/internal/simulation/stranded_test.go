package simulation

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
)

func TestOnlyANodeThatAloneIsCutOffStandsAside(t *testing.T) {
	runCases(t, []namedScenario{
		{"one node cannot reach Redis", redisIsAwayForOne},
		{"one node cannot reach the log", logIsAwayForOne},
		{"no node can reach Redis", redisIsAway},
	})
}

// strand requires the others to get all of a node's work while it stays cut off.
func (w *world) strand(n *node, cut func()) {
	w.disturb("strand", n, func() {
		began := time.Now()
		cut()
		w.awaitBurial(n)
		if took := time.Since(began); took > 5*lease {
			w.t.Errorf("its partitions stalled for %v", took)
		}
	})
	if deaths := w.deaths.Load(); deaths != 1 {
		w.t.Errorf("%d nodes stood aside", deaths)
	}
}

func redisIsAwayForOne() scenario {
	return scenario{script: func(w *world) {
		w.warmUp()
		n := w.anyNode()
		w.strand(n, func() { n.storage.SetAway(memory.Redis, true) })
	}}
}

// logIsAwayForOne is a Kafka broker that one node cannot reach, while its heartbeats
// go through another. Its successor is no better off, and must take no work.
func logIsAwayForOne() scenario {
	var (
		away   atomic.Bool
		spared []*node
	)
	return scenario{
		tamper: wrapLogs(func(n *node, name string, p storage.Partition) storage.Partition {
			return cutPartition{p, func() bool { return name == messageLog && away.Load() && !slices.Contains(spared, n) }}
		}),
		script: func(w *world) {
			w.warmUp()
			nodes := w.serving()
			spared = nodes[1:]
			w.strand(nodes[0], func() { away.Store(true) })
			if time.Sleep(lease); !slices.Equal(w.serving(), spared) {
				w.t.Error("a node that cannot reach the log has joined")
			}
			away.Store(false)
			w.grow(3)
		},
	}
}

func redisIsAway() scenario {
	return scenario{script: func(w *world) {
		w.warmUp()
		nodes := w.serving()
		// One of them is the first to lose it, and the last to find it again.
		w.hinder("outage of Redis", nil, func(away bool) {
			for _, n := range nodes {
				n.storage.SetAway(memory.Redis, away)
				time.Sleep(lease / 4)
			}
			slices.Reverse(nodes)
		}, func() { time.Sleep(4 * lease) })
		if w.deaths.Load() > 0 {
			w.t.Error("the outage cost a node its place")
		}
	}}
}

var errCut = errors.New("the partition's leader does not answer")

type cutPartition struct {
	storage.Partition
	cut func() bool
}

func (p cutPartition) Append(ctx context.Context, records [][]byte) (uint64, error) {
	if p.cut() {
		return 0, errCut
	}
	return p.Partition.Append(ctx, records)
}

func (p cutPartition) End(ctx context.Context) (uint64, error) {
	if p.cut() {
		return 0, errCut
	}
	return p.Partition.End(ctx)
}

package trie

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"
)

const (
	fewSubscriptions  = 1_000
	manySubscriptions = 1_000_000
)

// device returns the filter of device i and a topic that it matches. A fifth of the filters have a wildcard.
func device(i int) (filter, topic string) {
	prefix := fmt.Sprintf("fleet/device-%07d", i)
	switch i % 10 {
	case 0:
		return prefix + "/+/set", prefix + "/lamp/set"
	case 5:
		return prefix + "/#", prefix + "/cmd"
	default:
		return prefix + "/cmd", prefix + "/cmd"
	}
}

// fleet subscribes devices in random order, so that the nodes of any few lie scattered in memory.
func fleet(size int) *Tree[*int] {
	tree, value := new(Tree[*int]), new(int)
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(size) {
		filter, _ := device(i)
		tree.Add(filter, value)
	}
	return tree
}

func deviceTopics(count int) [][]byte {
	topics := make([][]byte, count)
	for n, i := range rand.New(rand.NewPCG(2, 0)).Perm(count) {
		_, topic := device(i)
		topics[n] = []byte(topic)
	}
	return topics
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkGrowth matches the same thousand topics in a small and in a large tree.
// It takes turns, so that other load on the machine hits both alike.
func BenchmarkGrowth(b *testing.B) {
	topics, small := deviceTopics(fewSubscriptions), fleet(fewSubscriptions)
	before := heapInUse()
	large := fleet(manySubscriptions)
	size := heapInUse() - before

	const rounds = 20
	into := make([][]*int, 0, 4)
	measure := func(tree *Tree[*int]) time.Duration {
		start := time.Now()
		for range rounds {
			for _, topic := range topics {
				if len(tree.Match(topic, into)) != 1 {
					b.Fatalf("%q has no single match", topic)
				}
			}
		}
		return time.Since(start)
	}
	var inSmall, inLarge time.Duration
	for b.Loop() {
		inSmall += measure(small)
		inLarge += measure(large)
	}
	matches := float64(b.N * rounds * len(topics))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(inSmall)/matches, "ns/match-1k")
	b.ReportMetric(float64(inLarge)/matches, "ns/match-1M")
	b.ReportMetric(float64(inLarge)/float64(inSmall), "ratio")
	b.ReportMetric(size/manySubscriptions, "B/subscription")
}

// BenchmarkMatchCold is the worst case for the processor's caches: a million different topics in random order.
func BenchmarkMatchCold(b *testing.B) {
	topics, tree := deviceTopics(manySubscriptions), fleet(manySubscriptions)
	var into [][]*int
	for i := 0; b.Loop(); i++ {
		into = tree.Match(topics[i%len(topics)], into[:0])
	}
}

// BenchmarkChurnOnOneFilter replaces the oldest of a million values that share a filter.
func BenchmarkChurnOnOneFilter(b *testing.B) {
	var tree Tree[int]
	handles := make([]Handle, manySubscriptions)
	for i := range handles {
		handles[i] = tree.Add("fleet/all", i)
	}
	for i := 0; b.Loop(); i++ {
		oldest := &handles[i%len(handles)]
		tree.Remove(*oldest)
		*oldest = tree.Add("fleet/all", i)
	}
}

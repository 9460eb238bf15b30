//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// soakSampleBytes is how closely the nodes' heap profiles follow them.
const soakSampleBytes = 4096

func (s *soak) processLevels() (levels []soakLevel) {
	for _, n := range s.nodes {
		n.Call("GET /debug/pprof/heap?gc=1", "", nil) // a pool lets go at the second collection
		_, metrics := n.Get("/metrics")
		// Pebble's memtables and caches fill up to their bound, and would hide a leak.
		var own, index soakHolding
		for _, h := range n.heap() {
			sum := &own
			if strings.Contains(h.stack, "cockroachdb/pebble") {
				sum = &index
			}
			sum.objects, sum.bytes = sum.objects+h.objects, sum.bytes+h.bytes
		}
		if own.bytes == 0 || index.bytes == 0 {
			s.t.Fatalf("the heap profile of %s was not understood", n.name)
		}
		// Those that ask extensions wait for further jobs, up to a bound of their own.
		_, stacks := n.CallAs(n.Token(), "GET /debug/pprof/goroutine?debug=2", "")
		spare := int64(strings.Count(stacks, "flow.(*Crew).next("))
		children, resident := soakChildren(n.Process.PID())
		for _, level := range []soakLevel{
			{"bytes of heap", own.bytes, 3 * soakMiB},
			{"objects on the heap", own.objects, 10_000},
			{"bytes of heap for the index", index.bytes, 64 * soakMiB},
			{"resident bytes", s.metric(metrics, "weir_process_resident_memory_bytes"), 96 * soakMiB},
			{"goroutines", s.metric(metrics, "weir_go_goroutines") - spare, 20},
			{"spare goroutines", spare, 128},
			{"descriptors", s.metric(metrics, "weir_process_open_fds"), 20},
			{"bytes on disk", soakSize(n.DataDir, ""), 8 * soakMiB},
			{"extension processes", children, 0},
			{"resident bytes of those", resident, 32 * soakMiB},
		} {
			level.name = n.name + ": " + level.name
			levels = append(levels, level)
		}
	}
	return levels
}

func (s *soak) metric(metrics, name string) int64 {
	found := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindStringSubmatch(metrics)
	if found == nil {
		s.t.Fatalf("no %s in %s", name, metrics)
	}
	number, err := strconv.ParseFloat(found[1], 64)
	check(s.t, err)
	return int64(number)
}

// soakHolding is what one place in the code has on the heap.
type soakHolding struct {
	objects, bytes int64
	stack          string
}

var soakHeapRecord = regexp.MustCompile(`(?m)^([1-9]\d*): (\d+) \[.*\n((?:#.*\n)*)`)

// heap collects the garbage, and returns what is left, the largest first.
func (n *soakNode) heap() (holdings []soakHolding) {
	_, profile := n.CallAs(n.Token(), "GET /debug/pprof/heap?gc=1&debug=1", "")
	for _, record := range soakHeapRecord.FindAllStringSubmatch(profile, -1) {
		objects, _ := strconv.ParseFloat(record[1], 64)
		bytes, _ := strconv.ParseFloat(record[2], 64)
		sampled := 1 - math.Exp(-bytes/objects/soakSampleBytes)
		holdings = append(holdings, soakHolding{int64(objects / sampled), int64(bytes / sampled), record[3]})
	}
	slices.SortFunc(holdings, func(a, b soakHolding) int { return cmp.Compare(b.bytes, a.bytes) })
	return holdings
}

// soakFrame matches a function in a stack of the heap profile.
var soakFrame = regexp.MustCompile(`(?m)^#\s+\S+\s+(?:\S*/)?(\S+)\+0x`)

// objectsByPlace counts what is on the heap by the last few calls that led to it.
func (n *soakNode) objectsByPlace() map[string]int64 {
	objects := map[string]int64{}
	for _, h := range n.heap() {
		var calls []string
		for _, frame := range soakFrame.FindAllStringSubmatch(h.stack, 4) {
			calls = append(calls, frame[1])
		}
		objects[strings.Join(calls, " < ")] += h.objects
	}
	return objects
}

// logGrowth shows what a node has added, so that a leak within the tolerance has a name.
func (s *soak) logGrowth(n *soakNode, before map[string]int64) {
	growth := n.objectsByPlace()
	for place := range growth {
		growth[place] -= before[place]
	}
	places := slices.SortedFunc(maps.Keys(growth), func(a, b string) int { return cmp.Compare(growth[b], growth[a]) })
	var table strings.Builder
	for _, place := range places[:min(len(places), 20)] {
		fmt.Fprintf(&table, "\n%+7d %s", growth[place], place)
	}
	s.t.Logf("the objects that %s has added:%s", n.name, &table)
}

func (s *soak) logHoldings(n *soakNode) {
	var largest strings.Builder
	for i, h := range n.heap() {
		if i < 30 {
			fmt.Fprintf(&largest, "%d bytes in %d objects\n%s", h.bytes, h.objects, h.stack)
		}
	}
	_, goroutines := n.CallAs(n.Token(), "GET /debug/pprof/goroutine?debug=1", "")
	s.t.Logf("the heap of %s:\n%s%s", n.name, &largest, goroutines)
}

// soakChildren counts a process's children, dead ones included, and their memory.
func soakChildren(parent int) (count, resident int64) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file) // processes come and go
		// After the name come the state and the parent, and as the 22nd the resident pages.
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) >= 22 && fields[1] == strconv.Itoa(parent) {
			pages, _ := strconv.ParseInt(fields[21], 10, 64)
			count, resident = count+1, resident+pages*int64(os.Getpagesize())
		}
	}
	return count, resident
}

package storagetest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
)

// RunShared checks Shared, and the Log and the Table as several nodes use them.
// Each call of open within a test gives one more node on the same storage.
func RunShared(t *testing.T, open Opener) {
	var cases []testCase
	for _, c := range []struct {
		name string
		run  func(a, b, c *fixture)
	}{
		{"writers differ", sharedWriters},
		{"CatchUp brings another node's writes to the view and its watchers", sharedCatchUp},
		{"Routes have one order on every node", sharedRoutesOrder},
		{"nodes that open a log at once share it", sharedLog},
		{"Logs lists what there is, and a removed log takes no more", sharedRemove},
		{"Fence stops one writer, everywhere and for good", sharedFence},
		{"nothing takes effect after Fence", sharedFenceRace},
	} {
		cases = append(cases, testCase{c.name, func(f *fixture) { c.run(f, f.join(open), f.join(open)) }})
	}
	runCases(t, open, cases)
}

// join returns the same case as another node sees it.
func (f *fixture) join(open Opener) *fixture {
	other := *f
	other.harness = open(f.T)
	other.Seams = other.harness.Seams
	return &other
}

func (f *fixture) get(space storage.Space, key string) string {
	f.Helper()
	f.must(f.Table.CatchUp(f.ctx, space))
	value, err := f.Table.Get(f.ctx, space, f.unique+key)
	f.must(err)
	return string(value)
}

// watch returns a way to see this case's changes so far, as "key=value".
func (f *fixture) watch(space storage.Space) func() []string {
	var mu sync.Mutex
	var seen []string
	f.must(f.Table.Watch(f.ctx, space, func(change storage.Change) {
		if key, ours := strings.CutPrefix(change.Key, f.unique); ours {
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, key+"="+string(change.Value))
		}
	}))
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

func sharedWriters(a, b, c *fixture) {
	writers := []uint64{0, a.Shared.Writer(), b.Shared.Writer(), c.Shared.Writer()}
	a.reopen()
	writers = append(writers, a.Shared.Writer())
	if slices.Sort(writers); len(slices.Compact(slices.Clone(writers))) != len(writers) {
		a.Fatalf("the writers and 0 are not all different: %d", writers)
	}
}

func sharedCatchUp(a, b, _ *fixture) {
	for space := storage.Sessions; space <= storage.LastSpace; space++ {
		seen := b.watch(space)
		for _, value := range []string{"1", "2", "", "3"} {
			a.write(a.change(space, "key", value))
			if got := b.get(space, "key"); got != value {
				a.Fatalf("space %d has %q after CatchUp, want %q", space, got, value)
			}
			if got := seen(); len(got) == 0 || got[len(got)-1] != "key="+value {
				a.Fatalf("the watcher of space %d has %q after CatchUp, want it to end on %q", space, got, value)
			}
		}
	}
}

func sharedRoutesOrder(a, b, c *fixture) {
	const rounds = 20
	nodes := []*fixture{a, b, c}
	var seen []func() []string
	for _, node := range nodes {
		seen = append(seen, node.watch(storage.Routes))
	}
	var group sync.WaitGroup
	for i, node := range nodes {
		group.Go(func() {
			for round := range rounds {
				changes := []storage.Change{a.change(storage.Routes, fmt.Sprint(i, "-", round), "1"), a.change(storage.Routes, "all", fmt.Sprint(i, round))}
				if err := node.Table.Write(a.ctx, changes); err != nil {
					a.Error(err)
				}
			}
		})
	}
	group.Wait()
	for i, node := range nodes {
		a.must(node.Table.CatchUp(a.ctx, storage.Routes))
		if got := seen[i](); len(got) != 2*rounds*len(nodes) || !slices.Equal(got, seen[0]()) {
			a.Fatalf("node %d saw %q, and node 0 %q", i, got, seen[0]())
		}
	}
}

func sharedLog(a, b, c *fixture) {
	nodes := []*fixture{a, b, c}
	opened, errs := make([][]storage.Partition, len(nodes)), make([]error, len(nodes))
	var group sync.WaitGroup
	for i, node := range nodes {
		group.Go(func() { opened[i], errs[i] = node.Log.Open(a.ctx, a.unique, i+1) })
	}
	group.Wait()
	a.must(errors.Join(errs...))
	count, records := len(opened[0]), patterns(len(nodes), 10)
	for i, partitions := range opened {
		if len(partitions) != count {
			a.Fatalf("node %d has %d partitions, and node 0 has %d", i, len(partitions), count)
		}
		a.append(partitions[count-1], records[i])
		a.wantRecords(opened[(i+1)%len(nodes)][count-1], 0, records[:i+1]...)
	}
}

func sharedRemove(a, b, _ *fixture) {
	listed := func() bool {
		names, err := a.Shared.Logs(a.ctx)
		a.must(err)
		return slices.Contains(names, a.unique)
	}
	own, others := a.partitions(1)[0], b.partitions(1)[0]
	if a.append(others, []byte("old")); !listed() {
		a.Fatal("Logs lacks an open log")
	}
	if a.must(a.Log.Remove(a.ctx, a.unique)); listed() {
		a.Fatal("Logs has a removed log")
	}
	for _, p := range []storage.Partition{own, others} {
		if _, err := p.Append(a.ctx, [][]byte{[]byte("late")}); err == nil || listed() {
			a.Fatalf("appending to a removed log gave %v, or brought it back", err)
		}
	}
	a.append(b.partitions(1)[0], []byte("new"))
	a.wantRecords(a.partitions(1)[0], 0, []byte("new"))
}

func sharedFence(a, b, victim *fixture) {
	partitions := victim.partitions(2) // it never writes to the second
	victim.append(partitions[0], []byte("before"))
	victim.write(a.change(storage.Sessions, "key", "before"))

	fence := func(node *fixture) error {
		return node.Shared.Fence(a.ctx, victim.Shared.Writer(), a.unique, a.unique+"-missing")
	}
	other := make(chan error, 1)
	go func() { other <- fence(b) }()
	a.must(errors.Join(fence(a), <-other, fence(a)))

	for _, p := range slices.Backward(partitions) {
		if _, err := p.Append(a.ctx, [][]byte{[]byte("late")}); !errors.Is(err, storage.ErrFenced) {
			a.Fatalf("a fenced Append gave %v", err)
		}
	}
	for space := storage.Sessions; space <= storage.LastSpace; space++ {
		if err := victim.Table.Write(a.ctx, []storage.Change{a.change(space, "late", "1")}); !errors.Is(err, storage.ErrFenced) {
			a.Fatalf("a fenced Write to space %d gave %v", space, err)
		}
	}
	b.wantKeys(storage.Sessions, map[string]string{"key": "before"})
	b.wantKeys(storage.Claims, map[string]string{})

	victim.reopen()
	victim.append(victim.partitions(2)[0], []byte("reborn"))
	b.append(b.partitions(2)[0], []byte("after"))
	a.wantRecords(a.partitions(2)[0], 0, []byte("before"), []byte("reborn"), []byte("after"))
	a.wantRecords(a.partitions(2)[1], 0)
}

func sharedFenceRace(a, _, victim *fixture) {
	theirs, ours := victim.partitions(1)[0], a.partitions(1)[0]
	writers := []func(value string) error{func(value string) error {
		_, err := theirs.Append(a.ctx, [][]byte{[]byte(value)})
		return err
	}}
	for space := storage.Sessions; space <= storage.LastSpace; space++ {
		writers = append(writers, func(value string) error {
			return victim.Table.Write(a.ctx, []storage.Change{a.change(space, "key", value)})
		})
	}
	var started, ended sync.WaitGroup
	confirmed := make([]int, len(writers))
	for i, write := range writers {
		started.Add(1)
		ended.Go(func() {
			begin := sync.OnceFunc(started.Done)
			defer begin()
			for a.ctx.Err() == nil {
				if err := write(strconv.Itoa(confirmed[i] + 1)); errors.Is(err, storage.ErrFenced) {
					return
				} else if err == nil {
					confirmed[i]++
					begin()
				}
			}
		})
	}
	// state returns the last number that each writer has had stored.
	state := func() []int {
		records := a.records(ours, 0, 1<<20)
		last := []string{string(records[len(records)-1].Data)}
		for space := storage.Sessions; space <= storage.LastSpace; space++ {
			last = append(last, a.get(space, "key"))
		}
		numbers := make([]int, len(last))
		for i := range last {
			numbers[i], _ = strconv.Atoi(last[i])
		}
		return numbers
	}
	started.Wait()
	a.must(a.Shared.Fence(a.ctx, victim.Shared.Writer(), a.unique))
	fenced := state()
	ended.Wait()
	for i, final := range state() {
		if final != fenced[i] || final < confirmed[i] {
			a.Errorf("writer %d: stored %d at the fence and %d later, with %d confirmed", i, fenced[i], final, confirmed[i])
		}
	}
}

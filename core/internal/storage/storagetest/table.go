package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
)

// RunTable checks the Table.
func RunTable(t *testing.T, open Opener) {
	runCases(t, open, []testCase{
		{"changes apply in order and outlive a crash", tableOrder},
		{"spaces are separate", tableSpaces},
		{"keys are any bytes and values may be large", tableExtremes},
		{"Scan seeks in byte order and returns its user's error", tableScan},
		{"Watch gives what there is and then every change", tableWatch},
	})
}

// RunPurger checks the Purger of one node's Table.
func RunPurger(t *testing.T, open Opener) {
	runCases(t, open, []testCase{{"Purge removes dead values but no later one", tablePurge}})
}

func (f *fixture) change(space storage.Space, key, value string) storage.Change {
	return storage.Change{Space: space, Key: f.unique + key, Value: []byte(value)}
}

func (f *fixture) write(changes ...storage.Change) {
	f.Helper()
	f.must(f.Table.Write(f.ctx, changes))
}

// wantKeys checks all of this case's keys in a space, by Scan and by Get.
func (f *fixture) wantKeys(space storage.Space, want map[string]string) {
	f.Helper()
	f.must(f.Table.CatchUp(f.ctx, space))
	var keys []string
	f.must(f.Table.Scan(f.ctx, space, func(it storage.Iterator) error {
		for found := it.Seek(f.unique); found && bytes.HasPrefix(it.Key(), []byte(f.unique)); found = it.Next() {
			key := string(it.Key()[len(f.unique):])
			if keys = append(keys, key); string(it.Value()) != want[key] {
				return fmt.Errorf("key %.20q has %.20q, want %.20q", key, it.Value(), want[key])
			}
		}
		return nil
	}))
	if !slices.Equal(keys, slices.Sorted(maps.Keys(want))) {
		f.Fatalf("got the keys %.20q, want those of %.20q", keys, want)
	}
	for key, value := range want {
		if got, err := f.Table.Get(f.ctx, space, f.unique+key); err != nil || string(got) != value {
			f.Fatalf("Get(%.20q) = %.20q, %v; want %.20q", key, got, err, value)
		}
	}
}

func tableOrder(f *fixture) {
	const space = storage.Sessions
	f.write(f.change(space, "a", "1"), f.change(space, "a", "2"), f.change(space, "b", "1"), f.change(space, "c", "1"), f.change(space, "never", ""))
	f.write(f.change(space, "b", ""), f.change(space, "c", ""), f.change(space, "c", "3"))
	for _, restart := range []func(){func() {}, f.crash, f.reopen} {
		restart()
		f.wantKeys(space, map[string]string{"a": "2", "c": "3"})
		if got, err := f.Table.Get(f.ctx, space, f.unique+"b"); got != nil || err != nil {
			f.Fatalf("a deleted key gave %q, %v", got, err)
		}
	}
}

func tableSpaces(f *fixture) {
	for space := storage.Sessions; space <= storage.Cursors; space++ {
		f.write(f.change(space, "key", fmt.Sprint(space)))
	}
	for space := storage.Sessions; space <= storage.Cursors; space++ {
		f.wantKeys(space, map[string]string{"key": fmt.Sprint(space)})
	}
}

func tableExtremes(f *fixture) {
	want := map[string]string{
		"\x00": "zero", "\xff\xff": "high", "A": "upper", "a": "lower", "{é}/+ #": "marks",
		strings.Repeat("k", 128<<10-len(f.unique)): "long", "large": string(pattern(0, 3<<20)),
	}
	for key, value := range want {
		f.write(f.change(storage.Retained, key, value))
	}
	f.crash()
	f.wantKeys(storage.Retained, want)
}

func tableScan(f *fixture) {
	const space = storage.Retained
	f.write(f.change(space, "b", "1"), f.change(space, "d", "1"), f.change(space, "d/x", "1"))
	f.must(f.Table.CatchUp(f.ctx, space))
	stop := errors.New("stop")
	err := f.Table.Scan(f.ctx, space, func(it storage.Iterator) error {
		for _, seek := range [][2]string{{"d", "d"}, {"a", "b"}, {"d\x00", "d/x"}, {"c", "d"}} {
			if !it.Seek(f.unique+seek[0]) || string(it.Key()) != f.unique+seek[1] {
				return fmt.Errorf("Seek(%q) did not find %q", seek[0], seek[1])
			}
		}
		if it.Seek("\xff") {
			return fmt.Errorf("found %q beyond the last key", it.Key())
		}
		return stop
	})
	if !errors.Is(err, stop) {
		f.Fatalf("Scan returned %v", err)
	}
}

func tableWatch(f *fixture) {
	const space, writers, rounds = storage.Routes, 4, 10
	f.write(f.change(space, "kept", "1"), f.change(space, "deleted", "1"), f.change(storage.Wills, "elsewhere", "1"))
	f.must(f.Table.CatchUp(f.ctx, space))

	var mu sync.Mutex
	seen := map[string]string{}
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	f.must(f.Table.Watch(ctx, space, func(change storage.Change) {
		if key, ours := strings.CutPrefix(change.Key, f.unique); ours {
			mu.Lock()
			defer mu.Unlock()
			if seen[key] = string(change.Value); len(change.Value) == 0 {
				delete(seen, key)
			}
		}
	}))
	wantSeen := func(want map[string]string) {
		mu.Lock()
		defer mu.Unlock()
		if !maps.Equal(seen, want) {
			f.Fatalf("the watcher has %q, want %q", seen, want)
		}
	}
	wantSeen(map[string]string{"kept": "1", "deleted": "1"})

	want := map[string]string{"kept": "1"}
	var group sync.WaitGroup
	for writer := range writers {
		key := strconv.Itoa(writer)
		want[key] = strconv.Itoa(rounds - 1)
		group.Go(func() {
			for round := range rounds {
				if err := f.Table.Write(f.ctx, []storage.Change{f.change(space, key, strconv.Itoa(round))}); err != nil {
					f.Error(err)
				}
			}
		})
	}
	group.Wait()
	f.write(f.change(space, "deleted", ""), f.change(storage.Wills, "elsewhere", "2"))
	f.wantKeys(space, want)
	wantSeen(want)
}

func tablePurge(f *fixture) {
	const space = storage.Retained
	dead := f.unique + "dead"
	f.write(f.change(space, "live", "1"), f.change(space, "dead", dead), f.change(space, "revived", dead+"!"))
	f.must(f.Table.CatchUp(f.ctx, space))

	// The revival races with the purge, and must win however that goes.
	seen, revived := make(chan struct{}), make(chan error, 1)
	see := sync.OnceFunc(func() { close(seen) })
	go func() {
		<-seen
		revived <- f.Table.Write(f.ctx, []storage.Change{f.change(space, "revived", "2")})
	}()
	err := f.Purger.Purge(f.ctx, space, func(value []byte) bool {
		if string(value) == dead+"!" {
			see()
		}
		return bytes.HasPrefix(value, []byte(dead))
	})
	see()
	f.must(errors.Join(err, <-revived))
	f.wantKeys(space, map[string]string{"live": "1", "revived": "2"})
}

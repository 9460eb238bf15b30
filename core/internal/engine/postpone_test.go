package engine

import (
	"context"
	"testing"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
)

type holdingStore struct {
	storage.Store
	held func() (passing, backlogs uint64)
}

func (s holdingStore) Unsynced() (int64, int64) {
	passing, backlogs := s.held()
	return int64(passing), int64(backlogs)
}

func TestACheckpointWaitsOnlyForMessagesThatPassThrough(t *testing.T) {
	const mebibyte = 1 << 20
	for name, c := range map[string]struct {
		held         func(weight uint64) (passing, backlogs uint64)
		asked, waits uint64
	}{
		"all delivered":     {func(uint64) (uint64, uint64) { return mebibyte, 0 }, 32, 97},
		"a backlog":         {func(weight uint64) (uint64, uint64) { return weight, 0 }, 32, 97},
		"a compact backlog": {func(weight uint64) (uint64, uint64) { return mebibyte, weight / 4 }, 32, 97},
		"a fan-out":         {func(uint64) (uint64, uint64) { return 5 * mebibyte, 0 }, 80, 128},
		"both of those":     {func(weight uint64) (uint64, uint64) { return 5 * mebibyte, weight / 2 }, 48, 97},
		"large messages":    {func(uint64) (uint64, uint64) { return 20 * mebibyte, 0 }, 160, 208},
	} {
		var weight, asked uint64
		e := &Engine{config: Config{Seams: storage.Seams{Store: holdingStore{held: func() (uint64, uint64) { return c.held(weight) }}}}}
		e.keeper.hurry = flow.NewSignal()
		p := &partition{engine: e}
		ended, end := context.WithCancel(t.Context())
		end() // so that a wait shows as an error
		for weight = mebibyte; weight < 1000*mebibyte && p.paceCheckpoints(ended, weight) == nil; weight += mebibyte {
			if asked == 0 && len(e.keeper.hurry) > 0 {
				asked = weight
			}
		}
		if asked != c.asked*mebibyte || weight != c.waits*mebibyte {
			t.Errorf("%s: asked for a checkpoint at %d MiB, and waited for it at %d", name, asked/mebibyte, weight/mebibyte)
		}
	}
}

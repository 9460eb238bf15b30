package simulation

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/fleet"
)

// TestTheCheckerCatchesABrokenCluster takes one safeguard out of storage at a
// time. Whether that shows depends on timing, so each may take a few seeds.
func TestTheCheckerCatchesABrokenCluster(t *testing.T) {
	frozen := func() scenario {
		s := frozenNodeWakes()
		s.script = func(w *world) { w.freezePastLease(memory.Redis) } // whose own fence would stop the node
		return s
	}
	for _, c := range []struct {
		name     string
		scenario func() scenario
		damage   tamper
		breaks   []fleet.Rule
	}{
		{
			"Fence does nothing", frozen, func(_ *node, s *storage.Seams) { s.Shared = noFence{s.Shared} },
			[]fleet.Rule{fleet.OneOwner, fleet.Once, fleet.Ordered, fleet.Delivered, fleet.Stored, fleet.Wills},
		},
		{
			"CatchUp of the routes returns at once", routesTrail, func(_ *node, s *storage.Seams) { s.Table = noCatchUp{s.Table} },
			[]fleet.Rule{fleet.Delivered, fleet.Stored, fleet.Unsubscribed},
		},
		{
			"the Store ignores marks", leadsChange, func(_ *node, s *storage.Seams) { s.Store = noMarks{s.Store} },
			[]fleet.Rule{fleet.Once},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			const mostSeeds = 50
			caught := false
			for seed := uint64(1); !caught; seed++ {
				if seed > mostSeeds {
					t.Fatalf("%d seeds broke none of %v", mostSeeds, c.breaks)
				}
				simulate(t, seed, c.scenario(), func(w *world) {
					report, _ := w.fleet.Finish() // a broken cluster may well cut the run short
					if i := slices.IndexFunc(report.Violations, func(v fleet.Violation) bool { return slices.Contains(c.breaks, v.Rule) }); i >= 0 {
						caught = true
						w.t.Logf("seed %d: %s: %s", seed, report.Violations[i].Rule, report.Violations[i].Detail)
					}
				}, c.damage)
			}
		})
	}
}

type noFence struct{ storage.Shared }

func (noFence) Fence(context.Context, uint64, ...string) error { return nil }

type noCatchUp struct{ storage.Table }

func (t noCatchUp) CatchUp(ctx context.Context, space storage.Space) error {
	if space == storage.Routes {
		return nil
	}
	return t.Table.CatchUp(ctx, space)
}

// noMarks passes each Append off as the first from its partition.
type noMarks struct{ storage.Store }

func (s noMarks) Append(ctx context.Context, partition int, now time.Time, additions []storage.Addition) error {
	return s.Store.Append(ctx, int(now.UnixMicro())+partition, now, additions)
}

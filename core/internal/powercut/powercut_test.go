package powercut

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/fleet"
)

// Roughly how many syncs it takes to make a data folder, and to recover one.
const (
	syncsOfFirstStart = 90
	syncsOfRecovery   = 35
)

func TestPowerCutLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	for _, partitions := range []int{1, 3} {
		t.Run(fmt.Sprint("partitions=", partitions), func(t *testing.T) {
			t.Parallel()
			fleet.Rounds(t, func(t *testing.T, seed uint64) { cutRepeatedly(newSite(t, seed, partitions)) })
		})
	}
}

func cutRepeatedly(s *site) {
	s.cutPowerWhileBooting(syncsOfFirstStart)
	s.boot()
	for _, life := range fleet.Lives(s.random) {
		if s.fleet.Load(life) != nil {
			break // Verify says why
		}
		s.cutPower()
		for s.random.IntN(3) == 0 {
			s.cutPowerWhileBooting(syncsOfRecovery)
		}
		s.boot()
	}
	s.fleet.Cover(func() {
		if s.fleet.Load(fleet.Life{Time: time.Second / 2, Messages: 200}) == nil {
			s.cutPower()
			s.boot()
		}
	})
	s.fleet.Verify(s.t)
}

// The same load and checker must fail a broker that does lose messages.
func TestDiskThatIgnoresSyncsIsCaught(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, 2)
	s.machine.loss.UnsyncedDataPercent = 0
	s.boot()
	// The disk is honest at first, or there would be no session to lose a message.
	s.must("load", s.fleet.Strand())
	s.machine.lying.Store(true)
	s.must("load", s.fleet.Strand())
	s.cutPower()
	s.boot()
	s.must("resume", s.fleet.Recall())

	report, err := s.fleet.Finish()
	lost := slices.ContainsFunc(report.Violations, func(v fleet.Violation) bool {
		return !v.Overdue && (v.Rule == fleet.Stored || v.Rule == fleet.Delivered)
	})
	if !lost {
		t.Fatalf("no loss was found (%v):\n%v", err, report)
	}
}

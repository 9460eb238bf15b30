package group

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/stream"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

// witness is a Host that notes what a group says as it resumes.
type witness struct {
	Host
	dropped int
	damage  error
}

func (w *witness) Drop(_ string, _ control.Cause, _ []byte, count int) { w.dropped += count }

func (w *witness) Report(_ string, err error) { w.damage = err }

// Whatever the state says, each message in flight is kept or counted as a drop, or else the group stops.
func FuzzProgress(f *testing.F) {
	present, gone := storage.MailboxID{1}, storage.MailboxID{2}
	save := func(g *group) (progress storage.Progress) {
		g.Describe(&progress)
		return progress
	}
	f.Add(save(&group{lastLoan: 9, pinned: []pin{{item{seq: 4}, present, 8, 0}, {item{seq: 5}, gone, 9, 0}}}).State)
	routes := dispatch.NewRoutes()
	self := routes.Join(dispatch.Founding("$share/g/t", storage.Mailbox{}, nil, 1), present, "c").To
	kept := []storage.Entry{{Seq: 3}, {Seq: 4}, {Seq: 5}}
	f.Fuzz(func(t *testing.T, state []byte) {
		resume := func(state []byte) ([]byte, error) {
			host := &witness{}
			g := &group{Groups: &Groups{Host: host, Routes: routes}, self: self}
			g.cursor = stream.NewDesk(nil, &alarm.Clock{}, storage.Capacity{}, time.Second).Open(self.Mailbox, 1, g, true)
			g.resume(storage.Contents{State: state, Kept: kept})
			saved := save(g)
			if g.loaded == errors.Is(host.damage, storage.ErrCorrupt) || g.loaded && len(slices.Compact(saved.Keep))+host.dropped != len(kept) {
				t.Fatalf("it keeps %v, drops %d and reports %v", saved.Keep, host.dropped, host.damage)
			}
			return saved.State, host.damage
		}
		fuzzing.RoundTrip(t, state, resume, slices.Clone)
	})
}

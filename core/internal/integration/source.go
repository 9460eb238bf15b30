package integration

import (
	"context"
	"fmt"
	"time"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/sdk"
)

// steadyRun is how long a source must have run for its back-off to start anew.
const steadyRun = 30 * time.Second

func (m *Manager) runOnEachNode(ctx context.Context, name string) { m.runSource(ctx, name, 0) }

// runOnOneNode is called by the lead of the partition that the name falls in, whose
// claim is the lease.
func (m *Manager) runOnOneNode(ctx context.Context, name string) {
	for ctx.Err() == nil {
		if epoch, err := m.nextEpoch(ctx, name); err == nil {
			m.runSource(ctx, name, epoch)
		} else if ctx.Err() == nil {
			m.noteTrouble(name, "a source's lease cannot be taken; trying again", err.Error())
			_ = flow.Sleep(ctx, longestBackOff)
		}
	}
}

// nextEpoch stores an epoch before it is used. A node that has lost its claim is
// fenced, and so cannot.
func (m *Manager) nextEpoch(ctx context.Context, name string) (epoch uint64, err error) {
	if err := m.catchUp(ctx, storage.Settings); err != nil {
		return 0, err
	}
	var stored []byte
	err = m.Engine.OnTable(ctx, func() (err error) {
		stored, err = m.Seams.Table.Get(ctx, storage.Settings, leasePrefix+name)
		return err
	})
	if stored != nil {
		r := pack.ReadVersion(stored, recordVersion)
		epoch, err = r.Number(), r.Err()
	}
	if err != nil {
		return 0, fmt.Errorf("read its last epoch: %w", err)
	}
	epoch++
	return epoch, m.write(ctx, []storage.Change{{Space: storage.Settings, Key: leasePrefix + name, Value: pack.Number([]byte{recordVersion}, epoch)}})
}

// runSource calls each version of a source in turn, until ctx ends.
func (m *Manager) runSource(ctx context.Context, name string, epoch uint64) {
	var (
		t        = m.Ledger.of(name)
		failures int
	)
	current := func(s *state) *extension.Extension {
		if e := s.active(name, sdk.Hook_RUN); e != nil && e.Declared.RunOnOneNode == (epoch > 0) {
			return e
		}
		return nil
	}
	// awaitOther returns once e is no longer the version to run, or at the alarm.
	awaitOther := func(e *extension.Extension, alarm <-chan time.Time) {
		for s := m.state.Load(); current(s) == e; s = m.state.Load() {
			select {
			case <-s.replaced:
			case <-alarm:
				return
			case <-ctx.Done():
				return
			}
		}
		failures = 0
	}
	for ctx.Err() == nil {
		e, began := current(m.state.Load()), time.Now()
		var err error
		if e != nil {
			t.running.Add(1)
			err = e.Run(ctx, &sdk.RunRequest{LeaseEpoch: epoch})
			t.running.Add(-1)
		}
		if err == nil {
			awaitOther(e, nil)
			continue
		}
		if time.Since(began) >= steadyRun {
			failures = 0
		}
		t.restarts.Add(1)
		t.noteError(err.Error(), m.Now()) // Run has logged it
		t.noteFailing(true)
		failures++
		awaitOther(e, time.After(backOff(failures-1, jitter())))
		t.noteFailing(false)
	}
}

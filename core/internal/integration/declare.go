package integration

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// Sync returns once every message that is published from then on, on any node,
// goes to the sinks that are configured now.
func (m *Manager) Sync(ctx context.Context) error {
	if err := m.declaring.Take(ctx); err != nil {
		return err
	}
	defer m.declaring.Give()
	s, view := m.state.Load(), m.Extensions.View()
	if !view.Loaded {
		return nil
	}
	var widening, narrowing []storage.Change
	for _, e := range view.Sinks {
		stored, wanted := s.sinks[e.Name][m.Self], declarationOf(e)
		both := stored.joined(wanted)
		if !both.equal(stored) {
			widening = append(widening, both.change(e.Name, m.Self))
		}
		if !both.equal(wanted) {
			narrowing = append(narrowing, wanted.change(e.Name, m.Self))
		}
	}
	if err := m.write(ctx, widening); err != nil {
		return err
	}
	if view != s.view {
		m.change(func(s *state) { s.view = view })
	}
	if err := m.endRemoved(ctx, s, view); err != nil || len(narrowing) == 0 {
		return err
	}
	// What was accepted under the old topics is owed to the sink.
	if err := m.Engine.AwaitDispatch(ctx); err != nil {
		return err
	}
	return m.write(ctx, narrowing)
}

// endRemoved starts the grace of the sinks that view lacks. From then on any node may
// discard their streams and count what is left, so their progress is saved first.
func (m *Manager) endRemoved(ctx context.Context, s *state, view *extension.View) error {
	resting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var changes []storage.Change
	for _, name := range s.declared() {
		own, declared := s.sinks[name][m.Self]
		if declared && own.ended == 0 && !isSink(view, name) {
			m.warnRemoved(name)
			changes = append(changes, m.end(name, m.Self, own))
			m.awaitRest(resting, name, view)
		}
	}
	return m.write(ctx, changes)
}

func isSink(view *extension.View, name string) bool {
	return slices.Contains(view.Sinks, view.Get(name))
}

func (m *Manager) warnRemoved(sink string) {
	m.Logger.Warn("this sink is no longer configured; its backlog is kept, and goes on growing, in case it comes back",
		"integration", sink, "for", Grace)
}

func (m *Manager) end(sink string, node uint64, d declaration) storage.Change {
	d.ended = m.stamp()
	return d.change(sink, node)
}

// syncAlways follows reloads that nobody waits for, and puts back a declaration
// that another node has removed just as it was made.
func (m *Manager) syncAlways() {
	for {
		s, view := m.state.Load(), m.Extensions.View()
		if m.Sync(m.working) != nil {
			return
		}
		m.Tidy()
		select {
		case <-s.replaced:
		case <-view.Replaced:
		case <-m.working.Done():
			return
		}
	}
}

// Tidy asks for a look, soon, at what departed nodes and removed sinks have left,
// and at the age of dead letters.
func (m *Manager) Tidy() { m.untidy.Nudge() }

func (m *Manager) tidyAlways() {
	ctx := m.working
	for {
		select {
		case <-m.untidy:
		case <-ctx.Done():
			return
		}
		// Until the extensions are loaded, this node may be about to declare any sink.
		if s := m.state.Load(); s.view.Loaded && m.Engine.Sweeps() {
			for _, name := range s.declared() {
				if err := cmp.Or(m.tidy(ctx, name), m.expireDeadLetters(ctx, name)); err != nil && ctx.Err() == nil {
					m.Logger.Warn("a sink's records were not tidied; trying again soon", "integration", name, "error", err)
				}
			}
		}
	}
}

// tidy removes the declarations of departed nodes if a living one has the sink, and
// otherwise starts and ends its grace.
func (m *Manager) tidy(ctx context.Context, name string) error {
	all := m.state.Load().sinks[name]
	var departed []uint64
	current := declarations{}
	for _, node := range slices.Sorted(maps.Keys(all)) {
		switch gone, err := m.Engine.Gone(ctx, node); {
		case err != nil:
			return err
		case gone:
			departed = append(departed, node)
		case all[node].ended == 0:
			current[node] = all[node]
		}
	}
	var changes []storage.Change
	for _, node := range departed {
		if len(current) > 0 {
			changes = append(changes, storage.Change{Space: storage.Routes, Key: declarationKey(name, node)})
		} else if all[node].ended == 0 {
			changes = append(changes, m.end(name, node, all[node]))
		}
	}
	switch {
	case len(changes) == 0:
	case len(current) == 0:
		m.warnRemoved(name)
	case !current.joined().equal(all.joined()):
		if err := m.Engine.AwaitDispatch(ctx); err != nil {
			return err
		}
	}
	if due := all.reclaimTime(); len(all) > 0 && !due.IsZero() && m.stamp() >= due.UnixMilli() {
		return m.Discard(ctx, name)
	}
	return m.write(ctx, changes)
}

// Discard deletes the stream and the dead letters of a sink that no node has.
func (m *Manager) Discard(ctx context.Context, name string) error {
	if err := m.declaring.Take(ctx); err != nil {
		return err
	}
	defer m.declaring.Give()
	if err := cmp.Or(m.catchUp(ctx, storage.Routes), m.catchUp(ctx, storage.Settings)); err != nil {
		return err
	}
	all := m.state.Load().sinks[name]
	switch {
	case len(all) == 0:
		return notFound("sink", name)
	case isSink(m.Extensions.View(), name) || all.reclaimTime().IsZero():
		return control.Conflict(fmt.Sprintf("the sink %q is in use; remove it from every node's configuration first", name))
	}
	m.Logger.Warn("deleting the backlog and the dead letters of a sink that is no longer configured", "integration", name)
	letters := m.dead.selectKeys(name, func(letterID, shelved) bool { return true })
	if err := m.write(ctx, append(removalOf(name, letters), storage.Change{Space: storage.Settings, Key: pausedPrefix + name})); err != nil {
		return err
	}
	var changes []storage.Change
	for _, node := range slices.Sorted(maps.Keys(all)) {
		changes = append(changes, storage.Change{Space: storage.Routes, Key: declarationKey(name, node)})
	}
	if err := m.write(ctx, changes); err != nil {
		return err
	}
	for _, mailbox := range m.mailboxes(name) {
		m.Engine.DeleteMailbox(mailbox, DropName(name))
	}
	return nil
}

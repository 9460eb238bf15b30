package integration

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/sdk"
)

// Keys in the Table's Settings start with one of these, and go on with a name.
const (
	pausedPrefix = "paused/"
	leasePrefix  = "lease/"
	deadPrefix   = "dead/"
	retryPrefix  = "retry/"
)

// state is what is configured and stored at one moment. It never changes.
type state struct {
	// view is the newest whose sinks are declared, so that none misses what a
	// source of the same view publishes.
	view   *extension.View
	sinks  map[string]declarations
	paused map[string]bool
	// replaced is closed once there is a newer state.
	replaced chan struct{}
}

// change replaces the state with what edit makes of a shallow copy.
func (m *Manager) change(edit func(*state)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.state.Load()
	next := *old
	next.replaced = make(chan struct{})
	edit(&next)
	m.state.Store(&next)
	close(old.replaced)
}

// with returns a copy of a map in which key is set, or missing.
func with[M ~map[K]V, K comparable, V any](old M, key K, value V, set bool) M {
	changed := M{}
	maps.Copy(changed, old)
	if changed[key] = value; !set {
		delete(changed, key)
	}
	return changed
}

func (m *Manager) applySetting(change storage.Change) {
	if name, ok := strings.CutPrefix(change.Key, pausedPrefix); ok {
		m.change(func(s *state) { s.paused = with(s.paused, name, true, len(change.Value) > 0) })
	} else if err := m.dead.apply(change); err != nil {
		m.Logger.Error("passing over a dead letter that cannot be read", "key", change.Key, "error", err)
	}
}

// configured returns the extension of that name if it has the hook, or nil.
func (s *state) configured(name string, hook sdk.Hook) *extension.Extension {
	if e := s.view.Get(name); e != nil && e.Declares(hook) {
		return e
	}
	return nil
}

// active is configured, but nil for one that is paused.
func (s *state) active(name string, hook sdk.Hook) *extension.Extension {
	if e := s.configured(name, hook); e != nil && !e.Paused && !s.paused[name] {
		return e
	}
	return nil
}

func (s *state) declared() []string { return slices.Sorted(maps.Keys(s.sinks)) }

func (s *state) sourcesOnEachNode() []string { return s.sources(false) }

func (s *state) sourcesOnOneNode() []string { return s.sources(true) }

func (s *state) sources(onOneNode bool) (names []string) {
	for _, e := range s.view.Sources {
		if e.Declared.RunOnOneNode == onOneNode && s.active(e.Name, sdk.Hook_RUN) != nil {
			names = append(names, e.Name)
		}
	}
	return names
}

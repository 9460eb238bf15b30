package access

import (
	"slices"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/trie"
)

// Hooks are the authorizers and interceptors at one moment. Two are equal if no
// extension has changed between them.
type Hooks struct{ view *extension.View }

// Hooks returns the current ones.
func (g *Gate) Hooks() Hooks { return Hooks{g.extensions.View()} }

// Loaded reports whether the extensions have started. Until then Authorize refuses.
func (h Hooks) Loaded() bool { return h.view.Loaded }

// Replaced is closed once there are newer Hooks.
func (h Hooks) Replaced() <-chan struct{} { return h.view.Replaced }

// Screens reports whether any message may have to wait for an extension.
func (h Hooks) Screens() bool { return h.Authorizes() || len(h.view.Interceptors) > 0 }

// Authorizes reports whether Authorize has to be asked.
func (h Hooks) Authorizes() bool { return len(h.view.Authorizers) > 0 || !h.view.Loaded }

// AuthorizesLike reports whether both ask the same versions of the same authorizers.
func (h Hooks) AuthorizesLike(other Hooks) bool {
	return h.view.Loaded == other.view.Loaded && slices.Equal(h.view.Authorizers, other.view.Authorizers)
}

// Intercepts reports whether an interceptor wants a topic. It does not allocate.
func (h Hooks) Intercepts(topic []byte) bool {
	return slices.ContainsFunc(h.view.Interceptors, func(e *extension.Extension) bool {
		return trie.MatchesAny(e.Declared.InterceptFilters, topic)
	})
}

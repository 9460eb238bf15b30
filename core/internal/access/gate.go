// Package access decides who may connect and what they may do: it asks each
// listener's chain of authenticators, and turns their answer into a Grant that
// the broker checks without asking again. It also asks the authorizers and
// interceptors, about what a Grant allows.
package access

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/extension"
)

// Config is what decides about access, beside the extensions.
type Config struct {
	// Listeners has the policy of each listener, by name. One that is missing
	// lets nobody in.
	Listeners map[string]Policy
	// Applications are the client IDs of APPLICATION clients, unless an
	// authenticator says otherwise. A * matches any characters.
	Applications []string
	// AllowIdentityChange lets any identity have a persistent session of another.
	AllowIdentityChange bool
}

// Policy says who may connect to one listener.
type Policy struct {
	// Chain names the authenticators, in the order in which they are asked.
	Chain []string
	// Anonymous lets in a client about which no authenticator decides.
	Anonymous bool
}

// Gate authenticates clients. It is safe for concurrent use.
type Gate struct {
	extensions *extension.Set
	rules      atomic.Pointer[rules]
}

type rules struct {
	Config
	applications []Glob
	// replaced is closed once the Gate has newer rules.
	replaced chan struct{}
}

// NewGate returns a Gate that asks extensions, which may be nil if there are none.
func NewGate(c Config, extensions *extension.Set) *Gate {
	if extensions == nil {
		extensions = extension.None()
	}
	g := &Gate{extensions: extensions}
	g.Configure(c)
	return g
}

// Configure applies c to the clients that authenticate from now on.
func (g *Gate) Configure(c Config) {
	r := &rules{Config: c, replaced: make(chan struct{})}
	for _, pattern := range c.Applications {
		r.applications = append(r.applications, ParseGlob(pattern))
	}
	if old := g.rules.Swap(r); old != nil {
		close(old.replaced)
	}
}

// outdated reports whether a reload has removed an authenticator that r names. It
// then waits for the new rules, which follow the new extensions at once.
func (g *Gate) outdated(ctx context.Context, r *rules, authenticator string) bool {
	if view := g.extensions.View(); !view.Loaded || view.Get(authenticator) != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	select {
	case <-r.replaced:
		return true
	case <-ctx.Done():
		return false
	}
}

// Extensions returns all the broker's extensions.
func (g *Gate) Extensions() *extension.Set { return g.extensions }

// BindsSessions reports whether a persistent session is its identity's alone.
func (g *Gate) BindsSessions() bool { return !g.rules.Load().AllowIdentityChange }

func (g *Gate) isApplication(clientID string) bool {
	return slices.ContainsFunc(g.rules.Load().applications, func(pattern Glob) bool { return pattern.Matches(clientID) })
}

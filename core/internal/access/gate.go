// Package access decides who may connect and what they may do: it runs the
// extensions, asks each listener's chain of authenticators, and turns their
// answer into a Grant that the broker checks without asking again.
package access

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weirmq/weir/sdk"
)

// Config is everything that decides about access.
type Config struct {
	Extensions map[string]Extension
	// Listeners has the policy of each listener, by name. One that is missing
	// lets nobody in.
	Listeners map[string]Policy
	// Applications are the client IDs of APPLICATION clients, unless an
	// authenticator says otherwise. A * matches any characters.
	Applications []string
	Logger       *slog.Logger
}

// Policy says who may connect to one listener.
type Policy struct {
	// Chain names the authenticators, in the order in which they are asked.
	Chain []string
	// Anonymous lets in a client about which no authenticator decides.
	Anonymous bool
}

// Extension is a Go value to be run inside the broker.
type Extension struct {
	Value sdk.Extension
	// Config is JSON.
	Config []byte
	// Timeout bounds each call: 5 s by default.
	Timeout time.Duration
}

// Gate authenticates clients. It is safe for concurrent use.
type Gate struct {
	extensions   []*builtin
	chains       map[string]chain
	applications []glob

	closeOnce sync.Once
	closeErr  error
}

type chain struct {
	authenticators []*builtin
	anonymous      bool
}

// Start calls Init on each extension, in the order of their names. If anything
// fails, it closes those that it has started.
func Start(ctx context.Context, c Config) (*Gate, error) {
	if c.Logger == nil {
		c.Logger = slog.Default()
	}
	g := &Gate{chains: map[string]chain{}}
	for _, pattern := range c.Applications {
		g.applications = append(g.applications, parseGlob(pattern))
	}
	if err := g.start(ctx, c); err != nil {
		return nil, errors.Join(err, g.Close(context.WithoutCancel(ctx)))
	}
	return g, nil
}

func (g *Gate) start(ctx context.Context, c Config) error {
	started := map[string]*builtin{}
	for _, name := range slices.Sorted(maps.Keys(c.Extensions)) {
		extension := newBuiltin(name, c.Extensions[name], c.Logger)
		g.extensions = append(g.extensions, extension)
		if err := extension.start(ctx); err != nil {
			return fmt.Errorf("extension %q: %w", name, err)
		}
		started[name] = extension
	}
	asked := map[*builtin]bool{}
	for _, listener := range slices.Sorted(maps.Keys(c.Listeners)) {
		policy := c.Listeners[listener]
		resolved := chain{anonymous: policy.Anonymous}
		for _, name := range policy.Chain {
			extension := started[name]
			if extension == nil {
				return fmt.Errorf("listener %q: auth.chain names %q, which is not among the extensions", listener, name)
			}
			if extension.authenticator == nil {
				return fmt.Errorf("listener %q: auth.chain names %q, whose Init does not declare the AUTHENTICATE hook", listener, name)
			}
			resolved.authenticators = append(resolved.authenticators, extension)
			asked[extension] = true
		}
		g.chains[listener] = resolved
	}
	for _, extension := range g.extensions {
		if extension.authenticator != nil && !asked[extension] {
			extension.log.Warn("this authenticator is in no auth.chain, so it is never asked")
		}
	}
	return nil
}

// Close refuses further calls, waits for those in progress and closes each
// extension, last started first. Each wait ends with the extension's time-out
// or with ctx.
func (g *Gate) Close(ctx context.Context) error {
	g.closeOnce.Do(func() {
		for _, extension := range slices.Backward(g.extensions) {
			if err := extension.close(ctx); err != nil {
				g.closeErr = errors.Join(g.closeErr, fmt.Errorf("extension %q: Close: %w", extension.name, err))
			}
		}
	})
	return g.closeErr
}

func (g *Gate) isApplication(clientID string) bool {
	return slices.ContainsFunc(g.applications, func(pattern glob) bool { return pattern.matches(clientID) })
}

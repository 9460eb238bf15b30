package control

import "context"

// Package core sets these, so that it need not export them. Their arguments are
// untyped because core imports this package.
var (
	// Of returns a *core.Broker as operators see it.
	Of func(broker any) Broker
	// TryExtensions loads the extensions of a core.Options without a broker, lends
	// them to use and closes them. They can store and publish nothing.
	TryExtensions func(ctx context.Context, options any, use func(Extensions) error) error
)

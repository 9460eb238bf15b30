// Package control holds the types by which operators see the engine: its
// events, its counts and its health. It imports nothing of the broker.
package control

// Broker is a running broker as operators see it.
type Broker interface {
	Engine
	Extensions
	Settings
	Peers
	Integrations
}

// Engine is the part of a Broker that has the clients and the messages.
type Engine interface {
	// Ready returns nil while the broker accepts clients and its storage
	// confirms writes, and otherwise says what it is waiting for.
	Ready() error
	Stats() Stats
	// Observe calls observe with every later event until stop is called.
	// observe runs on the broker's own goroutines, several at once, and must not
	// block.
	Observe(observe func(Event)) (stop func())
}

// Stats are the current sizes, and the counts since the process started.
type Stats struct {
	Connections   int64
	Sessions      int64
	Subscriptions int64
	// BacklogBytes is what mailboxes and streams hold, out of BacklogBudget.
	BacklogBytes  int64
	BacklogBudget int64

	MessagesIn  int64
	MessagesOut int64
	// Closed counts the connections that were refused or have ended.
	Closed map[Cause]int64
	// Dropped counts the messages that were refused or not delivered.
	Dropped map[Cause]int64
}

// Package control holds the types by which operators see the engine: its
// events, its counts and its health. It imports nothing of the broker.
package control

import "time"

// Broker is a running broker as operators see it.
type Broker interface {
	Engine
	Extensions
	Settings
	Guard
	Peers
	Watching
	Integrations
	Sessions
	Messages
	Storage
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

	// DispatchLag is the age of the oldest message that this node is dispatching.
	DispatchLag time.Duration

	MessagesIn  int64
	MessagesOut int64
	Throughput
	// Closed counts the connections that were refused or have ended.
	Closed map[Cause]int64
	// Dropped counts the messages that were refused or not delivered.
	Dropped map[Cause]int64
}

// Throughput counts what connections have carried, and how quickly.
type Throughput struct {
	// Connects counts the connections that were accepted.
	Connects int64
	// These are of MQTT packets of every type, without TLS or WebSocket framing.
	PacketsIn, PacketsOut int64
	BytesIn, BytesOut     int64
	// StoreLatency has each batch's wait for the log, and DeliveryLatency each
	// message's time from its publisher to a subscriber that was connected.
	StoreLatency, DeliveryLatency Latency
}

// Add counts all that other has.
func (t *Throughput) Add(other *Throughput) {
	t.Connects += other.Connects
	t.PacketsIn += other.PacketsIn
	t.PacketsOut += other.PacketsOut
	t.BytesIn += other.BytesIn
	t.BytesOut += other.BytesOut
	t.StoreLatency.Add(&other.StoreLatency)
	t.DeliveryLatency.Add(&other.DeliveryLatency)
}

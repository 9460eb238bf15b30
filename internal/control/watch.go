package control

import "context"

// Watching is what monitoring needs of a node beyond its Stats and events.
type Watching interface {
	// Trace gives tap what concerns a client ID, a topic filter or both, until stop
	// is called. An invalid filter gives a Refusal.
	Trace(clientID, filter string, tap Tap) (stop func(), err error)
	// Census reads every retained message and, in a cluster, every session.
	Census(ctx context.Context) (Census, error)
	// Spokesman reports whether this is the one node that counts what all share.
	Spokesman() bool

	// ServeSys has each new subscription get its part of what current returns.
	// current runs on the broker's own goroutines, and must not block.
	ServeSys(current func() []SysValue)
	// SysWanted reports whether any subscription starts with $SYS.
	SysWanted() bool
	// PublishSys sends values to this node's connected subscribers. It stores nothing.
	PublishSys(values []SysValue)
}

// Census counts what is stored, and in no node's Stats.
type Census struct {
	Retained int64
	// These are of a cluster's offline clients. A lone node has its own in memory.
	Sessions, Subscriptions int64
}

// SysValue is the state of one topic under $SYS.
type SysValue struct{ Topic, Text string }

// Tap takes a trace's entries on the broker's own goroutines, and must not block.
type Tap interface {
	// Admit is asked before an entry is made. If it says yes, Take follows.
	Admit() bool
	// Take must copy what it keeps of the payload.
	Take(TraceEntry)
}

// TraceEntry is a packet or a decision. It never has a password, or authentication data.
type TraceEntry struct {
	Kind TraceKind
	// Name is a packet's type, such as PUBLISH, or a decision, such as "dropped".
	Name     string
	ClientID string
	// Topic may also be a filter.
	Topic    string
	PacketID uint16
	// Message is set if the entry is about one.
	Message *TracedMessage
	Cause   Cause
	Detail  string
}

// TracedMessage is the part of a TraceEntry that only a message has.
type TracedMessage struct {
	QoS         byte
	Retain, Dup bool
	Payload     []byte
}

// TraceKind says what a TraceEntry reports.
type TraceKind string

// The kinds of TraceEntry.
const (
	PacketIn  TraceKind = "in"
	PacketOut TraceKind = "out"
	Decision  TraceKind = "decision"
)

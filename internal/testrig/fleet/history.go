package fleet

import (
	"fmt"
	"slices"
	"sync"

	"github.com/weirmq/weir/core/codec"
)

// Moment orders the events of a History, and is 0 for one that has not happened.
// What a client sends gets its Moment before it leaves, and what it receives
// after it came. So an answer with a lower Moment than a request preceded it.
type Moment int64

// before reports whether m happened, and did so before other, which need not have.
func (m Moment) before(other Moment) bool { return m != 0 && (other == 0 || m < other) }

// History is what the clients did and saw. Each list is in the order begun.
type History struct {
	Connections   []Connection
	Subscriptions []Subscription
	Publishes     []Publish
	Deliveries    []Delivery
	Crashes       []Crash
	// Outages are of storage. They excuse nothing but a refused connection.
	Outages []Crash
	// Faults are the packets that broke the protocol, but did not end the run.
	Faults []string
}

// ID names a message, or a will. A sender's numbers rise.
type ID struct {
	Sender string
	Number int
}

func (id ID) String() string { return fmt.Sprintf("%s#%d", id.Sender, id.Number) }

// Message is a PUBLISH as one side saw it, with a checksum for its payload.
type Message struct {
	ID
	Topic  string
	Sum    uint32
	QoS    byte
	Retain bool
}

// Connection is one attempt to connect.
type Connection struct {
	Client                string
	Clean, SessionPresent bool
	Will                  *Message
	// Disconnected is when the client sent DISCONNECT. It then waits for the
	// broker to close the connection.
	Dialed, Accepted, Disconnected, Ended Moment
	// Dismissal is the reason in the broker's DISCONNECT, or in its refusal.
	Dismissal codec.Reason
	// A connection that the client Ended but left open is Superseded by its next
	// CONNACK. It is then tried: it must never be Answered, and must be Closed.
	Superseded, Answered, Closed Moment
}

// Subscription runs from a SUBSCRIBE to the UNSUBACK. A member of a shared
// group has no other filter.
type Subscription struct {
	Client, Filter                  string
	QoS                             byte
	Asked, Granted, EndAsked, Ended Moment
}

// Publish is a message from its first sending to its PUBACK or PUBREC. Each
// retained topic has one publisher.
type Publish struct {
	Message
	Sent, Acknowledged Moment
}

// Delivery is a message that a client passed on to its application, which a
// repeat of an unreleased QoS 2 packet ID is not. Retain marks a replay.
type Delivery struct {
	Message
	Client string
	At     Moment
}

// Crash spans the death of a broker.
type Crash struct{ Began, Ended Moment }

// recorder keeps the History while it is made.
type recorder struct {
	mu      sync.Mutex
	history History
	now     Moment
}

// note lets one event change the History.
func (r *recorder) note(event func(h *History, now Moment)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.now++
	event(&r.history, r.now)
}

func (r *recorder) latest() Moment {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.now
}

func (r *recorder) snapshot() *History {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.history
	// The entries of the other lists never change.
	h.Connections, h.Subscriptions, h.Publishes = slices.Clone(h.Connections), slices.Clone(h.Subscriptions), slices.Clone(h.Publishes)
	return &h
}

// add appends an entry and returns its index.
func add[T any](list *[]T, entry T) int {
	*list = append(*list, entry)
	return len(*list) - 1
}

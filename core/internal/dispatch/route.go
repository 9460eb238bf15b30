package dispatch

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
)

// Destination is a session or a shared group. Only Presence and Reader change.
type Destination struct {
	// Name is the client ID, or the group's whole filter.
	Name string
	// Mailbox.ID identifies it, whether or not it is Stored.
	Mailbox storage.Mailbox
	// Stored says that QoS 1 and 2 messages go through its mailbox.
	Stored bool
	// Shared says that it is a group, and Sink that it only stands for a sink.
	Shared, Sink bool
	// Shard is the event loop that it lives on.
	Shard int32
	// Presence is set for the sessions of a cluster, in the Routes that mirror it.
	Presence atomic.Pointer[Sighting]
	// Reader is the session itself, if it is on this node. Only its shard may touch it.
	Reader any
}

// Ends is where each log partition ended at some moment.
type Ends []uint64

// Route is one subscription. Only DropSince changes it once it is added.
type Route struct {
	To     *Destination
	Filter string
	Tag    Tag
	// Since keeps out the messages that were logged before it was made, which a
	// lagging or replaying dispatcher has yet to see.
	Since Ends
	// confined is nil if it may receive all that its filter matches.
	confined *confinement
	NoLocal  bool
	// OwesRetained says that it was made for an offline session, which has yet to
	// begin on its retained messages.
	OwesRetained bool

	handle trie.Handle
}

// FindRoute returns a filter's place among routes that are sorted by theirs.
func FindRoute(routes []*Route, filter string) (at int, found bool) {
	return slices.BinarySearchFunc(routes, filter, func(r *Route, filter string) int { return strings.Compare(r.Filter, filter) })
}

type confinement struct {
	withheld []string
	narrow   []trie.Rules
}

// Withheld returns the filters whose messages it may not receive.
func (r *Route) Withheld() []string {
	if r.confined == nil {
		return nil
	}
	return r.confined.withheld
}

// Narrow returns what its authorizers confine it to. A topic must pass them all.
func (r *Route) Narrow() []trie.Rules {
	if r.confined == nil {
		return nil
	}
	return r.confined.narrow
}

// Confine sets Withheld and Narrow.
func (r *Route) Confine(withheld []string, narrow []trie.Rules) {
	if r.confined = nil; withheld != nil || narrow != nil {
		r.confined = &confinement{withheld, narrow}
	}
}

// Package dispatch decides who gets each message. Routes holds the node's
// subscriptions, a Matcher looks one message up in them, and a Dispatcher turns
// a log partition into additions to mailboxes and deliveries to their readers.
// Nothing here does I/O.
package dispatch

import (
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
)

// Routes is a node's subscriptions. It is safe for concurrent use.
type Routes struct {
	// mu orders writers. To change tree, one also takes every Matcher's own
	// lock, so matching on several cores shares no cache line.
	mu       sync.Mutex
	matchers []*Matcher
	tree     trie.Tree[*Route]
	// version counts the changes to tree.
	version atomic.Uint64
	// unmatched leaves tree empty.
	unmatched bool

	stored map[storage.MailboxID]*Destination
	groups map[string]*groupRoute
	sinks  atomic.Pointer[Sinks]
	// underSys counts the routes in tree for the broker's own topics.
	underSys atomic.Int64
}

type groupRoute struct {
	route   *Route
	members map[storage.MailboxID]membership
}

type membership struct {
	clientID string
	// joins counts its Joins less its Leaves.
	joins int
}

// NewRoutes returns empty Routes.
func NewRoutes() *Routes {
	return &Routes{stored: map[storage.MailboxID]*Destination{}, groups: map[string]*groupRoute{}}
}

// NewRegistry returns Routes that only know who is here, and match nothing. A
// cluster's node matches in Routes that mirror the whole cluster.
func NewRegistry() *Routes {
	r := NewRoutes()
	r.unmatched = true
	return r
}

// Founding returns the route of a new shared group, which takes every QoS.
func Founding(name string, mailbox storage.Mailbox, since Ends, shards int) *Route {
	_, filter := codec.SplitShared(name)
	to := &Destination{Name: name, Mailbox: mailbox, Stored: true, Shared: true, Shard: int32(Place(name, shards))}
	return &Route{To: to, Filter: filter, Tag: NewTag(2, true, 0), Since: since}
}

// Len returns how many routes are matched against.
func (r *Routes) Len() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tree.Len()
}

// Replace removes one route and adds another, with no message in between.
// Either may be nil.
func (r *Routes) Replace(old, with *Route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replace(old, with)
}

func (r *Routes) replace(old, with *Route) {
	if r.unmatched {
		return
	}
	r.countSys(with, 1)
	r.countSys(old, -1)
	for _, m := range r.matchers {
		m.mu.Lock()
	}
	r.version.Add(1)
	if old != nil {
		r.tree.Remove(old.handle)
	}
	if with != nil {
		with.handle = r.tree.Add(with.Filter, with)
	}
	for _, m := range r.matchers {
		m.mu.Unlock()
	}
}

// DropSince frees the Since of routes that nothing but Matchers looks at, once none
// of those will meet an earlier message.
func (r *Routes) DropSince(routes []*Route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.matchers {
		m.mu.Lock()
		defer m.mu.Unlock()
	}
	for _, route := range routes {
		route.Since = nil
	}
}

// Claim records that a mailbox is in use. It precedes any write to it.
func (r *Routes) Claim(d *Destination) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stored[d.Mailbox.ID] = d
}

// Disclaim records that a mailbox will never be read again.
func (r *Routes) Disclaim(d *Destination) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.stored, d.Mailbox.ID)
}

// Owner returns who has claimed a mailbox, or nil.
func (r *Routes) Owner(id storage.MailboxID) *Destination {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stored[id]
}

// Join makes a session a member of the group that founding leads to, adding
// that route if the group is new. It returns the group's route.
func (r *Routes) Join(founding *Route, member storage.MailboxID, clientID string) *Route {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := r.groups[founding.To.Name]
	if g == nil {
		g = &groupRoute{route: founding, members: map[storage.MailboxID]membership{}}
		r.groups[founding.To.Name] = g
		r.stored[founding.To.Mailbox.ID] = founding.To
		r.replace(nil, founding)
	}
	g.members[member] = membership{clientID, g.members[member].joins + 1}
	return g.route
}

// Refound gives an existing group another route, and keeps its members.
func (r *Routes) Refound(founding *Route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := r.groups[founding.To.Name]
	delete(r.stored, g.route.To.Mailbox.ID)
	r.stored[founding.To.Mailbox.ID] = founding.To
	r.replace(g.route, founding)
	g.route = founding
}

// Group returns the route of a shared group, or nil.
func (r *Routes) Group(name string) *Route {
	r.mu.Lock()
	defer r.mu.Unlock()
	if g := r.groups[name]; g != nil {
		return g.route
	}
	return nil
}

// Leave undoes one Join. The group ends with its last member.
func (r *Routes) Leave(group *Destination, member storage.MailboxID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := r.groups[group.Name]
	if m := g.members[member]; m.joins > 1 {
		g.members[member] = membership{m.clientID, m.joins - 1}
	} else {
		delete(g.members, member)
	}
	if len(g.members) == 0 {
		delete(r.groups, group.Name)
		delete(r.stored, group.Mailbox.ID)
		r.replace(g.route, nil)
	}
}

// IsMember reports whether a session, connected or not, belongs to a group.
func (r *Routes) IsMember(group *Destination, member storage.MailboxID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := r.groups[group.Name]
	if g == nil || g.route.To != group {
		return false
	}
	_, ok := g.members[member]
	return ok
}

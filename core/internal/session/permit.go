package session

import (
	"slices"
	"sort"
	"strings"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/control"
)

const notGranted = "its grant does not allow it"

// permit reports whether the grant allows a route, and sets what it withholds.
// A group's backlog is not sorted by who may see what, so a member must be
// allowed all of it.
func (c *Conn) permit(route *dispatch.Route) bool {
	name, filter := codec.SplitShared(route.Filter)
	if !c.grant.MaySubscribe(filter) {
		return false
	}
	route.Confine(c.grant.Withheld(filter), route.Narrow())
	return name == "" || len(route.Withheld()) == 0
}

// holdToGrant holds a session's subscriptions to a new grant.
func (c *Conn) holdToGrant() (changes []storage.Change) {
	s := c.session
	for i, old := range slices.Backward(s.routes) {
		route := successor(old)
		switch {
		case !c.permit(route):
			changes = s.revoke(i, c.describe(), notGranted, changes)
		case !slices.Equal(route.Withheld(), old.Withheld()):
			s.addRoute(route, old.To.Mailbox)
			changes = s.storeRoute(route, changes)
		}
	}
	return changes
}

// successor returns a route to change, and to put in the place of another.
func successor(old *dispatch.Route) *dispatch.Route {
	route := &dispatch.Route{Filter: old.Filter, Tag: old.Tag, NoLocal: old.NoLocal, OwesRetained: old.OwesRetained}
	route.Confine(old.Withheld(), old.Narrow())
	return route
}

func maySubscribe(routes []*dispatch.Route) []access.Question {
	questions := make([]access.Question, len(routes), len(routes)+1)
	for i, route := range routes {
		questions[i] = access.Question{Subscribe: true, Topic: route.Filter, QoS: route.Tag.QoS()}
	}
	return questions
}

func narrowed(route *dispatch.Route) bool { return route.Narrow() != nil }

// alters reports whether a Ruling ends or changes a route. A failure does neither.
func alters(r access.Ruling, route *dispatch.Route) bool {
	return r.Outcome == access.Denied || r.Outcome == access.Allowed && !slices.EqualFunc(r.Narrow, route.Narrow(), trie.Rules.Equal)
}

// obey holds the i-th route to a Ruling.
func (s *Session) obey(i int, r access.Ruling, who *access.Client, changes []storage.Change) []storage.Change {
	old := s.routes[i]
	switch {
	case !alters(r, old):
		return changes
	case r.Outcome == access.Denied:
		return s.revoke(i, who, r.Why, changes)
	}
	route := successor(old)
	route.Confine(route.Withheld(), r.Narrow)
	s.addRoute(route, old.To.Mailbox)
	return s.storeRoute(route, changes)
}

// revoke ends a subscription that is no longer allowed. Unlike an UNSUBSCRIBE it
// gives a group's messages back at once, for the other members.
func (s *Session) revoke(i int, who *access.Client, why string, changes []storage.Change) []storage.Change {
	route := s.routes[i]
	changes, s.curtailed = s.removeRoute(i, changes), true
	if c := s.conn; c != nil && c.seatIn(route.To) != nil {
		c.leave(c.seatIn(route.To))
	}
	event := s.hub.event(control.Unsubscribed, who)
	event.Topic, event.Cause, event.Detail = route.Filter, control.NotAuthorized, why
	s.hub.host.Emit(event)
	return changes
}

// mayStillReceive is asked about a message that has waited. An authorizer speaks
// only of subscriptions, so under one the message needs one that still permits it.
func (c *Conn) mayStillReceive(topic []byte) bool {
	s := c.session
	return c.grant.MayReceive(topic) && (!s.curtailed || !c.hub.node.Gate.Hooks().Authorizes() || subscribed(s.routes, topic))
}

// subscribed reports whether one of a session's routes takes a topic.
func subscribed(routes []*dispatch.Route, topic []byte) bool {
	const fewRoutes = 8
	takes := func(route *dispatch.Route) bool {
		_, filter := codec.SplitShared(route.Filter)
		return trie.MatchesAny([]string{filter}, topic) && route.Permits(topic)
	}
	if len(routes) <= fewRoutes {
		return slices.ContainsFunc(routes, takes)
	}
	return descend(routes, 0, string(topic), takes) || slices.ContainsFunc(continuing(routes, 0, "$share/"), takes)
}

// descend walks sorted routes as if they were a trie. Their filters agree in the
// first at bytes, which match the levels of a topic before rest.
func descend(routes []*dispatch.Route, at int, rest string, takes func(*dispatch.Route) bool) bool {
	level, rest, more := strings.Cut(rest, "/")
	for _, next := range [...]string{"#", "+", level} {
		found := continuing(routes, at, next)
		if len(found) == 0 {
			continue
		}
		deeper := continuing(found, at+len(next), "/")
		// The first is the filter that ends here, if one does. "#" includes its parent.
		if takes(found[0]) || more && descend(deeper, at+len(next)+1, rest, takes) ||
			!more && slices.ContainsFunc(continuing(deeper, at+len(next), "/#"), takes) {
			return true
		}
	}
	return false
}

// continuing returns the sorted routes whose filters go on with text after at bytes.
func continuing(routes []*dispatch.Route, at int, text string) []*dispatch.Route {
	routes = routes[sort.Search(len(routes), func(i int) bool { return routes[i].Filter[at:] >= text }):]
	return routes[:sort.Search(len(routes), func(i int) bool { return !strings.HasPrefix(routes[i].Filter[at:], text) })]
}

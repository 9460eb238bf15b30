package session

import (
	"slices"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/storage"
)

func (s *Session) shares(route *dispatch.Route) bool { return route.To != &s.self }

func (s *Session) findRoute(filter string) (int, bool) { return dispatch.FindRoute(s.routes, filter) }

// addRoute adds a subscription, or replaces one without a gap (MQTT-3.8.4-3,
// -4). It points the route at the session or, if it is shared, at its group,
// which it founds with groupMailbox if need be.
func (s *Session) addRoute(route *dispatch.Route, groupMailbox storage.Mailbox) (existed bool) {
	h := s.hub
	var old *dispatch.Route
	i, existed := s.findRoute(route.Filter)
	if existed {
		old, s.routes[i] = s.routes[i], route
		route.To, route.Since = old.To, old.Since
		s.curtailed = s.curtailed || narrowed(route)
		if c := s.conn; c != nil && c.findReplay(route.Filter) != nil {
			c.findReplay(route.Filter).route = route
		}
	} else {
		s.routes = slices.Insert(s.routes, i, route)
		route.To = &s.self
		h.Counts.Subscriptions++
	}
	if name, _ := codec.SplitShared(route.Filter); name == "" {
		h.node.Routes.Replace(old, route)
	} else if !existed {
		joined := h.node.Routes.Join(dispatch.Founding(route.Filter, groupMailbox, route.Since, h.node.Shards), s.self.Mailbox.ID, s.self.Name)
		route.To, route.Since = joined.To, joined.Since
	}
	return existed
}

// removeRoute ends a subscription, and adds the removal of its record to changes.
func (s *Session) removeRoute(i int, changes []storage.Change) []storage.Change {
	route := s.routes[i]
	s.routes = slices.Delete(s.routes, i, i+1)
	if s.conn != nil {
		s.conn.stopReplay(route.Filter)
		s.conn.giveUpSeat(route.To)
	}
	h := s.hub
	switch {
	case !s.shares(route) || h.cluster != nil: // a cluster's group hears of it from the Table
		s.dropRoute(route)
	case s.persistent():
		// The group's backlog may end with this member, so it stays one until it
		// cannot come back. By the end of the turn, changes have been asked for.
		h.Counts.Subscriptions--
		h.onceWritten = append(h.onceWritten, func() { s.leaveGroup(route.To) })
	default:
		h.Counts.Subscriptions--
		s.leaveGroup(route.To)
	}
	if !s.storesRoutes() {
		return changes
	}
	return append(changes, s.routeRemoval(route.Filter))
}

func (s *Session) leaveGroup(of *dispatch.Destination) {
	s.hub.node.Routes.Leave(of, s.self.Mailbox.ID)
	s.hub.host.Tell(group.Note{Group: of, Kind: group.Unsubscribe})
}

// dropRoute takes a subscription out of the node's Routes.
func (s *Session) dropRoute(route *dispatch.Route) {
	s.hub.Counts.Subscriptions--
	if s.shares(route) {
		s.hub.node.Routes.Leave(route.To, s.self.Mailbox.ID)
	} else {
		s.hub.node.Routes.Replace(route, nil)
	}
}

package session

import (
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

// findGroups settles which groups a SUBSCRIBE joins, as two nodes may be founding
// the same one. Each proposes a group of its own, and every node takes the first
// proposal in the Table's order. Until it is replaced by the subscription, a
// proposal also keeps the group from ending.
func (c *Conn) findGroups(p *subscribeRequest, ends dispatch.Ends, then func(map[string]*dispatch.Route)) {
	h, s := c.hub, c.session
	if h.cluster == nil {
		then(nil)
		return
	}
	var proposals []storage.Change
	for i, sub := range p.Subscriptions {
		route := &dispatch.Route{Filter: sub.Filter, Tag: dispatch.NewTag(0, false, 0), Since: ends}
		name, _ := codec.SplitShared(sub.Filter)
		_, member := s.findRoute(sub.Filter)
		if name != "" && !member && c.checkSubscribe(route, p.ruling(i)) == nil {
			record := s.routeRecord(route, c.groupMailbox())
			record.Tentative = true
			proposals, h.proposed[s] = append(proposals, record.Change(s.self.Mailbox.ID)), append(h.proposed[s], sub.Filter)
		}
	}
	if len(proposals) == 0 {
		then(nil)
		return
	}
	c.afterWriting(proposals, func() {
		h.cluster.FindGroups(h.proposed[s], func(groups map[string]*dispatch.Route) {
			if c.phase != closed {
				then(groups)
			}
		})
	})
}

// withdrawProposals adds to changes the removal of those that came to nothing.
func (s *Session) withdrawProposals(changes []storage.Change) []storage.Change {
	for _, filter := range s.hub.proposed[s] {
		if _, joined := s.findRoute(filter); !joined {
			changes = append(changes, s.routeRemoval(filter))
		}
	}
	delete(s.hub.proposed, s)
	return changes
}

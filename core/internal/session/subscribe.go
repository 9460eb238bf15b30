package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// onSubscribe goes in steps: find where the log ends, so that the subscription
// takes exactly what comes later; add and store the routes; read the first
// retained messages; and only then answer.
func (c *Conn) onSubscribe(p *codec.Subscribe) {
	id := number(p.Properties, codec.PropSubscriptionID, 0)
	c.hold(heldForAnswer)
	c.afterOwnMessages(func() {
		c.hub.host.LogEnds(func(ends dispatch.Ends) {
			if c.phase != closed {
				c.subscribe(p, id, ends)
			}
		})
	})
}

func (c *Conn) subscribe(p *codec.Subscribe, id uint32, ends dispatch.Ends) {
	s := c.session
	suback := &codec.Suback{PacketID: p.PacketID, Reasons: make([]codec.Reason, len(p.Subscriptions))}
	var (
		changes []storage.Change
		problem string
	)
	for i, sub := range p.Subscriptions {
		if c.bridge && c.version < codec.V5 { // it has no other way to ask
			sub.NoLocal, sub.RetainAsPublished = true, true
		}
		route := &dispatch.Route{
			To: &s.self, Filter: sub.Filter, Tag: dispatch.NewTag(sub.QoS, sub.RetainAsPublished, id),
			Since: ends, NoLocal: sub.NoLocal,
		}
		if reason, why := c.checkSubscribe(route); reason.Failed() {
			suback.Reasons[i], problem = reason, why
			continue
		}
		suback.Reasons[i] = codec.Reason(sub.QoS)
		existed := s.addRoute(route, c.groupMailbox)
		if s.persistent() {
			changes = append(changes, s.routeRecord(route))
		}
		if s.shares(route) {
			c.takeSeat(route, 0) // and no retained messages
		} else if sub.RetainHandling == 0 || sub.RetainHandling == 1 && !existed { // MQTT-3.3.1-9, -10, -11
			c.startReplay(route)
		}
	}
	if problem != "" && c.problemInfo {
		suback.Properties = suback.Properties.AddText(codec.PropReasonString, problem)
	}

	c.out.subscribing = &subscribing{}
	c.readRetained()
	c.afterWriting(changes, func() {
		c.out.subscribing.answer = func() { c.answerSubscribe(p, suback) }
		c.Wake()
	})
}

// subscribing holds deliveries back until SUBACK has left.
type subscribing struct {
	// answer is set once the routes are durable.
	answer func()
	// securing says that the unfinished replays are being saved.
	securing bool
}

// finishSubscribing sends SUBACK if all that it stands for is durable.
func (c *Conn) finishSubscribing() bool {
	o := &c.out
	if o.subscribing.answer == nil || o.readingRetained {
		return false
	}
	c.dropFinishedReplays()
	if o.cursor != nil && len(o.replays) > 0 && !o.subscribing.securing {
		o.subscribing.securing, o.replayTicket = true, o.cursor.Secure()
	}
	if o.cursor != nil && !o.cursor.Secured(o.replayTicket) {
		return false
	}
	answer := o.subscribing.answer
	o.subscribing = nil
	answer()
	return c.phase == connected
}

func (c *Conn) answerSubscribe(p *codec.Subscribe, suback *codec.Suback) {
	if !c.send(suback) {
		suback.Properties = nil // MQTT-3.9.2-1
		c.answer(suback)
	}
	for i, sub := range p.Subscriptions {
		if !suback.Reasons[i].Failed() {
			c.emitFilter(control.Subscribed, sub.Filter, "")
		}
	}
	c.release(heldForAnswer)
}

// checkSubscribe decides on a route, and narrows it to what is permitted.
func (c *Conn) checkSubscribe(route *dispatch.Route) (reason codec.Reason, why string) {
	limits := c.hub.limits
	_, filter := codec.SplitShared(route.Filter)
	_, exists := c.session.findRoute(route.Filter)
	switch {
	case TooDeep([]byte(filter), limits.TopicLevels):
		return codec.TopicFilterInvalid, fmt.Sprintf("a filter may have %d levels", limits.TopicLevels)
	case !c.permit(route):
		return codec.NotAuthorized, ""
	case !exists && len(c.session.routes) >= limits.Subscriptions:
		return codec.QuotaExceeded, fmt.Sprintf("a session may have %d subscriptions", limits.Subscriptions)
	default:
		return codec.Success, ""
	}
}

// permit reports whether the grant allows a route, and sets what it withholds.
// A group's backlog is not sorted by who may see what, so a member must be
// allowed all of it.
func (c *Conn) permit(route *dispatch.Route) bool {
	name, filter := codec.SplitShared(route.Filter)
	if !c.grant.MaySubscribe(filter) {
		return false
	}
	route.Withheld = c.grant.Withheld(filter)
	return name == "" || len(route.Withheld) == 0
}

// recheckSubscriptions holds a session's subscriptions to a new grant.
func (c *Conn) recheckSubscriptions() (changes []storage.Change) {
	s := c.session
	for i, old := range slices.Backward(s.routes) {
		route := &dispatch.Route{To: old.To, Filter: old.Filter, Tag: old.Tag, Since: old.Since, NoLocal: old.NoLocal}
		switch {
		case !c.permit(route):
			changes = s.removeRoute(i, changes)
			c.emitFilter(control.Unsubscribed, old.Filter, control.NotAuthorized)
		case !slices.Equal(route.Withheld, old.Withheld):
			s.addRoute(route, nil)
			if s.persistent() {
				changes = append(changes, s.routeRecord(route))
			}
		}
	}
	return changes
}

func (c *Conn) onUnsubscribe(p *codec.Unsubscribe) {
	unsuback := &codec.Unsuback{PacketID: p.PacketID, Reasons: make([]codec.Reason, len(p.Filters))}
	var changes []storage.Change
	for i, filter := range p.Filters {
		if at, exists := c.session.findRoute(filter); exists {
			changes = c.session.removeRoute(at, changes)
		} else {
			unsuback.Reasons[i] = codec.NoSubscriptionExisted
		}
	}
	c.hold(heldForAnswer)
	c.afterWriting(changes, func() {
		c.answer(unsuback)
		for i, filter := range p.Filters {
			if unsuback.Reasons[i] == codec.Success {
				c.emitFilter(control.Unsubscribed, filter, "")
			}
		}
		c.release(heldForAnswer)
	})
}

func (c *Conn) emitFilter(kind control.EventKind, filter string, cause control.Cause) {
	event := c.event(kind)
	event.Topic, event.Cause = filter, cause
	c.hub.host.Emit(event)
}

// groupMailbox returns the mailbox for a group that c founds.
func (c *Conn) groupMailbox() storage.Mailbox {
	return storage.Mailbox{ID: c.hub.host.NewID(), Kind: c.session.self.Mailbox.Kind}
}

func (s *Session) shares(route *dispatch.Route) bool { return route.To != &s.self }

func (s *Session) findRoute(filter string) (int, bool) {
	return slices.BinarySearchFunc(s.routes, filter, func(r *dispatch.Route, filter string) int {
		return strings.Compare(r.Filter, filter)
	})
}

// addRoute adds a subscription, or replaces one without a gap (MQTT-3.8.4-3,
// -4). It points a shared one at its group, founding that with groupMailbox if
// it is new.
func (s *Session) addRoute(route *dispatch.Route, groupMailbox func() storage.Mailbox) (existed bool) {
	h := s.hub
	var old *dispatch.Route
	i, existed := s.findRoute(route.Filter)
	if existed {
		old, s.routes[i] = s.routes[i], route
		route.To, route.Since = old.To, old.Since
	} else {
		s.routes = slices.Insert(s.routes, i, route)
		h.Counts.Subscriptions++
	}
	name, filter := codec.SplitShared(route.Filter)
	if name == "" {
		h.node.Routes.Replace(old, route)
	} else if !existed {
		founded := &dispatch.Destination{
			Name: route.Filter, Mailbox: groupMailbox(), Stored: true,
			Shard: int32(dispatch.Place(route.Filter, h.node.Shards)),
		}
		founding := &dispatch.Route{To: founded, Filter: filter, Tag: dispatch.NewTag(2, true, 0), Since: route.Since}
		joined := h.node.Routes.Join(founding, s.self.Mailbox.ID)
		route.To, route.Since = joined.To, joined.Since
	}
	return existed
}

// removeRoute ends a subscription, and adds the removal of its record to changes.
func (s *Session) removeRoute(i int, changes []storage.Change) []storage.Change {
	h, route := s.hub, s.routes[i]
	s.routes = slices.Delete(s.routes, i, i+1)
	h.Counts.Subscriptions--
	if s.conn != nil {
		s.conn.stopReplay(route.Filter)
		s.conn.giveUpSeat(route.To)
	}
	if s.shares(route) {
		h.node.Routes.Leave(route.To, s.self.Mailbox.ID)
		h.host.Tell(group.Note{Group: route.To, Kind: group.Unsubscribe})
	} else {
		h.node.Routes.Replace(route, nil)
	}
	if !s.persistent() {
		return changes
	}
	return append(changes, storage.Change{Space: storage.Routes, Key: s.routeKey(route.Filter)})
}

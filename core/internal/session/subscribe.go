package session

import (
	"fmt"
	"slices"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/control"
)

// filtersAtOnce is how many filters of one SUBSCRIBE are looked at, unless a
// session may have more. Repeats would otherwise be work without a bound.
const filtersAtOnce = 10_000

// onSubscribe goes in steps: find where the log ends, so that the subscription
// takes exactly what comes later; add and store the routes; read the first
// retained messages; and only then answer.
func (c *Conn) onSubscribe(p *codec.Subscribe) {
	id := number(p.Properties, codec.PropSubscriptionID, 0)
	suback := &codec.Suback{PacketID: p.PacketID, Reasons: slices.Repeat([]codec.Reason{codec.QuotaExceeded}, len(p.Subscriptions))}
	p.Subscriptions = p.Subscriptions[:min(len(p.Subscriptions), max(c.hub.limits.Subscriptions, filtersAtOnce))]
	c.hold(heldForAnswer)
	c.afterOwnMessages(func() {
		c.hub.host.LogEnds(func(ends dispatch.Ends) {
			if c.phase != closed {
				c.findGroups(p, ends, func(groups map[string]*dispatch.Route) { c.subscribe(p, suback, id, ends, groups) })
			}
		})
	})
}

func (c *Conn) subscribe(p *codec.Subscribe, suback *codec.Suback, id uint32, ends dispatch.Ends, groups map[string]*dispatch.Route) {
	s := c.session
	var (
		changes []storage.Change
		problem string
	)
	for i, sub := range p.Subscriptions {
		if c.bridge && c.version < codec.V5 { // it has no other way to ask
			sub.NoLocal, sub.RetainAsPublished = true, true
		}
		route := &dispatch.Route{
			Filter: sub.Filter, Tag: dispatch.NewTag(sub.QoS, sub.RetainAsPublished, id),
			Since: ends, NoLocal: sub.NoLocal,
		}
		if reason, why := c.checkSubscribe(route); reason.Failed() {
			suback.Reasons[i], problem = reason, why
			continue
		}
		suback.Reasons[i] = codec.Reason(sub.QoS)
		mailbox := c.groupMailbox()
		if found := groups[sub.Filter]; found != nil {
			mailbox, route.Since = found.To.Mailbox, found.Since
		}
		existed := s.addRoute(route, mailbox)
		changes = s.storeRoute(route, changes)
		if s.shares(route) {
			c.takeSeat(route.To, route.Tag, 0) // and no retained messages
		} else if sub.RetainHandling == 0 || sub.RetainHandling == 1 && !existed { // MQTT-3.3.1-9, -10, -11
			c.startReplay(route, trie.First(route.Filter))
		}
	}
	if problem != "" && c.problemInfo {
		suback.Properties = suback.Properties.AddText(codec.PropReasonString, problem)
	}

	c.out.subscribing = &subscribing{}
	c.afterWriting(s.withdrawProposals(changes), func() {
		// Only now does every dispatcher have the routes. What one has passed over
		// until now was retained before this read.
		c.readRetained()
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
	if o.subscribing.answer == nil || o.readingRetained || !c.seated() {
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
		route := &dispatch.Route{Filter: old.Filter, Tag: old.Tag, NoLocal: old.NoLocal}
		switch {
		case !c.permit(route):
			changes = s.removeRoute(i, changes)
			c.emitFilter(control.Unsubscribed, old.Filter, control.NotAuthorized)
		case !slices.Equal(route.Withheld, old.Withheld):
			s.addRoute(route, old.To.Mailbox)
			changes = s.storeRoute(route, changes)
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

package session

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/stream"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/control"
)

// filtersAtOnce is how many filters of one SUBSCRIBE are looked at, unless a
// session may have more. Repeats would otherwise be work without a bound.
const filtersAtOnce = 10_000

// subscribeRequest is a SUBSCRIBE with what is known about it so far.
type subscribeRequest struct {
	*codec.Subscribe
	suback *codec.Suback
	// rulings has one for each filter, or is nil if there is no authorizer.
	rulings []access.Ruling
	// rechecks is the Hub's count when it arrived.
	rechecks uint64
	// sys are the broker's figures, once a filter has asked for them.
	sys []control.SysValue
	// answer takes the place of SUBACK, if it is an operator who asks.
	answer func()
}

func (p *subscribeRequest) ruling(i int) access.Ruling {
	if p.rulings == nil {
		return access.Ruling{Outcome: access.Allowed}
	}
	return p.rulings[i]
}

// onSubscribe goes in steps: ask the authorizers; find where the log ends, so that
// the subscription takes exactly what comes later; add and store the routes; read
// the first retained messages; and only then answer.
func (c *Conn) onSubscribe(packet *codec.Subscribe) {
	p := &subscribeRequest{Subscribe: packet, rechecks: c.hub.reviews.rechecks}
	id := number(p.Properties, codec.PropSubscriptionID, 0)
	p.suback = &codec.Suback{PacketID: p.PacketID, Reasons: slices.Repeat([]codec.Reason{codec.QuotaExceeded}, len(p.Subscriptions))}
	p.Subscriptions = p.Subscriptions[:min(len(p.Subscriptions), max(c.hub.limits.Subscriptions, filtersAtOnce))]
	c.hold(heldForAnswer)
	c.authorizeFilters(p, func() {
		c.afterOwnMessages(func() {
			c.hub.host.LogEnds(func(ends dispatch.Ends) {
				if c.phase != closed {
					c.findGroups(p, ends, func(groups map[string]*dispatch.Route) { c.subscribe(p, id, ends, groups) })
				}
			})
		})
	})
}

// authorizeFilters asks about the filters that nothing else refuses.
func (c *Conn) authorizeFilters(p *subscribeRequest, then func()) {
	if !c.hub.node.Gate.Hooks().Authorizes() {
		then()
		return
	}
	var (
		questions []access.Question
		indexes   []int
	)
	for i, sub := range p.Subscriptions {
		if c.checkFilter(&dispatch.Route{Filter: sub.Filter}) == nil {
			questions, indexes = append(questions, access.Question{Subscribe: true, Topic: sub.Filter, QoS: sub.QoS}), append(indexes, i)
		}
	}
	c.hub.host.Authorize(c.describe(), questions, func(rulings []access.Ruling) {
		p.rulings = make([]access.Ruling, len(p.Subscriptions))
		for at, i := range indexes {
			p.rulings[i] = rulings[at]
		}
		c.unlessClosed(then)()
	})
}

func (c *Conn) subscribe(p *subscribeRequest, id uint32, ends dispatch.Ends, groups map[string]*dispatch.Route) {
	s, suback := c.session, p.suback
	var (
		changes []storage.Change
		problem string
		joining []string
	)
	for i, sub := range p.Subscriptions {
		if c.bridge && c.version < codec.V5 { // it has no other way to ask
			sub.NoLocal, sub.RetainAsPublished = true, true
		}
		route := &dispatch.Route{
			Filter: sub.Filter, Tag: dispatch.NewTag(sub.QoS, sub.RetainAsPublished, id),
			Since: ends, NoLocal: sub.NoLocal,
		}
		if refused := c.checkSubscribe(route, p.ruling(i)); refused != nil {
			if suback.Reasons[i] = refused.reason; refused.reason == codec.NotAuthorized {
				c.emitFilter(control.Denied, sub.Filter, refused)
			} else {
				problem = refused.why
			}
			continue
		}
		suback.Reasons[i] = codec.Reason(sub.QoS)
		mailbox := c.groupMailbox()
		if found := groups[sub.Filter]; found != nil {
			mailbox, route.Since = found.To.Mailbox, found.Since
		}
		existed := s.addRoute(route, mailbox)
		changes = s.storeRoute(route, changes)
		if s.shares(route) { // which gets no retained messages
			if seat := c.seatIn(route.To); seat != nil && !seat.leaving {
				c.takeSeat(route.To, route.Tag)
			} else {
				joining = append(joining, route.Filter)
			}
		} else if sub.RetainHandling == 0 || sub.RetainHandling == 1 && !existed { // MQTT-3.3.1-9, -10, -11
			c.startReplay(route, trie.First(route.Filter))
			c.replaySys(p, route)
		}
	}
	if problem != "" && c.problemInfo {
		suback.Properties = suback.Properties.AddText(codec.PropReasonString, problem)
	}

	c.doubtSince(p.rechecks)
	c.out.subscribing = &subscribing{}
	c.afterWriting(s.withdrawProposals(changes), func() {
		c.joinStored(joining)
		// Only now does every dispatcher have the routes. What one has passed over
		// until now was retained before this read.
		c.readRetained()
		if c.out.subscribing.answer = p.answer; p.answer == nil {
			c.out.subscribing.answer = func() { c.answerSubscribe(p.Subscribe, suback) }
		}
		c.Wake()
	})
}

// subscribing holds deliveries back until SUBACK has left.
type subscribing struct {
	// answer is set once the routes are durable.
	answer func()
	// securing says that the unfinished replays are being saved, under ticket.
	securing bool
	ticket   stream.Ticket
}

// finishSubscribing sends SUBACK if all that it stands for is durable.
func (c *Conn) finishSubscribing() bool {
	o := &c.out
	if o.subscribing.answer == nil || o.readingRetained || !c.seated() {
		return false
	}
	c.dropFinishedReplays()
	if o.cursor != nil && len(o.replays) > 0 && !o.subscribing.securing {
		o.subscribing.securing, o.subscribing.ticket = true, o.cursor.Secure()
	}
	if o.cursor != nil && !o.cursor.Secured(o.subscribing.ticket) {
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
			c.emitFilter(control.Subscribed, sub.Filter, nil)
		}
	}
	c.release(heldForAnswer)
}

// checkSubscribe decides on a route, and narrows it to what is permitted. The client
// is told why it is refused, unless it is not authorized.
func (c *Conn) checkSubscribe(route *dispatch.Route, ruling access.Ruling) *refusal {
	if refused := cmp.Or(c.checkFilter(route), unauthorized(ruling)); refused != nil {
		return refused
	}
	route.Confine(route.Withheld(), ruling.Narrow)
	most := c.hub.limits.Subscriptions
	if _, exists := c.session.findRoute(route.Filter); !exists && len(c.session.routes) >= most {
		return &refusal{reason: codec.QuotaExceeded, why: fmt.Sprintf("a session may have %d subscriptions", most)}
	}
	return nil
}

// checkFilter makes the checks that come before an authorizer is asked.
func (c *Conn) checkFilter(route *dispatch.Route) *refusal {
	most := c.hub.limits.TopicLevels
	switch _, filter := codec.SplitShared(route.Filter); {
	case message.TooDeep([]byte(filter), most):
		return &refusal{reason: codec.TopicFilterInvalid, why: fmt.Sprintf("a filter may have %d levels", most)}
	case !c.permit(route):
		return ungranted
	default:
		return nil
	}
}

func (c *Conn) onUnsubscribe(p *codec.Unsubscribe) {
	c.hold(heldForAnswer)
	c.afterParting(p.Filters, func() { c.unsubscribe(p) })
}

func (c *Conn) unsubscribe(p *codec.Unsubscribe) {
	unsuback := &codec.Unsuback{PacketID: p.PacketID, Reasons: make([]codec.Reason, len(p.Filters))}
	var changes []storage.Change
	for i, filter := range p.Filters {
		if at, exists := c.session.findRoute(filter); exists {
			changes = c.session.removeRoute(at, changes)
		} else {
			unsuback.Reasons[i] = codec.NoSubscriptionExisted
		}
	}
	c.afterWriting(changes, func() {
		c.answer(unsuback)
		for i, filter := range p.Filters {
			if unsuback.Reasons[i] == codec.Success {
				c.emitFilter(control.Unsubscribed, filter, nil)
			}
		}
		c.release(heldForAnswer)
	})
}

func (c *Conn) emitFilter(kind control.EventKind, filter string, refused *refusal) {
	event := c.event(kind)
	if event.Topic = filter; refused != nil {
		event.Cause, event.Detail = refused.cause, refused.why
	}
	c.hub.host.Emit(event)
}

// groupMailbox returns the mailbox for a group that c founds.
func (c *Conn) groupMailbox() storage.Mailbox {
	return storage.Mailbox{ID: c.hub.host.NewID(), Kind: c.session.self.Mailbox.Kind}
}

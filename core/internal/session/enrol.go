package session

import (
	"cmp"
	"errors"
	"slices"
	"unique"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/control"
)

// An operator's subscription takes the steps of a SUBSCRIBE, and needs the same
// permission: a recheck would end it otherwise.

func (h *Hub) requestOf(change control.SessionChange) *subscribeRequest {
	sub := codec.Subscription{Filter: change.Filter, QoS: change.QoS, NoLocal: change.NoLocal, RetainAsPublished: change.RetainAsPublished}
	if change.SkipRetained {
		sub.RetainHandling = 2
	}
	return &subscribeRequest{
		Subscribe: &codec.Subscribe{Subscriptions: []codec.Subscription{sub}},
		suback:    &codec.Suback{Reasons: make([]codec.Reason, 1)}, rechecks: h.reviews.rechecks,
	}
}

// prepare calls then with the route that p asks for, once the authorizers have spoken.
func (c *Conn) prepare(p *subscribeRequest, then func(*dispatch.Route)) {
	sub := p.Subscriptions[0]
	c.authorizeFilters(p, func() {
		c.hub.host.LogEnds(func(ends dispatch.Ends) {
			if c.phase != closed {
				then(&dispatch.Route{Filter: sub.Filter, Tag: dispatch.NewTag(sub.QoS, sub.RetainAsPublished, 0), Since: ends, NoLocal: sub.NoLocal})
			}
		})
	})
}

func (r *refusal) forOperator() error {
	if r.cause == control.AuthUnavailable {
		return errors.New("the subscription cannot be authorized now: " + r.why)
	}
	return control.Refusal("the client may not have this subscription: " + cmp.Or(r.why, r.reason.String()))
}

func (c *Conn) addSubscription(change control.SessionChange, done func(error)) {
	if c.holds&(heldForAnswer|heldForOperator) != 0 {
		done(ErrBusy)
		return
	}
	c.beginErrand(done)
	p := c.hub.requestOf(change)
	p.answer = func() {
		c.hub.emitChange(control.Subscribed, c.describe(), change.Filter)
		c.endErrand(nil)
	}
	c.prepare(p, func(route *dispatch.Route) {
		if refused := c.checkSubscribe(route, p.ruling(0)); refused != nil {
			c.endErrand(refused.forOperator())
			return
		}
		c.findGroups(p, route.Since, func(groups map[string]*dispatch.Route) { c.subscribe(p, 0, route.Since, groups) })
	})
}

// beginErrand keeps the client's own SUBSCRIBE from running at the same time.
func (c *Conn) beginErrand(done func(error)) {
	c.hold(heldForOperator)
	c.hub.errands[c] = done
}

func (c *Conn) endErrand(err error) {
	if done := c.hub.errands[c]; done != nil {
		delete(c.hub.errands, c)
		c.release(heldForOperator)
		done(err)
	}
}

// lastConnection stands in for an offline session's, so that the same checks apply.
func lastConnection(h *Hub, who *access.Client) *Conn {
	return &Conn{
		hub: h, clientID: who.ID, username: who.Username, entrance: unique.Make(entrance{who.Listener, who.ServerName}),
		remote: who.Remote, version: who.Version, grant: who.Grant,
	}
}

func (h *Hub) addOffline(a *Archive, change control.SessionChange, done func(error)) {
	who, p := &a.record.client, h.requestOf(change)
	last := lastConnection(h, who)
	written := func() {
		h.emitChange(control.Subscribed, who, change.Filter)
		done(nil)
	}
	last.prepare(p, func(route *dispatch.Route) {
		h.withOffline(a, done, func(s *Session) {
			last.session = s
			if refused := last.checkSubscribe(route, p.ruling(0)); refused != nil {
				done(refused.forOperator())
				return
			}
			group, _ := codec.SplitShared(route.Filter)
			if _, member := s.findRoute(route.Filter); group != "" && !member && h.cluster != nil {
				s.joinOffline(route, last.groupMailbox(), written)
				return
			}
			route.OwesRetained = group == "" && !change.SkipRetained
			s.addRoute(route, last.groupMailbox())
			h.write(written, s.storeRoute(route, nil)...)
		})
	})
}

// joinOffline is findGroups for a session that a cluster's node only visits. The
// session leaves memory now, and the node keeps its claim until it has joined.
func (s *Session) joinOffline(route *dispatch.Route, proposed storage.Mailbox, done func()) {
	h, record := s.hub, s.routeRecord(route, proposed)
	record.Tentative = true
	h.write(nil, record.Change(s.self.Mailbox.ID))
	h.release(s.self.Name, nil)
	h.moves[s.self.Name].lastly = func(letGo func()) {
		h.cluster.FindGroups([]string{route.Filter}, func(groups map[string]*dispatch.Route) {
			if found := groups[route.Filter]; found != nil {
				record.Target, route.Since = found.To.Mailbox, found.Since
			}
			record.Tentative = false
			h.write(func() {
				letGo()
				done()
			}, record.Change(s.self.Mailbox.ID))
		})
	}
}

// replayOwed begins on the retained messages of the subscriptions that were made
// while the client was away. They are owed until the reader's state has them.
func (c *Conn) replayOwed() {
	s, owes := c.session, func(route *dispatch.Route) bool { return route.OwesRetained }
	if !slices.ContainsFunc(s.routes, owes) {
		return
	}
	for _, route := range s.routes {
		if owes(route) {
			c.startReplay(route, trie.First(route.Filter))
		}
	}
	c.hold(heldForOperator)
	c.readRetained()
	c.out.subscribing = &subscribing{answer: func() {
		var changes []storage.Change
		for _, old := range s.routes {
			if owes(old) {
				route := successor(old)
				route.OwesRetained = false
				s.addRoute(route, old.To.Mailbox)
				changes = s.storeRoute(route, changes)
			}
		}
		c.hub.write(nil, changes...)
		c.release(heldForOperator)
	}}
}

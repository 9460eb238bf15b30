package session

import (
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const (
	// reviewsAtOnce is how many connections of a Hub are authorized again at a time.
	reviewsAtOnce = 64
	// FirstRetry and LastRetry bound the pause before an authorizer that has failed
	// is asked again. It doubles from one to the other.
	FirstRetry = 250 * time.Millisecond
	LastRetry  = 4 * time.Second
)

// reviews are the connections whose subscriptions and wills are in doubt.
type reviews struct {
	// rechecks counts the calls of Recheck. An answer that spans one may be outdated.
	rechecks uint64
	due      fifo.Queue[*Conn]
	running  int
	// postponed wait for the alarm, since an authorizer has failed.
	postponed []*Conn
	pause     time.Duration
	alarm     alarm.Alarm
}

// Recheck drops the cached answers of the connections that who picks, and begins
// to authorize their subscriptions and wills again.
func (h *Hub) Recheck(who access.Selection) {
	h.reviews.rechecks++
	pick := func(c *Conn) {
		if c.phase == connected && who.Picks(c.clientID, c.grant) {
			c.dropMemo()
			c.doubt()
		}
	}
	if who.IDs == nil {
		for _, c := range h.conns {
			pick(c)
		}
	}
	for id := range who.IDs {
		if s := h.sessions[id]; s != nil && s.conn != nil {
			pick(s.conn)
		}
	}
	h.reviews.pause = 0
	h.retryReviews()
}

// doubt lines c up for a review that starts after this moment.
func (c *Conn) doubt() {
	if c.doubted = true; !c.linedUp {
		c.linedUp = true
		c.hub.reviews.due.Push(c)
	}
}

// doubtSince reviews c if there has been a Recheck since their count was rechecks.
func (c *Conn) doubtSince(rechecks uint64) {
	if rechecks != c.hub.reviews.rechecks {
		c.doubt()
		c.hub.startReviews()
	}
}

func (h *Hub) retryReviews() {
	r := &h.reviews
	h.clock.Cancel(&r.alarm)
	for _, c := range r.postponed {
		r.due.Push(c)
	}
	r.postponed = nil
	h.startReviews()
}

func (h *Hub) startReviews() {
	r := &h.reviews
	for r.running < reviewsAtOnce && r.due.Len() > 0 && !h.draining {
		c := r.due.Pop()
		if c.doubted = false; c.phase == closed || !c.reviewable(c.will) {
			c.linedUp = false
			continue
		}
		r.running++
		c.review(c.will, func(changes []storage.Change, unsettled string) {
			if r.running--; len(changes) > 0 {
				h.write(nil, changes...)
			}
			switch {
			case c.doubted:
				r.due.Push(c)
			case unsettled != "":
				h.postpone(c)
			default:
				c.linedUp = false
			}
			h.startReviews()
		})
	}
}

func (h *Hub) postpone(c *Conn) {
	r := &h.reviews
	if r.postponed = append(r.postponed, c); !r.alarm.IsSet() {
		r.pause, r.alarm.Ring = min(max(FirstRetry, 2*r.pause), LastRetry), h.retryReviews
		h.clock.Set(&r.alarm, r.pause)
	}
}

// reviewable reports whether a review could change anything. w may be nil.
func (c *Conn) reviewable(w *will) bool {
	if c.hub.node.Gate.Hooks().Authorizes() {
		return len(c.session.routes) > 0 || w != nil
	}
	return slices.ContainsFunc(c.session.routes, narrowed)
}

// review authorizes c's subscriptions again, and w unless it is nil. Only a denial
// ends one. done is given what to store and, if anything is still in doubt, why.
func (c *Conn) review(w *will, done func(changes []storage.Change, unsettled string)) {
	s, who, routes := c.session, c.describe(), slices.Clone(c.session.routes)
	questions := maySubscribe(routes)
	if w != nil {
		questions = append(questions, w.question())
	}
	c.hub.host.Authorize(who, questions, func(rulings []access.Ruling) {
		if c.phase == closed || c.grant != who.Grant { // a re-authentication makes its own review
			done(nil, "")
			return
		}
		var changes []storage.Change
		unsettled := ""
		for i, ruling := range rulings {
			switch {
			case ruling.Outcome == access.Undecided:
				unsettled = ruling.Why
			case i < len(routes):
				if at, exists := s.findRoute(routes[i].Filter); exists && s.routes[at] == routes[i] {
					changes = s.obey(at, ruling, who, changes)
				} else if exists {
					unsettled = "the subscription has changed meanwhile"
				}
			case ruling.Outcome == access.Denied && c.will == w:
				c.discardWill()
				c.hub.host.Refuse(c.origin(), control.NotAuthorized, []byte(questions[i].Topic), "its will is withdrawn: "+ruling.Why)
			}
		}
		done(changes, unsettled)
		c.Wake() // a SUBACK may have been waiting for a seat that is gone now
	})
}

// afterReview reviews c, if there is anything to, and calls then once the outcome
// is durable, unless c has closed by then.
func (c *Conn) afterReview(w *will, then func(unsettled string)) {
	if !c.reviewable(w) {
		then("")
		return
	}
	c.review(w, func(changes []storage.Change, unsettled string) {
		if c.phase != closed {
			c.afterWriting(changes, func() { then(unsettled) })
		}
	})
}

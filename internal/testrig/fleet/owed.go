package fleet

import (
	"maps"
	"slices"
	"sort"
)

// checkSubscription finds what should have come and did not, or not in order.
func (c *checker) checkSubscription(s Subscription) {
	name := readerOf(s.Client, s.Filter)
	shared, lasting := name != s.Client, s.EndAsked == 0
	if s.Granted == 0 || shared && !c.standsForGroup(s) {
		return
	}
	for _, publisher := range slices.Sorted(maps.Keys(c.publishes)) {
		c.checkMessages(s, c.publishes[publisher])
		if lasting && !shared {
			c.checkRetained(s, c.publishes[publisher])
		}
	}
	if lasting {
		c.checkWills(s)
	}
}

// standsForGroup reports whether s is the earliest of its group's subscriptions
// that last. From then on the group is certain to exist.
func (c *checker) standsForGroup(s Subscription) bool {
	return s.EndAsked == 0 && !slices.ContainsFunc(c.Subscriptions, func(other Subscription) bool {
		return other.Filter == s.Filter && other.EndAsked == 0 && other.Granted.before(s.Granted)
	})
}

// checkMessages goes through what one publisher sent after the SUBACK. If the
// subscription lasts, every acknowledged message is owed. If it ended, its tail
// may be missing, but none that a later message overtook until then.
//
// A group is not held to an order, because a client cannot tell which of its
// messages were reassigned.
func (c *checker) checkMessages(s Subscription, publishes []*Publish) {
	name := readerOf(s.Client, s.Filter)
	shared, r := name != s.Client, c.readers[name]
	if s.EndAsked != 0 { // what was sent after that is not owed, and came too late to overtake
		publishes = publishes[:sort.Search(len(publishes), func(i int) bool { return publishes[i].Sent > s.EndAsked })]
	}
	// later is the first to arrive of the messages after p.
	var later *Delivery
	for _, p := range slices.Backward(publishes) {
		if p.Sent < s.Granted {
			break
		}
		first := r.copies[p.ID].first
		overtaken := !shared && later != nil && later.At.before(s.EndAsked) && (first == nil || later.At < first.At)
		owed := s.EndAsked == 0 && p.Acknowledged != 0
		if (owed || overtaken) && matches(s.Filter, p.Topic) {
			qos := min(p.QoS, s.QoS)
			c.report.Coverage.countOwed(shared, qos)
			switch {
			case first == nil:
				c.missing(name, p, overtaken)
			case overtaken:
				c.broken(Ordered, "%s got %v at %d, before %v at %d", name, later.ID, later.At, p.ID, first.At)
			case first.QoS < qos:
				c.broken(Intact, "%s got %s at %d, and was granted QoS %d", first.Client, first.show(), first.At, s.QoS)
			}
		}
		if first != nil && (later == nil || first.At < later.At) {
			later = first
		}
	}
}

func (c *checker) missing(reader string, p *Publish, overtaken bool) {
	rule, report := Stored, c.overdue
	if c.reached[p.ID] {
		rule = Delivered
	}
	if overtaken {
		report = c.broken
	}
	report(rule, "%s never got %s, sent at %d and acknowledged at %d", reader, p.show(), p.Sent, p.Acknowledged)
}

// checkRetained requires a subscriber to end up with each retained message that
// was acknowledged before it subscribed, or with a newer one.
func (c *checker) checkRetained(s Subscription, publishes []*Publish) {
	checked := map[string]bool{}
	for _, p := range slices.Backward(publishes) {
		if !p.Retain || !p.Acknowledged.before(s.Asked) || checked[p.Topic] || !matches(s.Filter, p.Topic) {
			continue
		}
		checked[p.Topic] = true
		c.report.Coverage.OwedRetained++
		switch last := c.readers[s.Client].last[p.Topic]; {
		case last == nil:
			c.overdue(Visible, "%s subscribed at %d and never got %s, acknowledged at %d", s.Client, s.Asked, p.show(), p.Acknowledged)
		case last.Number < p.Number:
			c.overdue(Visible, "%s subscribed at %d and was left with %v, older than %s, acknowledged at %d",
				s.Client, s.Asked, last.ID, p.show(), p.Acknowledged)
		}
	}
}

// checkWills requires the will of each connection that was accepted and then
// lost (MQTT-3.1.2-8), and forbids that of one which is open or ended well.
func (c *checker) checkWills(s Subscription) {
	name := readerOf(s.Client, s.Filter)
	for i, conn := range c.Connections {
		if conn.Will == nil || conn.Accepted == 0 || !matches(s.Filter, conn.Will.Topic) {
			continue
		}
		got := c.readers[name].copies[conn.Will.ID].first
		switch {
		case conn.Ended == 0 || c.endedWell(i) || got != nil && got.At < conn.Ended && !c.crashBetween(conn.Dialed, got.At):
			if got != nil {
				c.broken(Wills, "%s got the will %v at %d, although its connection was not lost", name, got.ID, got.At)
			}
		case conn.Disconnected == 0 && s.Granted < conn.Dialed:
			if c.crashBetween(conn.Accepted, conn.Ended) {
				c.report.Coverage.WillsAtCrashes++
			}
			if got == nil {
				c.overdue(Wills, "%s never got the will %v of a connection from %d to %d", name, conn.Will.ID, conn.Accepted, conn.Ended)
			}
		}
	}
}

// endedWell reports whether the broker is known to have stored a connection's
// DISCONNECT (MQTT-3.14.4-3). That has no answer, so the proof is the next
// CONNACK from the same broker.
func (c *checker) endedWell(index int) bool {
	conn, rest := c.Connections[index], c.Connections[index+1:]
	next := slices.IndexFunc(rest, func(other Connection) bool { return other.Client == conn.Client && other.Accepted != 0 })
	return conn.Disconnected != 0 && next >= 0 && !c.crashBetween(conn.Dialed, rest[next].Accepted)
}

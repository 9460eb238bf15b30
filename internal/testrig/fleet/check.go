package fleet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/core/codec"
)

// checker indexes a History. A reader is a client, or a shared group as a whole.
type checker struct {
	*History
	report Report

	// publishes has each publisher's in the order sent.
	publishes map[string][]*Publish
	// origins has the wills too, as sent when their connection was dialled.
	origins       map[ID]*Publish
	subscriptions map[string][]Subscription
	readers       map[string]*reader
	reached       map[ID]bool
}

type reader struct {
	// copies counts the deliveries of each message. Replays are left out.
	copies map[ID]copies
	// last is the latest delivery on each topic that has retained messages.
	last map[string]*Delivery
}

type copies struct {
	first  *Delivery
	atQoS2 int
}

// Check holds the History of a drained run to every Rule.
func Check(h *History) *Report {
	c := &checker{
		History: h, report: Report{crashes: h.Crashes},
		publishes: map[string][]*Publish{}, origins: make(map[ID]*Publish, len(h.Publishes)),
		subscriptions: map[string][]Subscription{}, readers: map[string]*reader{}, reached: make(map[ID]bool, len(h.Publishes)),
	}
	c.index()
	for _, fault := range h.Faults {
		c.broken(Protocol, "%s", fault)
	}
	c.checkSessions()
	for _, conn := range h.Connections {
		c.checkEnd(conn)
	}
	for i := range h.Deliveries {
		c.checkDelivery(&h.Deliveries[i])
	}
	for _, s := range h.Subscriptions {
		c.checkSubscription(s)
	}
	c.measure()
	return &c.report
}

func (c *checker) index() {
	for i := range c.Publishes {
		p := &c.Publishes[i]
		c.publishes[p.Sender], c.origins[p.ID] = append(c.publishes[p.Sender], p), p
	}
	for _, conn := range c.Connections {
		if conn.Will != nil {
			c.origins[conn.Will.ID] = &Publish{Message: *conn.Will, Sent: conn.Dialed}
		}
	}
	for _, s := range c.Subscriptions {
		c.subscriptions[s.Client] = append(c.subscriptions[s.Client], s)
		c.readers[readerOf(s.Client, s.Filter)] = &reader{copies: map[ID]copies{}, last: map[string]*Delivery{}}
	}
}

func (c *checker) broken(rule Rule, format string, args ...any) {
	c.report.Violations = append(c.report.Violations, Violation{Rule: rule, Detail: fmt.Sprintf(format, args...)})
}

func (c *checker) overdue(rule Rule, format string, args ...any) {
	c.broken(rule, format, args...)
	c.report.Violations[len(c.report.Violations)-1].Overdue = true
}

// checkSessions proves MQTT-3.2.2-2 and MQTT-3.2.2-3. After an attempt that got
// no CONNACK, the session may exist or not.
func (c *checker) checkSessions() {
	tried, accepted := map[string]bool{}, map[string]bool{}
	for _, conn := range c.Connections {
		switch {
		case conn.Accepted == 0:
		case conn.SessionPresent && (conn.Clean || !tried[conn.Client]):
			c.broken(SessionPresent, "%s was given a session that it cannot have, at %d", conn.Client, conn.Accepted)
		case !conn.SessionPresent && !conn.Clean && accepted[conn.Client]:
			c.broken(SessionPresent, "%s had lost its session at %d", conn.Client, conn.Accepted)
		default:
			accepted[conn.Client] = true
		}
		tried[conn.Client] = true
	}
}

// checkEnd requires the newest connection to win (MQTT-3.1.4-3), and a broker to
// send one away only when it is going itself.
func (c *checker) checkEnd(conn Connection) {
	switch {
	case conn.Answered != 0:
		c.broken(OneOwner, "%s was answered at %d on its connection from %d, superseded at %d", conn.Client, conn.Answered, conn.Accepted, conn.Superseded)
	case conn.Superseded != 0 && conn.Closed == 0:
		c.overdue(OneOwner, "%s still has its connection from %d, superseded at %d", conn.Client, conn.Accepted, conn.Superseded)
	case conn.Dismissal == codec.SessionTakenOver:
		c.broken(OneOwner, "%s had its newest connection, from %d, taken over at %d", conn.Client, conn.Accepted, conn.Ended)
	case conn.Dismissal == codec.Success:
	case conn.Dismissal == codec.ServerUnavailable && anyBetween(c.Outages, conn.Dialed, conn.Ended):
	case !slices.Contains(partings, conn.Dismissal) || !c.crashBetween(conn.Dialed, conn.Ended):
		c.broken(Protocol, "%s was sent away at %d: %v", conn.Client, conn.Ended, conn.Dismissal)
	}
}

// partings are what a broker that stops may say.
var partings = []codec.Reason{codec.ServerUnavailable, codec.ServerShuttingDown, codec.UseAnotherServer}

// checkDelivery finds what should not have come, and indexes the rest.
func (c *checker) checkDelivery(d *Delivery) {
	if d.Topic == ghostTopic {
		c.broken(OneOwner, "%s got %v at %d, which a superseded connection sent", d.Client, d.ID, d.At)
		return
	}
	origin := c.origins[d.ID]
	if origin == nil {
		c.broken(Intact, "%s got %q on %q at %d, which nobody sent", d.Client, d.ID, d.Topic, d.At)
		return
	}
	if d.Topic != origin.Topic || d.Sum != origin.Sum || d.QoS > origin.QoS || d.Retain && !origin.Retain {
		c.broken(Intact, "%s got %s at %d, which was sent as %s", d.Client, d.show(), d.At, origin.show())
	}
	own := c.subscriptions[d.Client]
	i := slices.IndexFunc(own, func(s Subscription) bool {
		return origin.Sent.before(s.Ended) && s.Asked < d.At && matches(s.Filter, origin.Topic)
	})
	if i < 0 { // MQTT-3.10.4-2
		c.broken(Unsubscribed, "%s got %s at %d, sent at %d, with no subscription for it", d.Client, d.show(), d.At, origin.Sent)
		return
	}

	r := c.readers[readerOf(d.Client, own[i].Filter)]
	if origin.Retain {
		r.last[origin.Topic] = d
	}
	if d.Retain {
		return
	}
	c.reached[d.ID] = true
	got := r.copies[d.ID]
	if got.first == nil {
		got.first = d
	}
	if d.QoS == 2 {
		got.atQoS2++
	}
	r.copies[d.ID] = got
	if d.QoS == 2 && got.atQoS2 > 1 {
		rule := Once
		if c.publishes[d.Sender] == nil {
			rule = Wills
		}
		c.broken(rule, "%s got %s at %d, after %s had at %d", d.Client, d.show(), d.At, got.first.Client, got.first.At)
	}
}

// crashBetween reports whether a crash may have come between two moments.
func (c *checker) crashBetween(from, to Moment) bool { return anyBetween(c.Crashes, from, to) }

func anyBetween(crashes []Crash, from, to Moment) bool {
	return slices.ContainsFunc(crashes, func(crash Crash) bool { return from < crash.Ended && crash.Began.before(to) })
}

func (m Message) show() string {
	return fmt.Sprintf("%v (%q, QoS %d, retain %v, sum %08x)", m.ID, m.Topic, m.QoS, m.Retain, m.Sum)
}

func readerOf(client, filter string) string {
	if group, _ := codec.SplitShared(filter); group != "" {
		return filter
	}
	return client
}

// matches knows no rule for topics that start with $, since the fleet has none.
func matches(filter, topic string) bool {
	_, filter = codec.SplitShared(filter)
	for {
		want, filterRest, filterGoesOn := strings.Cut(filter, "/")
		level, topicRest, topicGoesOn := strings.Cut(topic, "/")
		switch {
		case want == "#":
			return true
		case want != "+" && want != level:
			return false
		case !topicGoesOn:
			return !filterGoesOn || filterRest == "#"
		case !filterGoesOn:
			return false
		}
		filter, topic = filterRest, topicRest
	}
}

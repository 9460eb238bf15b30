package simulation

import (
	"fmt"
	"slices"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/fleet"
)

// The guests' topics start with $, so that the fleet's # does not match them.
const (
	asideTopics = "$aside/#"
	toldTopics  = "$aside/told/#"
	teller      = "teller"
)

// diary is the History of the guests' messages at QoS 1 and 2. One guest tells,
// whom extensions may refuse, and another listens to all.
type diary struct {
	fleet.History
	teller, listener *guest
	// stamp is what an interceptor adds to the teller's payloads.
	stamp string
	// told counts the teller's messages, which end at last if that is set.
	told, last int
	// refused were never stored. retried were refused on one sending and perhaps not
	// on another, which takes them out of the order.
	refused, retried map[fleet.ID]bool
}

func moment() fleet.Moment { return fleet.Moment(now()) }

func letter(topic string, id fleet.ID, qos byte) *codec.Publish {
	return &codec.Publish{Topic: []byte(topic), Payload: fmt.Appendf(nil, "%v ", id), QoS: qos}
}

// keepDiary returns the world's diary, and begins it if need be.
func (w *world) keepDiary() *diary {
	if w.diary == nil {
		d := &diary{refused: map[fleet.ID]bool{}, retried: map[fleet.ID]bool{}}
		w.diary = d
		d.listener = w.invite(d.reader(&guest{id: "listener", wants: codec.Subscription{Filter: asideTopics, QoS: 2}}))
		d.teller = w.invite(&guest{id: teller, compose: d.tell, onAnswer: d.answered})
	}
	return w.diary
}

// reader makes what a persistent guest gets, and asks for, a part of the diary.
func (d *diary) reader(g *guest) *guest {
	g.onMessage = func(m fleet.Message) {
		d.Deliveries = append(d.Deliveries, fleet.Delivery{Message: m, Client: g.id, At: moment()})
	}
	g.onGrant = func() {
		d.Subscriptions = append(d.Subscriptions, fleet.Subscription{Client: g.id, Filter: g.wants.Filter, QoS: g.wants.QoS, Asked: 1, Granted: moment()})
	}
	return g
}

func (d *diary) tell() *codec.Publish {
	if d.last > 0 && d.told >= d.last {
		return nil
	}
	d.told++
	p := letter(fmt.Sprint("$aside/told/", d.told), fleet.ID{Sender: teller, Number: d.told}, byte(2-d.told%3/2))
	stamped := *p
	stamped.Payload = append(slices.Clone(p.Payload), d.stamp...)
	d.sent(&stamped)
	return p
}

func (d *diary) find(id fleet.ID) *fleet.Publish {
	if i := slices.IndexFunc(d.Publishes, func(p fleet.Publish) bool { return p.ID == id }); i >= 0 {
		return &d.Publishes[i]
	}
	return nil
}

// sent notes a message as it is to arrive, unless it has been sent before.
func (d *diary) sent(p *codec.Publish) {
	if m := fleet.Describe(p); d.find(m.ID) == nil {
		d.Publishes = append(d.Publishes, fleet.Publish{Message: m, Sent: moment()})
	}
}

func (d *diary) answered(id fleet.ID, reason codec.Reason, resent bool) {
	switch {
	case !reason.Failed():
		d.find(id).Acknowledged = moment()
	case resent:
		d.retried[id] = true
	default:
		d.refused[id] = true
	}
}

// check leaves out what was refused, so that its delivery is one that nobody sent.
func (d *diary) check() *fleet.Report {
	h := d.History
	h.Publishes = slices.DeleteFunc(slices.Clone(h.Publishes), func(p fleet.Publish) bool { return d.refused[p.ID] })
	h.Deliveries = slices.Clone(h.Deliveries)
	setApart := func(id *fleet.ID) {
		if d.retried[*id] {
			id.Sender = id.String()
		}
	}
	for i := range h.Publishes {
		setApart(&h.Publishes[i].ID)
	}
	for i := range h.Deliveries {
		setApart(&h.Deliveries[i].ID)
	}
	return fleet.Check(&h)
}

// closeDiary has a few more messages told, which are owed to every lasting subscription.
func (w *world) closeDiary() {
	d := w.diary
	w.await("the listener has subscribed", w.noted(func() bool { return d.listener.granted }))
	w.note(func() { d.last = d.told + 4 })
	w.await("the teller has had every answer", w.noted(func() bool { return d.told == d.last && len(d.teller.flights) == 0 }))
	var report *fleet.Report
	if !w.eventually(w.noted(func() bool {
		report = d.check()
		return len(report.Violations) == 0
	})) {
		w.t.Fatalf("among the guests: %v", report)
	}
}

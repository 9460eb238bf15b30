package fleet

import (
	"fmt"
	"time"

	"github.com/weirmq/weir/core/codec"
)

// The longest waits before a toggled filter changes and before a gradual one is added.
const (
	longestToggle  = 300 * time.Millisecond
	longestGradual = 2 * time.Second
)

// requestID is the packet ID of the one request that a client has open.
const requestID = 1

// subscriber is the receiving half of a client's session.
type subscriber struct {
	// reader is its name, or its group's, in the pace.
	reader string
	// unreleased are the QoS 2 messages that await their PUBREL.
	unreleased map[uint16]ID
	// request is the SUBSCRIBE or UNSUBSCRIBE that awaits its answer, and
	// subscription the place in the History of what it is about.
	request      codec.Packet
	subscription int
	toggledOn    bool
	changeAt     time.Time
	// lasting is a filter that it has been granted and never gives up, if any.
	lasting string
	// wanted is the one filter that a clean client asks for on each connection.
	wanted []codec.Subscription
}

// forgetSession ends a clean client's subscription with its connection.
func (c *client) forgetSession() {
	if len(c.filters) < len(c.wanted) {
		c.fleet.note(func(h *History, now Moment) {
			h.Subscriptions[c.subscription].EndAsked, h.Subscriptions[c.subscription].Ended = now, now
		})
		c.filters, c.request, c.lasting = c.wanted, nil, ""
		clear(c.unreleased)
	}
}

// subscribe makes the next request, if one is due.
func (c *client) subscribe(mayChange bool) {
	switch {
	case c.request != nil:
	case len(c.filters) > 0:
		c.ask(c.filters[0])
		c.filters = c.filters[1:]
	case !mayChange || time.Now().Before(c.changeAt):
	case len(c.gradual) > 0:
		c.ask(c.gradual[0])
		c.gradual, c.changeAt = c.gradual[1:], time.Now().Add(c.linger(longestGradual))
	case c.toggled != nil:
		c.toggle()
	}
}

func (c *client) ask(s codec.Subscription) {
	c.fleet.note(func(h *History, now Moment) {
		c.subscription = add(&h.Subscriptions, Subscription{Client: c.name, Filter: s.Filter, QoS: s.QoS, Asked: now})
	})
	c.request = &codec.Subscribe{PacketID: requestID, Subscriptions: []codec.Subscription{s}}
	c.sendRequest()
}

func (c *client) toggle() {
	c.toggledOn, c.changeAt = !c.toggledOn, time.Now().Add(c.linger(longestToggle))
	if c.toggledOn {
		c.ask(*c.toggled)
		return
	}
	c.fleet.note(func(h *History, now Moment) { h.Subscriptions[c.subscription].EndAsked = now })
	c.request = &codec.Unsubscribe{PacketID: requestID, Filters: []string{c.toggled.Filter}}
	c.sendRequest()
}

// sendRequest sends the open request, if there is one. One that has been
// answered is never sent again: the broker must remember it.
func (c *client) sendRequest() {
	if c.request != nil {
		c.send(c.request)
	}
}

func (c *client) onSuback(p *codec.Suback) error {
	asked, ok := c.request.(*codec.Subscribe)
	if !ok || p.PacketID != requestID || len(p.Reasons) != 1 || byte(p.Reasons[0]) != asked.Subscriptions[0].QoS {
		return fmt.Errorf("SUBACK %+v does not grant %+v", p, c.request)
	}
	c.request = nil
	c.fleet.note(func(h *History, now Moment) { h.Subscriptions[c.subscription].Granted = now })
	if granted := asked.Subscriptions[0]; c.toggled == nil || granted != *c.toggled {
		c.lasting = granted.Filter
	}
	if c.reader != "" {
		c.fleet.pace.join(c.reader)
	}
	return nil
}

func (c *client) onUnsuback(p *codec.Unsuback) error {
	if _, ok := c.request.(*codec.Unsubscribe); !ok || p.PacketID != requestID || len(p.Reasons) > 0 && p.Reasons[0].Failed() {
		return fmt.Errorf("UNSUBACK %+v does not grant %+v", p, c.request)
	}
	c.request = nil
	c.fleet.note(func(h *History, now Moment) { h.Subscriptions[c.subscription].Ended = now })
	return nil
}

func (c *client) onPublish(p *codec.Publish) {
	message := Describe(p)
	switch p.QoS {
	case 1:
		c.send(&codec.Ack{Kind: codec.TypePuback, PacketID: p.PacketID})
	case 2:
		c.send(&codec.Ack{Kind: codec.TypePubrec, PacketID: p.PacketID})
		if held, repeated := c.unreleased[p.PacketID]; repeated { // MQTT-4.3.3-10
			if held != message.ID {
				c.fleet.note(func(h *History, now Moment) {
					add(&h.Faults, fmt.Sprintf("%s was sent %v at %d under the unreleased packet ID of %v", c.name, message.ID, now, held))
				})
			}
			return
		}
		c.unreleased[p.PacketID] = message.ID
	}
	c.fleet.note(func(h *History, now Moment) { add(&h.Deliveries, Delivery{Message: message, Client: c.name, At: now}) })
	if !p.Retain {
		c.fleet.pace.saw(c.reader, message.ID)
	}
}

func (c *client) onRelease(id uint16) {
	delete(c.unreleased, id)
	c.send(&codec.Ack{Kind: codec.TypePubcomp, PacketID: id})
}

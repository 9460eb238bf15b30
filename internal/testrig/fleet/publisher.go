package fleet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
)

// publisher is the sending half of a client's session.
type publisher struct {
	// content is used for nothing else, so that a seed always gives the same messages.
	content *rand.Rand
	// flights are in the order sent.
	flights []*flight
	lastID  uint16
	// restUntil is when it may publish again.
	restUntil time.Time
}

type flight struct {
	packet *codec.Publish
	awaits codec.Type
	// entry is its place in the History.
	entry int
}

// publish fills the window.
func (c *client) publish() {
	if time.Now().Before(c.restUntil) || c.fleet.hushed.Load() {
		return
	}
	most := c.window
	if rest := c.fleet.options.Rest; rest > 0 && len(c.flights) < most { // in bursts, so that several are in flight
		const longestBurst = 8
		most = min(most, len(c.flights)+1+c.random.IntN(longestBurst))
		c.restUntil = time.Now().Add(c.upTo(2*rest) * time.Duration(most-len(c.flights)))
	}
	for len(c.flights) < most {
		id, ok := c.fleet.pace.next(c.name)
		if !ok {
			return
		}
		f := &flight{packet: compose(id, c.qos, c.fleet.options.Small, c.content), awaits: codec.TypePuback}
		if f.packet.QoS == 2 {
			f.awaits = codec.TypePubrec
		}
		f.packet.PacketID = c.freeID()
		c.flights = append(c.flights, f)
		message := Describe(f.packet)
		c.fleet.note(func(h *History, now Moment) { f.entry = add(&h.Publishes, Publish{Message: message, Sent: now}) })
		c.fleet.sent.Add(1)
		c.send(f.packet)
	}
}

func (c *client) freeID() uint16 {
	if c.reusesIDs {
		c.lastID = 0
	}
	for {
		if c.lastID = c.lastID%math.MaxUint16 + 1; c.findFlight(c.lastID) < 0 {
			return c.lastID
		}
	}
}

func (c *client) findFlight(id uint16) int {
	return slices.IndexFunc(c.flights, func(f *flight) bool { return f.packet.PacketID == id })
}

// resendFlights keeps the original order and packet IDs (MQTT-4.4.0-1, MQTT-4.6.0-1).
func (c *client) resendFlights() {
	for _, f := range c.flights {
		if f.awaits == codec.TypePubcomp {
			c.send(&codec.Ack{Kind: codec.TypePubrel, PacketID: f.packet.PacketID})
		} else {
			f.packet.Dup = true
			c.send(f.packet)
		}
	}
}

func (c *client) onAck(a *codec.Ack) error {
	i := c.findFlight(a.PacketID)
	if i < 0 || c.flights[i].awaits != a.Kind {
		return fmt.Errorf("%v for packet ID %d, which awaits none", a.Kind, a.PacketID)
	}
	f := c.flights[i]
	// A PUBCOMP may say that a repeated PUBREL has been dealt with before.
	if a.Kind != codec.TypePubcomp {
		if a.Reason.Failed() {
			return fmt.Errorf("%v refuses %v: %v", a.Kind, Describe(f.packet).ID, a.Reason)
		}
		c.fleet.note(func(h *History, now Moment) { h.Publishes[f.entry].Acknowledged = now })
		c.fleet.acknowledged.Add(1)
	}
	if a.Kind == codec.TypePubrec {
		f.awaits = codec.TypePubcomp
		c.send(&codec.Ack{Kind: codec.TypePubrel, PacketID: a.PacketID})
	} else {
		c.flights = slices.Delete(c.flights, i, i+1)
	}
	return nil
}

package session

import (
	"encoding/hex"
	"strings"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// negotiate settles the keep-alive and returns the properties of CONNACK.
func (c *Conn) negotiate(expiry uint32, id storage.MailboxID) codec.Properties {
	limits, p := c.hub.limits, c.hello.Connect
	c.patience = time.Duration(p.KeepAlive) * time.Second * 3 / 2
	if c.version < codec.V5 {
		return nil
	}
	var props codec.Properties
	if c.hello.Assigned {
		props = props.AddText(codec.PropAssignedClientID, c.clientID)
	}
	props = props.AddNumber(codec.PropTopicAliasMaximum, uint32(limits.TopicAliases))
	props = props.AddNumber(codec.PropReceiveMaximum, uint32(limits.ReceiveMaximum))
	// Some clients reject a size beyond the largest Remaining Length.
	if limits.PacketSize < 1<<28 {
		props = props.AddNumber(codec.PropMaximumPacketSize, uint32(limits.PacketSize))
	}
	if most := uint32(limits.SessionExpiry / time.Second); most > 0 && expiry > most {
		props = props.AddNumber(codec.PropSessionExpiry, most)
	}
	if most := uint16(limits.KeepAlive / time.Second); most > 0 && (p.KeepAlive == 0 || p.KeepAlive > most) {
		props = props.AddNumber(codec.PropServerKeepAlive, uint32(most))
		c.patience = time.Duration(most) * time.Second * 3 / 2
	}
	if number(p.Properties, codec.PropRequestResponseInfo, 0) == 1 {
		level := c.clientID
		if strings.ContainsAny(level, "/+#") || len(level) > 256 {
			level = hex.EncodeToString(id[:])
		}
		props = props.AddText(codec.PropResponseInfo, "responses/"+level)
	}
	return props
}

// store makes the session and the will durable and loads what was in flight.
// Only then does CONNACK leave.
func (c *Conn) store(connack *codec.Connack, resumes, stores bool) {
	s := c.session
	changes := c.holdToGrant()
	if s.persistent() {
		changes = s.presence(append(changes, s.record(c, 0)))
		c.out.cursor, s.wasRead = c.hub.desk.Open(s.self.Mailbox, s.epoch, c, resumes), true
	}
	if c.hello.will != nil {
		c.will = c.newWill()
		changes = append(changes, c.will.record())
	}
	if !stores {
		c.accept(connack)
		return
	}
	// Even with no changes, this waits for those that ended the old session.
	c.hub.write(c.unlessClosed(func() {
		if !resumes {
			c.accept(connack)
			return
		}
		c.out.cursor.Load(func(contents storage.Contents) {
			if err := c.restore(contents); err != nil {
				c.out.cursor.Abandon()
				c.Fail(err)
			} else {
				c.resume(connack)
			}
		})
	}), changes...)
}

// resume has the authorizers look at the subscriptions before anything is sent. If
// they cannot, the client comes back later, and loses nothing.
func (c *Conn) resume(connack *codec.Connack) {
	c.hello.consulting = true
	c.afterReview(nil, func(unsettled string) {
		if unsettled == "" {
			c.accept(connack)
			return
		}
		c.tell(codec.ServerUnavailable, "")
		c.close(control.AuthUnavailable, "the session's subscriptions cannot be authorized: "+unsettled)
	})
}

func (c *Conn) accept(connack *codec.Connack) {
	c.send(connack)
	c.phase = connected
	c.hub.Counts.Connections++
	c.since = c.hub.clock.Millis()
	c.hub.Counts.Connects++
	c.hub.connected.Set(c)
	c.setRates()
	c.doubtSince(c.hello.rechecks)
	if c.hello.method == nil {
		c.hello = nil
	} else {
		c.hello.Connect.Will, c.hello.will = nil, nil
	}
	c.hub.host.Emit(c.event(control.Connected))
	for _, route := range c.session.routes {
		if c.session.shares(route) {
			c.takeSeat(route.To, route.Tag)
		}
	}
	c.trimSeats()
	c.resendReleases()
	c.replayOwed()
	c.release(heldForAnswer)
	c.watch()
	c.Wake()
}

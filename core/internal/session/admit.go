package session

import (
	"fmt"
	"sync/atomic"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// maxUnwritten is how far the Table may fall behind before connections that
// need it are refused. It bounds the memory of clients that keep retrying.
const maxUnwritten = 200_000

// welcome makes the checks that need no session, so that a client which fails
// them does not take its client ID from another node.
func (c *Conn) welcome() bool {
	if c.blocked() {
		return false
	}
	if w := c.hello.Connect.Will; w != nil {
		// Now, since by the time that it is due the credentials may have expired.
		if refused := c.checkPublish([]byte(w.Topic), w.Payload, w.Properties); refused != nil {
			c.refuseWill(refused)
			return false
		}
	}
	switch {
	case !c.grant.Expires.IsZero() && !c.grant.Expires.After(c.hub.clock.Now()):
		c.fail(codec.NotAuthorized, control.CredentialsExpired, "the credentials have expired")
	case len(c.hub.moves) > maxUnwritten:
		c.fail(codec.ServerUnavailable, control.StorageFailed, "storage is not keeping up")
	default:
		return true
	}
	return false
}

// admit gives an authenticated connection its session. Everything that can
// refuse it comes first, so that a refused client disturbs nobody.
func (c *Conn) admit() {
	h, p := c.hub, c.hello.Connect
	expiry, old := c.sessionExpiry(), h.sessions[c.clientID]
	if old != nil && old.persistent() && !c.mayHave(old.identity) {
		return
	}
	if old == nil && h.limits.Sessions > 0 {
		defer h.node.Sessions.Add(-1) // until then, other loops see its place as taken
		if !c.withinSessions(h.node.Sessions.Add(1)) {
			return
		}
	}
	resumes := old != nil && !p.CleanStart && old.expiry > 0
	stores := expiry > 0 || p.Will != nil || old != nil && old.persistent()
	mailbox := storage.Mailbox{ID: h.host.NewID()}
	if resumes {
		mailbox = old.self.Mailbox
	} else if c.grant.Application && expiry > 0 {
		mailbox.Kind = storage.Stream
	}
	connack := &codec.Connack{SessionPresent: resumes && c.version != codec.V31}
	connack.Properties = c.hello.authProperties(c.negotiate(expiry, mailbox.ID), c.hello.authData)
	if !c.admissible(connack, stores) || !c.reserve(old, !resumes && mailbox.Kind == storage.Stream) {
		return
	}

	if old != nil && old.conn != nil { // MQTT-3.1.4-3
		old.conn.fail(codec.SessionTakenOver, control.TakenOver, "")
	}
	s := old
	if !resumes {
		if old != nil {
			old.end(control.CleanStart)
		}
		s = h.newSession(c.clientID, mailbox, expiry > 0)
	}
	s.attach(c, expiry)
	c.in.sender = message.NewSender(c.clientID, c.username, "", s.epoch)
	h.intake.welcome(c)
	c.store(connack, resumes, stores)
}

func (c *Conn) admissible(connack *codec.Connack, stores bool) bool {
	switch {
	case c.version == codec.V5 && len(connack.Append(nil, c.version)) > int(c.out.maxPacket):
		c.fail(codec.PacketTooLarge, control.PacketTooLarge, "CONNACK would pass the client's Maximum Packet Size")
	case c.hub.draining:
		c.fail(codec.ServerUnavailable, control.ShuttingDown, "")
	case stores && c.hub.unwritten > maxUnwritten:
		c.fail(codec.ServerUnavailable, control.StorageFailed, "storage is not keeping up")
	default:
		return true
	}
	return false
}

// reserve counts the connection, and its session if that is a new APPLICATION.
// At a limit there is room only in the place of what it replaces.
func (c *Conn) reserve(old *Session, newApplication bool) bool {
	node, limits := c.hub.node, c.hub.limits
	take := func(count *atomic.Int64, limit int, replaces bool) bool {
		if count.Add(1) > int64(limit) && !replaces {
			count.Add(-1)
			return false
		}
		return true
	}
	if !take(&node.connections, limits.Connections, old != nil && old.conn != nil) {
		c.fail(codec.QuotaExceeded, control.TooManyConnections, fmt.Sprintf("the limit of %d connections is reached", limits.Connections))
		return false
	}
	room := limits.Applications
	if c.hub.cluster != nil && c.hub.cluster.Applications() >= room {
		room = 0
	}
	if newApplication && !take(&node.applications, room, old != nil && old.self.Mailbox.Kind == storage.Stream) {
		node.connections.Add(-1)
		c.fail(codec.QuotaExceeded, control.TooManyApplications, fmt.Sprintf("the limit of %d APPLICATION sessions is reached", limits.Applications))
		return false
	}
	return true
}

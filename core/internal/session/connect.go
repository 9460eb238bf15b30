package session

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"
	"unique"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
)

// maxUnwritten is how far the Table may fall behind before connections that
// need it are refused. It bounds the memory of clients that keep retrying.
const maxUnwritten = 200_000

// Arrival is a connection that Greet has let through.
type Arrival struct {
	Connect *codec.Connect
	// Size is that of the CONNECT.
	Size int
	// Assigned says that the broker chose Connect.ClientID.
	Assigned bool
	Peer     transport.Peer
	// Patience is what is left of the time allowed for connecting.
	Patience time.Duration
}

type hello struct {
	*Arrival
	// method is the Authentication Method, and nil if there is none. authData is for CONNACK.
	method, authData []byte
	challenge        *access.Pending
	// will is the one to keep, once it has been screened.
	will *message.Message
	// rechecks is the Hub's count when it arrived.
	rechecks uint64
	opened   time.Duration
	// recounted says that it has waited for the other nodes to count their sessions.
	recounted bool
	// consulting says that CONNACK waits for an authorizer or an interceptor.
	consulting bool
	// refused says that its last credentials were not accepted.
	refused bool
}

// Open starts a connection. It takes a over.
func (h *Hub) Open(socket Socket, a *Arrival) *Conn {
	p := a.Connect
	c := &Conn{
		hub: h, socket: socket, index: int32(len(h.conns)), phase: authenticating,
		version: p.Version, bridge: p.Bridge, problemInfo: number(p.Properties, codec.PropRequestProblemInfo, 1) == 1,
		clientID: p.ClientID, username: p.Username, remote: a.Peer.Remote,
		entrance: unique.Make(entrance{a.Peer.Listener, a.Peer.ServerName}),
		hello:    &hello{Arrival: a, rechecks: h.reviews.rechecks, opened: h.clock.Elapsed()},
	}
	c.out.maxPacket = int32(min(codec.MaxPacketSize, number(p.Properties, codec.PropMaximumPacketSize, codec.MaxPacketSize)))
	c.out.quota = int32(min(uint32(h.limits.Inflight), number(p.Properties, codec.PropReceiveMaximum, math.MaxUint16)))
	c.out.maxAliases = uint16(min(uint32(h.limits.TopicAliases), number(p.Properties, codec.PropTopicAliasMaximum, 0)))
	if method, ok := p.Properties.Data(codec.PropAuthMethod); ok {
		c.hello.method = append([]byte{}, method...)
	}
	h.conns = append(h.conns, c)
	h.Counts.PacketsIn++
	h.Counts.BytesIn += int64(a.Size)
	if c.traced() {
		c.tracePacket(control.PacketIn, p)
	}
	if h.draining {
		c.fail(codec.ServerUnavailable, control.ShuttingDown, "")
		return c
	}
	c.alarm.Ring = c.ring
	h.clock.Set(&c.alarm, a.Patience)
	data, _ := p.Properties.Data(codec.PropAuthData)
	c.authenticate(data)
	return c
}

func number(p codec.Properties, id codec.PropertyID, fallback uint32) uint32 {
	if n, ok := p.Number(id); ok {
		return n
	}
	return fallback
}

func (c *Conn) sessionExpiry() uint32 {
	if c.version < codec.V5 && !c.hello.Connect.CleanStart {
		return neverExpires
	}
	return number(c.hello.Connect.Properties, codec.PropSessionExpiry, 0)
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

// afterWriting calls then once changes, if any, are durable, unless the
// connection has closed by then.
func (c *Conn) afterWriting(changes []storage.Change, then func()) {
	if len(changes) == 0 {
		then()
	} else {
		c.hub.write(c.unlessClosed(then), changes...)
	}
}

func (c *Conn) unlessClosed(then func()) func() {
	return func() {
		if c.phase != closed {
			then()
		}
	}
}

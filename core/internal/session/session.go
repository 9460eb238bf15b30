package session

import (
	"time"

	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const neverExpires = 1<<32 - 1

// Session is what a client keeps between connections. While it is offline, its
// backlog and in-flight state are in the Store only.
type Session struct {
	hub  *Hub
	self dispatch.Destination
	conn *Conn
	// routes are its subscriptions, sorted by filter. A shared one leads to its
	// group, and is not itself in the trie.
	routes []*dispatch.Route
	// identity is that of its last connection.
	identity string
	// epoch counts its connections.
	epoch uint64
	// expiry is the interval that the client asked for, in seconds.
	expiry uint32
	ended  bool
	// wasRead says that a connection on this node has opened its mailbox.
	wasRead bool
	// curtailed says that its backlog may have what no subscription permits any more.
	curtailed bool

	// restored says that unreleased lacks the IDs from before a restart. The
	// dispatcher has them all, and is the one that drops repeats.
	restored bool
	// unreleased are the inbound QoS 2 packet IDs that await PUBREL, each with
	// the epoch that last sent it.
	unreleased map[uint16]uint64

	// receipts are those of them whose retained copy is stored.
	receipts map[uint16]struct{}

	// announced is its stored Presence, in a cluster.
	announced dispatch.Presence

	alarm alarm.Alarm
	// will waits out its delay.
	will *will
	// rewind is the last that an operator has ordered.
	rewind *rewind
}

func (h *Hub) newSession(clientID string, mailbox storage.Mailbox, persistent bool) *Session {
	s := &Session{hub: h}
	s.self = dispatch.Destination{Name: clientID, Mailbox: mailbox, Stored: persistent, Shard: h.shard, Reader: s}
	if persistent || h.cluster != nil {
		h.node.Routes.Claim(&s.self)
	}
	h.sessions[clientID] = s
	h.Counts.Sessions++
	h.countSession(s, 1)
	return s
}

// persistent does not change in a session's life: one that was made with no
// expiry interval cannot be resumed or given one.
func (s *Session) persistent() bool { return s.self.Stored }

func (s *Session) attach(c *Conn, expiry uint32) {
	s.hub.clock.Cancel(&s.alarm)
	if s.will != nil { // MQTT-3.1.3-9
		s.will.discard()
		s.will = nil
	}
	s.conn, s.expiry, s.identity = c, expiry, c.grant.Identity
	s.epoch++
	c.session, c.phase = s, opening
}

func (s *Session) detach(c *Conn, cause control.Cause) {
	s.conn = nil
	if c.will != nil {
		s.leaveWill(c.will, 0)
		c.will = nil
	}
	if s.expiry == 0 {
		if cause != control.Deleted {
			cause = control.Expired
		}
		s.end(cause)
		return
	}
	now := s.hub.clock.Millis()
	s.hub.write(nil, s.withdrawProposals(s.presence([]storage.Change{s.record(c, now)}))...)
	s.expireFrom(now)
}

// lifetime returns how long a session that asked for expiry outlives a connection.
func lifetime(expiry uint32, l *limits.Limits) (life time.Duration, limited bool) {
	life = time.Duration(expiry) * time.Second
	if l.SessionExpiry > 0 {
		return min(life, l.SessionExpiry), true
	}
	return life, expiry != neverExpires
}

func (s *Session) expireFrom(offlineSince int64) {
	if life, limited := lifetime(s.expiry, s.hub.limits); limited {
		s.alarm.Ring = func() { s.end(control.Expired) }
		s.hub.clock.Set(&s.alarm, life-s.hub.since(offlineSince))
	}
}

// since returns the time that has passed since a stamp.
func (h *Hub) since(millis int64) time.Duration {
	return time.Duration(max(0, h.clock.Millis()-millis)) * time.Millisecond
}

func (s *Session) forget() {
	h := s.hub
	delete(h.sessions, s.self.Name)
	h.Counts.Sessions--
	h.countSession(s, -1)
	h.clock.Cancel(&s.alarm)
	if s.self.Mailbox.Kind == storage.Stream {
		h.node.applications.Add(-1)
	}
}

// end removes a session that has no connection.
func (s *Session) end(cause control.Cause) {
	if s.ended {
		return
	}
	h := s.hub
	s.ended = true
	s.forget()

	changes := s.withdrawProposals(nil)
	if s.persistent() {
		changes = append(changes, storage.Change{Space: storage.Sessions, Key: s.self.Name})
	}
	if s.self.Mailbox.Kind == storage.Stream { // one may be on its way to the Table
		changes = append(changes, storage.Change{Space: storage.Sessions, Key: rewindKey(s.self.Name, s.self.Mailbox.ID)})
	}
	for id := range s.receipts {
		changes = append(changes, storage.Change{Space: storage.Sessions, Key: s.receiptKey(id)})
	}
	for len(s.routes) > 0 {
		changes = s.removeRoute(len(s.routes)-1, changes)
	}
	if s.will != nil { // MQTT-3.1.2-8
		s.will.publish()
	}
	changes = s.presence(changes)
	if !s.persistent() {
		if h.cluster != nil {
			h.node.Routes.Disclaim(&s.self)
			h.write(nil, changes...)
		}
		return
	}
	// Only once the session cannot come back may it lose its backlog and guards.
	h.write(func() {
		h.node.Routes.Disclaim(&s.self)
		h.desk.Delete(s.self.Mailbox, s.self.Name)
		if s.restored || len(s.unreleased) > 0 {
			h.batchFor(s.self.Name).add(message.Forget, message.Guard{Owner: s.self.Mailbox.ID}, nil)
		}
	}, changes...)
	h.host.Emit(control.Event{Kind: control.SessionEnded, Time: h.clock.Now(), ClientID: s.self.Name, Cause: cause})
}

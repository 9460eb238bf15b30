package session

import (
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// Cluster carries out the effects that only a node of a cluster has. There, a Hub
// has a session only while the node holds the claim on its client ID: from a
// CONNECT, or a Visit, until all that the connection did is stored.
type Cluster interface {
	// Acquire claims a client ID, and then reads what ReadStored finds for it. A
	// polite claim fails if anyone else has one. Any other has the holder evicted,
	// and fails only for a newer claim or another identity's.
	Acquire(clientID string, bid Bid, done func(stored []storage.Change, ok bool, err error))
	// Relent makes a claim polite, if it has not been answered yet.
	Relent(clientID string)
	Release(clientID string)
	// ReadSession returns a session's record as every node has it, or nil. It takes no claim.
	ReadSession(clientID string, done func(value []byte))
	// FindGroups returns the routes of shared groups as every node has them.
	FindGroups(names []string, done func(map[string]*dispatch.Route))
	// Recount brings Node.OtherSessions up to date.
	Recount(done func())
	// Applications counts the cluster's APPLICATION sessions.
	Applications() int
}

// move is a client ID whose claim is being acquired or released.
type move struct {
	// conn waits to be admitted, by admit.
	conn  *Conn
	admit func()
	// errand, if set, is what a Visit is for, and visited waits for its end.
	errand  func()
	visited func(ok bool)
	// lastly, if set, is done between a release's last write and its letting go.
	lastly func(letGo func())
	polite bool
}

// own calls admit once this node owns c's client ID.
func (h *Hub) own(c *Conn, admit func()) {
	c.phase = claiming
	s := h.sessions[c.clientID]
	if s != nil && s.conn != nil && s.conn.letFinish(c.unlessClosed(func() { h.own(c, admit) })) {
		return
	}
	if h.cluster == nil {
		admit()
		return
	}
	// The older connection's claim is not inherited: an eviction may be on its way
	// to it, from a connection that came between the two.
	if s != nil {
		if s.persistent() && !c.mayHave(s.identity) { // it was not stored yet for mayClaim
			return
		}
		h.evict(s)
	}
	m := h.moves[c.clientID]
	if m == nil {
		m = &move{conn: c}
		h.acquire(c.clientID, m, false)
	} else if m.conn != nil {
		m.conn.fail(codec.SessionTakenOver, control.TakenOver, "")
	}
	m.conn, m.admit = c, admit
}

// relent keeps the claim of a connection that ended while it waited from evicting
// the client, which may be on another node by now.
func (h *Hub) relent(c *Conn) {
	if m := h.moves[c.clientID]; m != nil && m.conn == c {
		m.polite, m.conn, m.admit = true, nil, nil
		h.cluster.Relent(c.clientID)
	}
}

// Visit loads an offline session, so that what is due happens: its expiry, its
// will, or the end of a connection to a node that died. done says if it did.
func (h *Hub) Visit(clientID string, done func(ok bool)) { h.visit(clientID, &move{visited: done}) }

func (h *Hub) visit(clientID string, m *move) {
	if h.draining || h.sessions[clientID] != nil || h.moves[clientID] != nil {
		m.endVisit(false)
		return
	}
	h.acquire(clientID, m, true)
}

func (m *move) waiting() bool { return m.conn != nil && m.conn.phase != closed }

func (m *move) endVisit(ok bool) {
	if m.visited != nil {
		m.visited(ok)
		m.visited, m.errand = nil, nil
	}
}

func (h *Hub) acquire(clientID string, m *move, polite bool) {
	h.moves[clientID], m.polite = m, polite
	bid := Bid{Polite: true}
	if !polite {
		bid = m.conn.bid()
	}
	h.cluster.Acquire(clientID, bid, func(stored []storage.Change, ok bool, err error) {
		delete(h.moves, clientID)
		if !ok {
			m.endVisit(false)
			if m.waiting() && m.polite {
				h.acquire(clientID, m, false)
			} else if m.waiting() {
				m.conn.fail(codec.SessionTakenOver, control.TakenOver, "")
			}
			return
		}
		if err == nil {
			err = h.load(stored)
		}
		h.clock.RingDue()
		if m.errand != nil && err == nil {
			m.errand()
		}
		switch {
		case !m.waiting():
		case err != nil && !m.conn.hello.Connect.CleanStart:
			m.conn.Fail(err)
		default:
			if err != nil { // a clean start is the way out of an unreadable session
				h.write(nil, removals(stored)...)
			}
			m.admit()
		}
		// Unless a connection has it now, or has already come and gone.
		if s := h.sessions[clientID]; (s == nil || s.conn == nil) && h.moves[clientID] == nil {
			h.release(clientID, m.visited)
		} else {
			m.endVisit(true)
		}
	})
}

func removals(stored []storage.Change) (changes []storage.Change) {
	for _, record := range stored {
		changes = append(changes, storage.Change{Space: record.Space, Key: record.Key})
	}
	return changes
}

func (h *Hub) load(stored []storage.Change) error {
	recovery := NewRecovery([]*Hub{h})
	defer recovery.Finish()
	for _, record := range stored {
		if err := recovery.Take(record.Space, []byte(record.Key), record.Value); err != nil {
			return err
		}
	}
	return nil
}

// Evict gives a client ID up, because another node has claimed it.
func (h *Hub) Evict(clientID string) {
	if s := h.sessions[clientID]; s != nil && !s.conn.letFinish(func() {}) {
		h.evict(s)
	}
}

func (h *Hub) evict(s *Session) {
	clientID := s.conn.clientID
	s.conn.fail(codec.SessionTakenOver, control.TakenOver, "")
	h.release(clientID, nil)
}

// release forgets a client, and lets go of its claim once the log, the Table and
// the Store, in that order, have confirmed all that it did here. So nothing that
// this node still does can touch the session on the next.
func (h *Hub) release(clientID string, visited func(bool)) {
	s := h.sessions[clientID]
	if s != nil {
		s.unload()
	}
	m := &move{visited: visited}
	h.moves[clientID] = m
	letGo := func() {
		h.cluster.Release(clientID)
		delete(h.moves, clientID)
		m.endVisit(true)
		if m.waiting() {
			h.acquire(clientID, m, false)
		}
	}
	written := func() {
		if m.lastly != nil {
			m.lastly(letGo)
		} else {
			letGo()
		}
	}
	if s != nil && s.wasRead { // no other client need wait for the Store
		written = func() { h.desk.After(letGo) }
	}
	b := h.batchFor(clientID)
	b.then = append(b.then, func() { h.write(written) })
}

// unload takes an offline session out of memory, and leaves it stored.
func (s *Session) unload() {
	h := s.hub
	s.forget()
	h.node.Routes.Disclaim(&s.self)
	if s.will != nil {
		h.clock.Cancel(&s.will.alarm)
	}
	for _, route := range s.routes {
		s.dropRoute(route)
	}
}

// presence adds to changes what tells the dispatchers where the session is. They
// are told only of sessions that have subscriptions.
func (s *Session) presence(changes []storage.Change) []storage.Change {
	h := s.hub
	if h.cluster == nil || !s.persistent() {
		return changes
	}
	key, here := dispatch.RouteKey(s.self.Mailbox.ID, ""), dispatch.Presence{Epoch: s.epoch}
	if s.conn != nil {
		here.Node = h.node.Self
	}
	switch {
	case len(s.routes) > 0 && s.announced != here:
		s.announced = here
		return append(changes, here.Change(key))
	case len(s.routes) == 0 && s.conn == nil && s.announced != dispatch.Presence{}:
		s.announced = dispatch.Presence{}
		return append(changes, storage.Change{Space: storage.Routes, Key: key})
	}
	return changes
}

package session

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

// RecoveryOrder is the order in which a Recovery takes the Table's spaces.
var RecoveryOrder = []storage.Space{storage.Sessions, storage.Routes, storage.Wills}

// Recovery puts stored sessions into Hubs: all of them when a lone node starts,
// or one at a time in a cluster. A client that is recorded as connected has lost
// its node, and counts as having lost the connection now.
type Recovery struct {
	hubs []*Hub
	// sessions are sorted by ID up to sorted, and last is where one was last found.
	// With a million of them, a map takes several times as long.
	sessions     []recovered
	sorted, last int
	shared       []membership
}

type recovered struct {
	id storage.MailboxID
	*Session
}

func (r recovered) compare(id storage.MailboxID) int { return bytes.Compare(r.id[:], id[:]) }

type membership struct {
	session *Session
	record  dispatch.RouteRecord
}

// NewRecovery takes Hubs in the order of their shards.
func NewRecovery(hubs []*Hub) *Recovery {
	return &Recovery{hubs: hubs}
}

func (r *Recovery) hub(clientID string) *Hub { return r.hubs[dispatch.Place(clientID, len(r.hubs))] }

// session returns the one with a mailbox, or nil.
func (r *Recovery) session(id storage.MailboxID) *Session {
	if r.sorted < len(r.sessions) {
		slices.SortFunc(r.sessions, func(a, b recovered) int { return a.compare(b.id) })
		r.sorted = len(r.sessions)
	}
	// Routes come in the order of these IDs.
	for _, guess := range [...]int{r.last, r.last + 1} {
		if guess < len(r.sessions) && r.sessions[guess].id == id {
			r.last = guess
			return r.sessions[guess].Session
		}
	}
	i, found := slices.BinarySearchFunc(r.sessions, id, recovered.compare)
	if r.last = i; !found {
		return nil
	}
	return r.sessions[i].Session
}

// Take takes one record, and keeps no part of it.
func (r *Recovery) Take(space storage.Space, key, value []byte) error {
	switch space {
	case storage.Sessions:
		return r.takeSession(key, value)
	case storage.Routes:
		return r.takeRoute(string(key), value)
	default:
		return r.takeWill(key, value)
	}
}

func (r *Recovery) takeSession(key, value []byte) error {
	name, _, isPart := bytes.Cut(key, []byte{0})
	clientID := string(name)
	h := r.hub(clientID)
	if s := h.sessions[clientID]; isPart && s != nil && string(key) == rewindKey(clientID, s.self.Mailbox.ID) {
		return s.recoverRewind(value)
	}
	if isPart {
		h.recoverReceipt(clientID, key)
		return nil
	}
	record, err := parseSession(value)
	if err != nil {
		return fmt.Errorf("the session of %q: %w", clientID, err)
	}
	s := h.newSession(clientID, record.mailbox, true)
	s.epoch, s.expiry, s.restored = record.epoch, record.expiry, true
	s.identity, s.curtailed = record.client.Grant.Identity, true
	if record.mailbox.Kind == storage.Stream {
		h.node.applications.Add(1)
	}
	if record.offlineSince == 0 {
		record.offlineSince = h.clock.Millis()
		h.write(nil, record.change(clientID))
	}
	s.expireFrom(record.offlineSince)
	r.sessions = append(r.sessions, recovered{record.mailbox.ID, s})
	return nil
}

func (r *Recovery) takeRoute(key string, value []byte) (err error) {
	id, filter, _ := dispatch.SplitRouteKey(key)
	s := r.session(id)
	if s == nil { // a crash came between removing the session and removing this
		r.hubs[0].write(nil, storage.Change{Space: storage.Routes, Key: key})
		return nil
	}
	if filter == "" {
		// A crash may have kept this and lost the session's record of the same epoch.
		s.announced, err = dispatch.ParsePresence(value)
		s.epoch = max(s.epoch, s.announced.Epoch)
		return err
	}
	record, err := dispatch.ParseRoute(filter, value)
	switch {
	case err != nil:
		return fmt.Errorf("the subscription of %q to %q: %w", s.self.Name, filter, err)
	case record.Tentative:
		s.hub.write(nil, s.routeRemoval(filter))
	case record.Target == s.self.Mailbox:
		s.addRoute(record.Route, record.Target)
	default:
		r.shared = append(r.shared, membership{s, record})
	}
	return nil
}

func (r *Recovery) takeWill(key, value []byte) error {
	w, err := parseWill(key, value)
	if err != nil {
		return fmt.Errorf("the will %q: %w", key, err)
	}
	w.hub = r.hub(w.clientID)
	if s := r.session(w.session); s != nil {
		s.leaveWill(w, w.lostAt)
	} else {
		w.publish()
	}
	return nil
}

// Finish founds the shared groups. A crash can leave a member of an ended group
// beside those of its successor, and then the newer group stands.
func (r *Recovery) Finish() {
	slices.SortStableFunc(r.shared, func(a, b membership) int {
		return bytes.Compare(b.record.Target.ID[:], a.record.Target.ID[:])
	})
	for _, m := range r.shared {
		s, route := m.session, m.record.Route
		if s.addRoute(route, m.record.Target); route.To.Mailbox != m.record.Target {
			s.hub.write(nil, s.storeRoute(route, nil)...)
		}
	}
	for _, s := range r.sessions {
		if changes := s.presence(nil); changes != nil {
			s.hub.write(nil, changes...)
		}
	}
}

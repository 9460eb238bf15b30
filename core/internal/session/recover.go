package session

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// Recovery rebuilds the Hubs from the Table before their loops run. It is given
// every session, then every route, then every will. Whoever was connected when
// the broker stopped counts as having lost the connection now.
type Recovery struct {
	hubs     []*Hub
	sessions map[storage.MailboxID]*Session
	shared   []membership
}

type membership struct {
	session *Session
	route   *dispatch.Route
	group   storage.Mailbox
}

// NewRecovery takes a node's Hubs in the order of their shards.
func NewRecovery(hubs []*Hub) *Recovery {
	return &Recovery{hubs: hubs, sessions: map[storage.MailboxID]*Session{}}
}

func (r *Recovery) hub(clientID string) *Hub { return r.hubs[dispatch.Place(clientID, len(r.hubs))] }

// Session takes a record of the Sessions space.
func (r *Recovery) Session(key, value []byte) error {
	if name, _, isReceipt := bytes.Cut(key, []byte{0}); isReceipt {
		r.hub(string(name)).recoverReceipt(string(name), key)
		return nil
	}
	clientID := string(key)
	record, err := parseSession(value)
	if err != nil {
		return fmt.Errorf("the session of %q: %w", clientID, err)
	}
	h := r.hub(clientID)
	s := h.newSession(clientID, record.mailbox, true)
	s.epoch, s.expiry, s.restored = record.epoch, record.expiry, true
	if record.mailbox.Kind == storage.Stream {
		h.node.applications.Add(1)
	}
	if record.offlineSince == 0 {
		record.offlineSince = h.clock.Millis()
		h.write(nil, record.change(clientID))
	}
	s.expireFrom(record.offlineSince)
	r.sessions[record.mailbox.ID] = s
	return nil
}

// Route takes a record of the Routes space.
func (r *Recovery) Route(key, value []byte) error {
	owner := pack.Read(key)
	s := r.sessions[owner.ID()]
	if s == nil { // a crash came between removing the session and removing this
		r.hubs[0].write(nil, storage.Change{Space: storage.Routes, Key: string(key)})
		return nil
	}
	filter := string(key[len(s.self.Mailbox.ID):])
	route, mailbox, err := parseRoute(filter, value)
	if err != nil {
		return fmt.Errorf("the subscription of %q to %q: %w", s.self.Name, filter, err)
	}
	if route.To = &s.self; mailbox == s.self.Mailbox {
		s.addRoute(route, nil)
	} else {
		r.shared = append(r.shared, membership{s, route, mailbox})
	}
	return nil
}

// Finish founds the shared groups. A crash can leave a member of an ended group
// beside those of its successor, and then the newer group stands.
func (r *Recovery) Finish() {
	slices.SortFunc(r.shared, func(a, b membership) int { return bytes.Compare(b.group.ID[:], a.group.ID[:]) })
	for _, m := range r.shared {
		m.session.addRoute(m.route, func() storage.Mailbox { return m.group })
		if m.route.To.Mailbox != m.group {
			m.session.hub.write(nil, m.session.routeRecord(m.route))
		}
	}
}

// Will takes a record of the Wills space.
func (r *Recovery) Will(key, value []byte) error {
	w, err := parseWill(key, value)
	if err != nil {
		return fmt.Errorf("the will %x: %w", key, err)
	}
	w.hub = r.hub(w.clientID)
	if s := r.sessions[w.session]; s != nil {
		s.leaveWill(w, w.lostAt)
	} else {
		w.publish()
	}
	return nil
}

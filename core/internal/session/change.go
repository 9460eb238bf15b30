package session

import (
	"errors"
	"fmt"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/internal/control"
)

var (
	// ErrNotConnected says that a client is not connected to this node.
	ErrNotConnected = errors.New("the client is not connected")
	// ErrBusy asks for another try in a moment.
	ErrBusy = errors.New("the client is in the middle of connecting, subscribing or leaving")
)

// Change does to a connected session what an operator asks. done is called once
// that is durable.
func (h *Hub) Change(change control.SessionChange, done func(error)) {
	s := h.sessions[change.ClientID]
	switch {
	case s == nil || s.conn == nil:
		done(ErrNotConnected)
	case s.conn.phase != connected || h.draining:
		done(ErrBusy)
	case change.Action == control.RemoveSubscription && s.conn.holds&(heldForAnswer|heldForOperator) != 0:
		done(ErrBusy) // a SUBSCRIBE counts on the groups that it found the session in
	case change.Action == control.AddSubscription:
		s.conn.addSubscription(change, done)
	default:
		s.change(change, s.conn.describe(), done)
	}
}

// ChangeOffline is Change for a session that has been read from the Table.
func (h *Hub) ChangeOffline(a *Archive, change control.SessionChange, done func(error)) {
	if change.Action == control.AddSubscription {
		h.addOffline(a, change, done)
		return
	}
	h.withOffline(a, done, func(s *Session) { s.change(change, &a.record.client, done) })
}

// withOffline lends use the session, for this turn only. It calls fail instead if
// someone else has it, or it is no longer the one that was read.
func (h *Hub) withOffline(a *Archive, fail func(error), use func(*Session)) {
	clientID, used := a.record.client.ID, false
	errand := func() {
		s, m := h.sessions[clientID], h.moves[clientID]
		if used = s != nil && s.conn == nil && m == nil && s.self.Mailbox == a.record.mailbox && !h.draining; used {
			use(s)
		}
	}
	unlessUsed := func(bool) {
		if !used {
			fail(ErrBusy)
		}
	}
	if h.cluster == nil {
		errand()
		unlessUsed(true)
		return
	}
	m := &move{visited: unlessUsed}
	m.errand = func() {
		if !m.waiting() {
			errand()
		}
	}
	h.visit(clientID, m)
}

func (s *Session) change(change control.SessionChange, who *access.Client, done func(error)) {
	h, written := s.hub, func() { done(nil) }
	switch change.Action {
	case control.DisconnectSession:
		s.conn.fail(codec.AdministrativeAction, control.AdministrativeAction, "an operator has disconnected the client")
		h.write(written)
	case control.DeleteSession:
		if s.expiry = 0; s.conn != nil {
			s.conn.fail(codec.AdministrativeAction, control.Deleted, "an operator has deleted the session")
		}
		s.end(control.Deleted)
		h.write(written)
	case control.RewindSession:
		s.orderRewind(change.To, done)
	case control.RemoveSubscription:
		at, exists := s.findRoute(change.Filter)
		if !exists {
			done(fmt.Errorf("the subscription to %q: %w", change.Filter, control.ErrNotFound))
			return
		}
		h.write(func() {
			h.emitChange(control.Unsubscribed, who, change.Filter)
			written()
		}, s.presence(s.removeRoute(at, nil))...)
	default:
		done(control.Refusal(fmt.Sprintf("this node cannot %q a session", change.Action)))
	}
}

func (h *Hub) emitChange(kind control.EventKind, who *access.Client, filter string) {
	event := h.event(kind, who)
	event.Topic, event.Cause = filter, control.AdministrativeAction
	h.host.Emit(event)
}

package session

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// Archive is a stored session, read for an operator without being loaded.
type Archive struct {
	record sessionRecord
	facts  facts
}

// OpenArchive takes what ReadStored has found. It returns nil if that is no session.
func OpenArchive(clientID string, stored []storage.Change) (*Archive, error) {
	if len(stored) == 0 || stored[0].Space != storage.Sessions {
		return nil, nil
	}
	record, err := parseSession(stored[0].Value)
	if err != nil {
		return nil, fmt.Errorf("the session cannot be read; a clean start by its client replaces it: %w", err)
	}
	record.client.ID = clientID
	a := &Archive{record: record}
	a.facts = facts{summary: record.summary(), who: &a.record.client, expiry: record.expiry}
	// Whoever loads the session reports a damaged part.
	for _, part := range stored[1:] {
		switch {
		case part.Space == storage.Routes:
			if route := storedRoute(part.Key, part.Value); route != nil {
				a.facts.routes = append(a.facts.routes, route)
			}
		case part.Space == storage.Wills:
			if w, err := parseWill([]byte(part.Key), part.Value); err == nil && w.session == record.mailbox.ID {
				a.facts.will = w
			}
		case part.Key == rewindKey(clientID, record.mailbox.ID):
			a.facts.rewind, _ = parseRewind(part.Value)
		}
	}
	return a, nil
}

// Mailbox returns the session's.
func (a *Archive) Mailbox() storage.Mailbox { return a.record.mailbox }

// Detail lacks what is in the mailbox.
func (a *Archive) Detail(l *limits.Limits) *control.SessionDetail { return a.facts.detail(l) }

// storedRoute returns nil for a record of the Routes space that is no subscription.
func storedRoute(key string, value []byte) *dispatch.Route {
	if _, filter, _ := dispatch.SplitRouteKey(key); filter != "" {
		if record, err := dispatch.ParseRoute(filter, value); err == nil && !record.Tentative {
			return record.Route
		}
	}
	return nil
}

func (r *sessionRecord) summary() control.Session {
	s := sessionOf(&r.client, r.mailbox, true)
	if s.Connected = r.offlineSince == 0; !s.Connected {
		s.Since = time.UnixMilli(r.offlineSince)
	}
	return s
}

// eachStored visits the sessions in the Sessions space from a client ID on. One that
// cannot be read has only its client ID, and so has one whose ID does not contain part.
func eachStored(keys storage.Iterator, first, part string, visit func(control.Session, storage.Mailbox) bool) {
	for ok := keys.Seek(first); ok; {
		if clientID, _, isPart := bytes.Cut(keys.Key(), []byte{0}); isPart {
			ok = keys.Seek(string(clientID) + "\x01")
			continue
		}
		summary, mailbox := control.Session{ClientID: string(keys.Key()), Type: control.Device, Persistent: true}, storage.Mailbox{}
		if strings.Contains(summary.ClientID, part) {
			record, err := parseSession(keys.Value())
			if record.client.ID, mailbox = summary.ClientID, record.mailbox; err == nil {
				summary = record.summary()
			}
		}
		ok = visit(summary, mailbox) && keys.Next()
	}
}

// Scanner lends an iterator over a space of the Table.
type Scanner func(space storage.Space, use func(storage.Iterator)) error

// ListStored is Hub.List for the Table.
func ListStored(scan Scanner, span control.Span, filter control.SessionFilter) (control.Stretch[control.Session], error) {
	w := newSessionWalk(span, filter)
	err := scan(storage.Sessions, func(keys storage.Iterator) {
		eachStored(keys, w.first(), filter.Contains, func(s control.Session, _ storage.Mailbox) bool { return !w.beyond(s.ClientID) && w.visit(s) })
	})
	return w.Stretch, err
}

// ListStoredSubscriptions is Hub.ListSubscriptions for the Table.
func ListStoredSubscriptions(scan Scanner, span control.Span, filter control.SubscriptionFilter) (control.Stretch[control.Subscription], error) {
	w := newSubscriptionWalk(span, filter)
	var owners []dispatch.RouteRecord
	err := scan(storage.Sessions, func(keys storage.Iterator) {
		// Each but the first is a look, so the walk stops before these run out.
		eachStored(keys, w.first(), "", func(s control.Session, mailbox storage.Mailbox) bool {
			owners = append(owners, dispatch.RouteRecord{ClientID: s.ClientID, Target: mailbox})
			return !w.beyond(s.ClientID) && len(owners) <= looksAtOnce
		})
	})
	if err == nil {
		err = w.visitOwners(scan, owners)
	}
	return w.Stretch, err
}

// visitOwners visits the subscriptions of sessions, which are in order.
func (w *subscriptionWalk) visitOwners(scan Scanner, owners []dispatch.RouteRecord) error {
	return scan(storage.Routes, func(keys storage.Iterator) {
		for _, owner := range owners {
			if w.beyond(owner.ClientID) || !w.enter(owner.ClientID) || !w.visitStored(keys, owner.ClientID, owner.Target.ID) {
				return
			}
		}
	})
}

func (w *subscriptionWalk) visitStored(keys storage.Iterator, clientID string, id storage.MailboxID) bool {
	for ok := keys.Seek(dispatch.RouteKey(id, w.after(clientID)+"\x00")); ok && bytes.HasPrefix(keys.Key(), id[:]); ok = keys.Next() {
		if route := storedRoute(string(keys.Key()), keys.Value()); route != nil && !w.visit(clientID, route) {
			return false
		}
	}
	return true
}

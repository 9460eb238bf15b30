package session

import (
	"slices"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

// Dossier is a stored session, read to be authorized again. That takes no Hub and,
// in a cluster, no claim, unless something has to change.
type Dossier struct {
	Client  *access.Client
	mailbox storage.Mailbox
	epoch   uint64
	offline bool
	routes  []*dispatch.Route
}

// OpenDossier reads a session's record. Its records in Routes are under prefix.
func OpenDossier(clientID string, value []byte) (d *Dossier, prefix string, err error) {
	record, err := parseSession(value)
	record.client.ID = clientID
	d = &Dossier{Client: &record.client, mailbox: record.mailbox, epoch: record.epoch, offline: record.offlineSince != 0}
	return d, dispatch.RouteKey(record.mailbox.ID, ""), err
}

// Add takes one of those records. Whoever loads the session reports a damaged one.
func (d *Dossier) Add(key, value []byte) {
	if _, filter, _ := dispatch.SplitRouteKey(string(key)); filter == "" {
		presence, _ := dispatch.ParsePresence(value)
		d.epoch = max(d.epoch, presence.Epoch)
	} else if record, err := dispatch.ParseRoute(filter, value); err == nil && !record.Tentative {
		d.routes = append(d.routes, record.Route)
	}
}

// Questions has one for each subscription.
func (d *Dossier) Questions() []access.Question { return maySubscribe(d.routes) }

// Outdated reports whether the answers to Questions change any subscription.
func (d *Dossier) Outdated(rulings []access.Ruling) bool {
	return !slices.EqualFunc(rulings, d.routes, func(r access.Ruling, route *dispatch.Route) bool { return !alters(r, route) })
}

// Amend holds an offline session to the answers to its Dossier's Questions. done
// says if that is stored. If not, a client has had the session in the meantime.
func (h *Hub) Amend(d *Dossier, rulings []access.Ruling, done func(ok bool)) {
	amended := false
	amend := func() {
		s := h.sessions[d.Client.ID]
		if amended = s != nil && s.conn == nil && s.self.Mailbox == d.mailbox && s.epoch <= d.epoch; !amended {
			return
		}
		var changes []storage.Change
		for i, route := range d.routes {
			if at, exists := s.findRoute(route.Filter); exists {
				changes = s.obey(at, rulings[i], d.Client, changes)
			}
		}
		h.write(nil, s.presence(changes)...)
	}
	switch {
	case !d.offline || h.draining:
		done(false)
	case h.cluster == nil:
		amend()
		h.write(func() { done(amended) })
	default:
		h.visit(d.Client.ID, &move{errand: amend, visited: func(ok bool) { done(ok && amended) }})
	}
}

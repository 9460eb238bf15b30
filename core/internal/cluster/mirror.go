package cluster

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

const leadPrefix = "lead/"

// Mirror is the whole cluster's subscriptions, and where their readers are.
type Mirror struct {
	// Routes is changed only by the Mirror.
	Routes *dispatch.Routes
	// LeftGroup and LeadChanged are called after the change, and must be quick.
	LeftGroup   func(group *dispatch.Destination)
	LeadChanged func(partition int)
	// Declared takes the changes to sinks' declarations.
	Declared func(storage.Change) error

	env    *Env
	shards int
	leads  []atomic.Pointer[dispatch.Sighting]

	mu       sync.Mutex
	sessions map[storage.MailboxID]*mirrored
	// proposals has the keys of the memberships that are only proposed, and confirmed
	// counts each group's other members.
	proposals map[string]struct{}
	confirmed map[string]int
	recent    recent
}

// mirrored is a session. Every node has one for each in the cluster, so it is small.
type mirrored struct {
	// to has no Name until the first route that leads to it.
	to dispatch.Destination
	// routes are sorted by filter. A shared one leads nowhere.
	routes []*dispatch.Route
	// node has the session if that is not persistent, and is 0 if it is.
	node uint64
}

func (s *mirrored) find(filter string) (int, bool) { return dispatch.FindRoute(s.routes, filter) }

// NewMirror returns an empty Mirror for a node with that many shards.
func NewMirror(env *Env, shards, partitions int) *Mirror {
	return &Mirror{
		Routes: dispatch.NewRoutes(), env: env, shards: shards, leads: make([]atomic.Pointer[dispatch.Sighting], partitions),
		sessions: map[storage.MailboxID]*mirrored{}, proposals: map[string]struct{}{}, confirmed: map[string]int{},
	}
}

// Start follows the Routes space until life ends.
func (m *Mirror) Start(life context.Context) error {
	return m.env.watch(life, storage.Routes, m.apply)
}

// Lead returns who last took a partition. Its Epoch is the term.
func (m *Mirror) Lead(partition int) dispatch.Sighting { return orNobody(m.leads[partition].Load()) }

// Announce says who leads a partition.
func (m *Mirror) Announce(ctx context.Context, partition int, lead dispatch.Presence) error {
	return m.env.write(ctx, lead.Change(leadPrefix+strconv.Itoa(partition)))
}

// Where returns who reads a destination. A group runs on the lead of the
// partition that its name falls in.
func (m *Mirror) Where(d *dispatch.Destination) dispatch.Sighting {
	if d.Shared {
		return m.Lead(dispatch.Place(d.Name, len(m.leads)))
	}
	return orNobody(d.Presence.Load())
}

func sighted(p dispatch.Presence) *dispatch.Sighting {
	return &dispatch.Sighting{Presence: p, Heard: time.Now().UnixMilli()}
}

func orNobody(p *dispatch.Sighting) dispatch.Sighting {
	if p == nil {
		return dispatch.Sighting{}
	}
	return *p
}

func (m *Mirror) apply(change storage.Change) error {
	if strings.HasPrefix(change.Key, dispatch.SinkPrefix) {
		return m.Declared(change)
	}
	id, filter, ofSession := dispatch.SplitRouteKey(change.Key)
	if !ofSession {
		return m.applyLead(change)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.sessions[id]
	if s == nil {
		s = &mirrored{}
		m.sessions[id] = s
	}
	defer m.forgetIfEmpty(id, s)
	switch {
	case filter == "":
		return s.applyPresence(change.Value)
	case len(change.Value) == 0:
		m.remove(change.Key, filter, id, s)
		return nil
	}
	record, err := dispatch.ParseRoute(strings.Clone(filter), change.Value) // so as not to keep the key
	if err == nil && !codec.ValidFilter(filter) {
		err = fmt.Errorf("%w: the filter is invalid", storage.ErrCorrupt)
	}
	if err == nil {
		m.add(change.Key, id, s, record)
	}
	return err
}

func (m *Mirror) applyLead(change storage.Change) error {
	partition, err := strconv.Atoi(strings.TrimPrefix(change.Key, leadPrefix))
	if err != nil || uint(partition) >= uint(len(m.leads)) {
		return fmt.Errorf("%w: the key names no partition", storage.ErrCorrupt)
	}
	lead, err := dispatch.ParsePresence(change.Value)
	if err == nil && lead != m.Lead(partition).Presence {
		m.leads[partition].Store(sighted(lead))
		m.LeadChanged(partition)
	}
	return err
}

func (s *mirrored) applyPresence(value []byte) error {
	if len(value) == 0 {
		s.to.Presence.Store(nil)
		return nil
	}
	presence, err := dispatch.ParsePresence(value)
	if err != nil {
		s.to.Presence.Store(nil)
		return err
	}
	s.to.Presence.Store(sighted(presence))
	return nil
}

func (m *Mirror) forgetIfEmpty(id storage.MailboxID, s *mirrored) {
	if len(s.routes) == 0 && (s.node != 0 || s.to.Presence.Load() == nil) {
		delete(m.sessions, id)
	}
}

func (m *Mirror) add(key string, id storage.MailboxID, s *mirrored, record dispatch.RouteRecord) {
	var old *dispatch.Route
	route := record.Route
	i, existed := s.find(route.Filter)
	if s.node = record.Node; existed {
		old, s.routes[i] = s.routes[i], route
	} else {
		s.routes = slices.Insert(s.routes, i, route)
	}
	if name, _ := codec.SplitShared(route.Filter); name != "" {
		_, proposed := m.proposals[key]
		if delete(m.proposals, key); record.Tentative {
			m.proposals[key] = struct{}{}
		}
		m.join(id, record, existed, existed && !proposed)
		route.Since = nil // the group's counts
		return
	}
	if s.to.Name == "" {
		s.to.Name, s.to.Mailbox, s.to.Stored = record.ClientID, record.Target, record.Node == 0
		if record.Node != 0 {
			s.to.Presence.Store(&dispatch.Sighting{Presence: dispatch.Presence{Node: record.Node}})
		}
	}
	route.To = &s.to
	m.recent.add(route)
	m.Routes.Replace(old, route)
}

// join keeps the group that was proposed first. Compaction can leave a proposal
// that lost in front of the winner's records, so a confirmed member overrules.
func (m *Mirror) join(id storage.MailboxID, record dispatch.RouteRecord, wasMember, wasConfirmed bool) {
	name := record.Route.Filter
	founding := dispatch.Founding(name, record.Target, record.Route.Since, m.shards)
	if !wasMember {
		m.Routes.Join(founding, id, record.ClientID)
	}
	switch {
	case record.Tentative && wasConfirmed:
		m.unconfirm(name)
	case !record.Tentative && !wasConfirmed:
		if m.confirmed[name]++; m.confirmed[name] == 1 && m.Routes.Group(name).To.Mailbox != record.Target {
			m.Routes.Refound(founding)
		}
	}
}

func (m *Mirror) unconfirm(name string) {
	if m.confirmed[name]--; m.confirmed[name] == 0 {
		delete(m.confirmed, name)
	}
}

func (m *Mirror) remove(key, filter string, id storage.MailboxID, s *mirrored) {
	i, existed := s.find(filter)
	if !existed {
		return
	}
	old := s.routes[i]
	if s.routes = slices.Delete(s.routes, i, i+1); old.To != nil {
		m.Routes.Replace(old, nil)
		return
	}
	if _, proposed := m.proposals[key]; proposed {
		delete(m.proposals, key)
	} else {
		m.unconfirm(filter)
	}
	group := m.Routes.Group(filter).To
	m.Routes.Leave(group, id)
	m.LeftGroup(group)
}

// Owner returns the session or group that has a mailbox and a route to it, or nil.
func (m *Mirror) Owner(id storage.MailboxID) *dispatch.Destination {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.sessions[id]; s != nil && s.to.Name != "" {
		return &s.to
	}
	return m.Routes.Owner(id)
}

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
	routes   map[string]mirroredRoute // by key
	// confirmed counts each group's members that are past proposing it.
	confirmed map[string]int
}

type mirrored struct {
	// to is nil until the first route.
	to       *dispatch.Destination
	presence *dispatch.Sighting
	// node has the session if that is not persistent, and is 0 if it is.
	node   uint64
	routes int
}

type mirroredRoute struct {
	route             *dispatch.Route
	shared, tentative bool
}

// NewMirror returns an empty Mirror for a node with that many shards.
func NewMirror(env *Env, shards, partitions int) *Mirror {
	return &Mirror{
		Routes: dispatch.NewRoutes(), env: env, shards: shards, leads: make([]atomic.Pointer[dispatch.Sighting], partitions),
		sessions: map[storage.MailboxID]*mirrored{}, routes: map[string]mirroredRoute{}, confirmed: map[string]int{},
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
		m.remove(change.Key, id, s)
		return nil
	}
	record, err := dispatch.ParseRoute(filter, change.Value)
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
	s.presence = nil
	if len(value) > 0 {
		presence, err := dispatch.ParsePresence(value)
		if err != nil {
			return err
		}
		s.presence = sighted(presence)
	}
	if s.to != nil {
		s.to.Presence.Store(s.presence)
	}
	return nil
}

func (m *Mirror) forgetIfEmpty(id storage.MailboxID, s *mirrored) {
	if s.routes == 0 && s.presence == nil {
		delete(m.sessions, id)
		if s.to != nil {
			m.Routes.Disclaim(s.to)
		}
	}
}

func (m *Mirror) add(key string, id storage.MailboxID, s *mirrored, record dispatch.RouteRecord) {
	route := record.Route
	name, _ := codec.SplitShared(route.Filter)
	old, existed := m.routes[key]
	m.routes[key] = mirroredRoute{route, name != "", record.Tentative}
	if s.node = record.Node; !existed {
		s.routes++
	}
	if name != "" {
		m.join(id, record, existed, existed && !old.tentative)
		return
	}
	if s.to == nil {
		s.to = &dispatch.Destination{Name: record.ClientID, Mailbox: record.Target, Stored: record.Node == 0}
		s.to.Presence.Store(s.presence)
		if m.Routes.Claim(s.to); record.Node != 0 {
			s.to.Presence.Store(&dispatch.Sighting{Presence: dispatch.Presence{Node: record.Node}})
		}
	}
	route.To = s.to
	m.Routes.Replace(old.route, route)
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

func (m *Mirror) remove(key string, id storage.MailboxID, s *mirrored) {
	old, existed := m.routes[key]
	if !existed {
		return
	}
	delete(m.routes, key)
	s.routes--
	if !old.shared {
		m.Routes.Replace(old.route, nil)
		return
	}
	if !old.tentative {
		m.unconfirm(old.route.Filter)
	}
	group := m.Routes.Group(old.route.Filter).To
	m.Routes.Leave(group, id)
	m.LeftGroup(group)
}

// Sessions returns every session that has a record, with the node that has it if
// it is not persistent, and 0 if it is.
func (m *Mirror) Sessions() map[storage.MailboxID]uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	nodes := make(map[storage.MailboxID]uint64, len(m.sessions))
	for id, s := range m.sessions {
		nodes[id] = s.node
	}
	return nodes
}

// Remove deletes the records of sessions that are no more.
func (m *Mirror) Remove(ctx context.Context, sessions map[storage.MailboxID]uint64) error {
	var changes []storage.Change
	for id := range sessions {
		err := m.env.Each(ctx, storage.Routes, dispatch.RouteKey(id, ""), func(key, _ []byte) {
			changes = append(changes, storage.Change{Space: storage.Routes, Key: string(key)})
		})
		if err != nil {
			return err
		}
	}
	// In a fixed order, so that a simulation can repeat itself.
	slices.SortFunc(changes, func(a, b storage.Change) int { return strings.Compare(a.Key, b.Key) })
	return m.env.write(ctx, changes...)
}

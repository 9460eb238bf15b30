package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

// tidyEvery is how often the inbox is trimmed, and leftovers are looked for.
const tidyEvery = 10 * time.Second

// sweeps reports whether this is the node that tidies up for all.
func (m *member) sweeps() bool { return m.members.Assigned(0) }

// tidyAlways removes what departed nodes leave: their inboxes, and the
// subscriptions of their clean sessions.
func (m *member) tidyAlways(nodesChanged flow.Signal) {
	e := m.engine
	ticker := time.NewTicker(tidyEvery)
	defer ticker.Stop()
	// A sender may make an inbox again just after it was removed, so look twice.
	for looks := 0; ; {
		select {
		case <-nodesChanged:
			looks = 2
		case <-ticker.C:
		case <-m.working.Done():
			return
		}
		m.mirror.Passed(m.passed())
		err := m.post.Trim(e.ctx)
		if looks > 0 && m.sweeps() {
			if err = cmp.Or(err, m.removeCleanRoutes(), m.post.RemoveInboxes(e.ctx)); err == nil {
				looks--
			}
		}
		if err != nil && m.working.Err() == nil {
			e.log.Warn("the cluster was not tidied; trying again soon", "error", err)
		}
	}
}

func (m *member) removeCleanRoutes() error {
	ctx := m.working
	if err := m.env.CatchUp(ctx, storage.Routes); err != nil {
		return err
	}
	suspects := map[uint64]bool{} // whether each has gone
	m.mirror.Sessions(func(node uint64) bool {
		suspects[node] = false
		return false
	})
	if err := m.env.CatchUp(ctx, storage.Members); err != nil {
		return err
	}
	for node := range suspects {
		suspects[node] = node != 0 && !m.members.Alive(node)
	}
	return m.mirror.Remove(ctx, m.mirror.Sessions(func(node uint64) bool { return suspects[node] }))
}

// owners reads every session's record. It also removes the routes that a crash
// has left without one.
func (m *member) owners() (func(storage.MailboxID) *dispatch.Destination, error) {
	ctx := m.working
	if err := m.env.CatchUp(ctx, storage.Routes); err != nil {
		return nil, err
	}
	orphans := m.mirror.Sessions(func(node uint64) bool { return node == 0 }) // first, as a record is written before its routes
	names := map[storage.MailboxID]string{}
	unreadable := false
	err := cmp.Or(m.env.CatchUp(ctx, storage.Sessions), m.env.Each(ctx, storage.Sessions, "", func(key, value []byte) {
		summary := session.Summarize(storage.Sessions, key, value, &m.engine.node.Limits)
		names[summary.Mailbox.ID], unreadable = summary.ClientID, unreadable || summary.Unreadable
	}))
	if err != nil {
		return nil, err
	}
	// While a record cannot be read, whatever has no owner may be that session's.
	owned := func(id storage.MailboxID) bool { return unreadable || names[id] != "" }
	return func(id storage.MailboxID) *dispatch.Destination {
		d := m.mirror.Owner(id)
		if d == nil && owned(id) {
			return &dispatch.Destination{Name: names[id]}
		}
		return d
	}, m.mirror.Remove(ctx, slices.DeleteFunc(orphans, owned))
}

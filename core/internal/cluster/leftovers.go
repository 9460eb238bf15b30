package cluster

import (
	"bytes"
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

// stride is how many sessions are looked at, or removed, in one step. Dispatch waits
// for the Mirror, so that must never be long at one thing.
const stride = 4096

// Sessions returns those for which wanted holds, given the node that has one which
// is not persistent, and otherwise 0. It may miss those that begin during the call.
func (m *Mirror) Sessions(wanted func(node uint64) bool) (ids []storage.MailboxID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	seen := 0
	for id, s := range m.sessions {
		if wanted(s.node) {
			ids = append(ids, id)
		}
		if seen++; seen%stride == 0 {
			m.mu.Unlock()
			m.env.Yield()
			m.mu.Lock()
		}
	}
	return ids
}

// Remove deletes the records of sessions that are no more.
func (m *Mirror) Remove(ctx context.Context, sessions []storage.MailboxID) error {
	slices.SortFunc(sessions, func(a, b storage.MailboxID) int { return bytes.Compare(a[:], b[:]) })
	for part := range slices.Chunk(sessions, stride) {
		var changes []storage.Change
		err := m.env.Table.Scan(ctx, storage.Routes, func(keys storage.Iterator) error {
			for _, id := range part {
				for ok := keys.Seek(dispatch.RouteKey(id, "")); ok && bytes.HasPrefix(keys.Key(), id[:]); ok = keys.Next() {
					changes = append(changes, storage.Change{Space: storage.Routes, Key: string(keys.Key())})
				}
			}
			return nil
		})
		if err == nil {
			err = m.env.write(ctx, changes...)
		}
		if err == nil { // which keeps the removal to a pace that the views can follow
			err = m.env.CatchUp(ctx, storage.Routes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package session

import (
	"strconv"
	"time"

	"github.com/tidwall/btree"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/internal/control"
)

// subscriptionsShown is how many a session's details have.
const subscriptionsShown = 100

// newRoster keeps connections in the order of their IDs. Lists walk it, merged with
// the Table, so a connection costs one pointer and no filter needs an index.
func newRoster() *btree.BTreeG[*Conn] {
	return btree.NewBTreeGOptions(func(a, b *Conn) bool { return a.clientID < b.clientID }, btree.Options{NoLocks: true})
}

// List returns connected sessions, for no more work than a turn can spare.
func (h *Hub) List(span control.Span, filter control.SessionFilter) control.Stretch[control.Session] {
	w := newSessionWalk(span, filter)
	h.connected.Ascend(&Conn{clientID: w.first()}, func(c *Conn) bool { return !w.beyond(c.clientID) && w.visit(c.summary()) })
	return w.Stretch
}

// ListSubscriptions is List for their subscriptions.
func (h *Hub) ListSubscriptions(span control.Span, filter control.SubscriptionFilter) control.Stretch[control.Subscription] {
	w := newSubscriptionWalk(span, filter)
	h.connected.Ascend(&Conn{clientID: w.first()}, func(c *Conn) bool {
		if w.beyond(c.clientID) || !w.enter(c.clientID) {
			return false
		}
		from, seen := c.session.findRoute(w.after(c.clientID))
		if seen {
			from++
		}
		for _, route := range c.session.routes[from:] {
			if !w.visit(c.clientID, route) {
				return false
			}
		}
		return true
	})
	return w.Stretch
}

func (c *Conn) summary() control.Session {
	s := sessionOf(c.describe(), c.session.self.Mailbox, c.session.persistent())
	s.Connected, s.Since = true, time.UnixMilli(c.since)
	return s
}

func (h *Hub) connection(clientID string) *Conn {
	if s := h.sessions[clientID]; s != nil && s.conn != nil && s.conn.phase == connected {
		return s.conn
	}
	return nil
}

// CountDrops adds to a connected client's count.
func (h *Hub) CountDrops(clientID string, count int) {
	if c := h.connection(clientID); c != nil {
		c.traffic.Dropped += int64(count)
	}
}

// Inspect describes a connected session but for its backlog, or returns nil.
func (h *Hub) Inspect(clientID string) (*control.SessionDetail, *dispatch.Destination) {
	c := h.connection(clientID)
	if c == nil {
		return nil, nil
	}
	s, o := c.session, &c.out
	detail := facts{c.summary(), c.describe(), s.expiry, s.routes, c.will, s.rewind}.detail(h.limits)
	detail.InFlight = o.window.flights.Len()
	detail.Connection = &control.Connection{
		KeepAlive: c.patience * 2 / 3, Queued: int64(o.queue.Len()), QueuedBytes: o.queueSize.Bytes(),
		Rewinding: o.cursor != nil && o.cursor.Repeating(), Traffic: c.traffic,
	}
	return detail, &s.self
}

// PeekQueue returns a page of what waits in memory for a connected client. Its
// cursor is a place in the queue, which moves on as the client reads.
func (h *Hub) PeekQueue(peek control.Peek, from uint64) (*control.BacklogPage, error) {
	c, page := h.connection(peek.ClientID), &Peeking{Peek: peek}
	if c == nil {
		return nil, ErrNotConnected
	}
	for i := from; i < uint64(c.out.queue.Len()); i++ {
		if page.Full() {
			page.Next = strconv.FormatUint(i, 10)
			break
		}
		q := c.out.queue.At(int(i))
		if err := page.Add(q.body, q.tag, false); err != nil {
			return nil, err
		}
	}
	return &page.BacklogPage, nil
}

package session

import (
	"fmt"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// blocked refuses an authenticated connection that an operator has blocked: by
// its identity, which is known only now, or since it arrived.
func (c *Conn) blocked() bool {
	block := c.hub.node.Blocks.Match(c.describe(), c.hub.clock.Now())
	if block != nil {
		c.tell(codec.Banned, "") // the reason is for the operator
		c.close(control.Blocked, block.Explain())
	}
	return block != nil
}

// withinSessions refuses the connection if a count of this node's sessions, its
// own included, is more than there is room for.
func (c *Conn) withinSessions(here int64) bool {
	most := c.hub.limits.Sessions
	if here+c.hub.node.OtherSessions.Load() <= int64(most) {
		return true
	}
	// The count may still have its own last session, on another node.
	if h := c.hub; h.cluster != nil && !c.hello.recounted {
		c.hello.recounted = true
		h.cluster.Recount(c.unlessClosed(func() { h.own(c, c.admit) }))
		return false
	}
	c.fail(codec.QuotaExceeded, control.TooManySessions, fmt.Sprintf("the limit of %d sessions is reached", most))
	return false
}

// countSession keeps Node.Sessions.
func (h *Hub) countSession(s *Session, change int64) {
	if h.cluster == nil || !s.persistent() {
		h.node.Sessions.Add(change)
	}
}

// SendAway tells up to most clients to use another server, and returns how many.
// Each first has its messages acknowledged, so that it need not repeat them there.
func (h *Hub) SendAway(most int) (sent int) {
	for i := len(h.conns) - 1; i >= 0 && sent < most; i = min(i, len(h.conns)) - 1 {
		if c := h.conns[i]; c.holds&heldForShutdown == 0 {
			c.hold(heldForShutdown)
			c.afterOwnMessages(func() { c.fail(codec.UseAnotherServer, control.Draining, "") })
			sent++
		}
	}
	return sent
}

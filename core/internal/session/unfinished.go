package session

import (
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// LongPacket is how much of a packet may have arrived before it counts against a budget.
const LongPacket = 64 << 10

// unfinished are a Hub's connections that are in the middle of a long packet. One
// without a keep-alive, or that drips, could otherwise hold its memory for ever.
type unfinished struct {
	held  map[*Conn]int64
	bytes int64
}

// setUnfinished notes how much of a packet a connection holds. What a pause has left
// is not the client's doing.
func (c *Conn) setUnfinished(bytes int32) {
	u, now := &c.hub.unfinished, int64(0)
	if bytes >= LongPacket && c.holds == 0 {
		now = int64(bytes)
	}
	change := now - u.held[c]
	u.bytes += change
	c.hub.node.unfinished.Add(change)
	if now == 0 {
		delete(u.held, c)
	} else {
		u.held[c] = now
	}
}

// boundUnfinished closes those who have sent nothing for longest, while the node is
// over its budget and this Hub over its share. It spares c, which has just sent.
func (c *Conn) boundUnfinished() {
	h := c.hub
	budget, u := h.limits.QueueBudget, &h.unfinished
	for h.node.unfinished.Load() > budget && u.bytes > budget/int64(h.node.Shards) {
		var stalest *Conn
		for other := range u.held {
			if other != c && other.holds == 0 && (stalest == nil || other.heard < stalest.heard) {
				stalest = other
			}
		}
		if stalest == nil {
			return
		}
		stalest.fail(codec.QuotaExceeded, control.QueueFull, "unfinished packets fill limits.queue_budget, and its own has stalled for longest")
	}
}

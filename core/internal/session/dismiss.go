package session

import (
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/internal/control"
)

// dismissalsAtOnce is how many connections one turn looks at.
const dismissalsAtOnce = 1024

// Dismissal says which connections to close, and why.
type Dismissal struct {
	// Picks runs on every shard's loop at once. It also sees the connections that
	// await CONNACK, whose Grant may be nil. It must not keep who.
	Picks  func(who *access.Client) bool
	Reason codec.Reason
	Cause  control.Cause
	// WithoutWill discards their wills.
	WithoutWill bool
}

// Dismiss looks at some of the connections below a place, and returns the place to
// go on from, or 0 at the end. Going down misses none, as a connection only ever
// moves to a lower place.
func (h *Hub) Dismiss(d Dismissal, below int) (closed, next int) {
	var who access.Client
	for range dismissalsAtOnce {
		if below = min(below, len(h.conns)) - 1; below < 0 {
			return closed, 0
		}
		c := h.conns[below]
		if who = *c.describe(); d.Picks(&who) {
			if d.WithoutWill {
				c.discardWill()
			}
			c.fail(d.Reason, d.Cause, "")
			closed++
		}
	}
	return closed, below
}

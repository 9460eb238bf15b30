package session

import (
	"fmt"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// mayClaim calls then unless the client ID's stored session is another identity's.
// In a cluster the claim itself evicts the holder, so admit would be too late to tell.
func (c *Conn) mayClaim(then func()) {
	h := c.hub
	if h.cluster == nil || !h.node.Gate.BindsSessions() {
		then()
		return
	}
	c.phase = claiming
	h.cluster.ReadSession(c.clientID, func(value []byte) {
		if c.phase == closed {
			return
		}
		// Whoever loads a record that cannot be read reports it.
		record, err := parseSession(value)
		if end := record.end(h.limits); err != nil || end != 0 && end <= h.clock.Millis() || c.mayHave(record.client.Grant.Identity) {
			then()
		}
	})
}

// mayHave refuses the connection unless it may have a persistent session of owner's.
func (c *Conn) mayHave(owner string) bool {
	if owner == c.grant.Identity || !c.hub.node.Gate.BindsSessions() {
		return true
	}
	c.tell(codec.NotAuthorized, "")
	c.close(control.NotAuthorized, fmt.Sprintf("the session belongs to the identity %.60q, not %.60q; see clients.allow_identity_change", owner, c.grant.Identity))
	return false
}

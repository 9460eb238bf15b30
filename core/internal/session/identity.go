package session

import (
	"fmt"
	"hash/crc32"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// mayClaim calls then unless the client ID's stored session is another identity's.
// In a cluster the claim itself evicts the holder, so admit would be too late to tell.
// The price is one more catch-up for each CONNECT.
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

// Bid is what a claim says of who makes it.
type Bid struct {
	Polite bool
	// Age is how long ago its CONNECT came.
	Age time.Duration
	// Identity is a hash, and 0 if sessions are not bound to one. Reserves says that the
	// session will be that identity's, which others cannot read until it is stored.
	Identity uint32
	Reserves bool
}

func (c *Conn) bid() Bid {
	bid := Bid{Age: c.hub.clock.Elapsed() - c.hello.opened}
	if c.hub.node.Gate.BindsSessions() {
		bid.Identity, bid.Reserves = crc32.ChecksumIEEE([]byte(c.grant.Identity))|1, c.sessionExpiry() > 0
	}
	return bid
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

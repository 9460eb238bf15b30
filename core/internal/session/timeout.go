package session

import (
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// lookAtDate bounds how long credentials outlast a jump of the date past their end.
const lookAtDate = time.Minute

// watch sets the alarm for the keep-alive or the end of the credentials. Packets
// do not move it: when it rings, it works out whether it is early.
func (c *Conn) watch() {
	clock := c.hub.clock
	if c.holds&^heldForPeer != 0 {
		c.heard = clock.Elapsed() // the broker is the one that is not listening
	}
	const never = time.Duration(1<<63 - 1)
	silence, validity := never, never
	if c.patience > 0 {
		silence = c.heard + c.patience - clock.Elapsed()
	}
	if !c.grant.Expires.IsZero() {
		validity = min(c.grant.Expires.Sub(clock.Now()), lookAtDate)
	}
	switch left := min(silence, validity); {
	case validity <= 0:
		c.fail(codec.MaximumConnectTime, control.CredentialsExpired, "")
	case silence <= 0: // MQTT-3.1.2-22
		c.fail(codec.KeepAliveTimeout, control.KeepAliveTimeout, "")
	case left == never:
		clock.Cancel(&c.alarm)
	default:
		clock.Set(&c.alarm, left)
	}
}

func (c *Conn) ring() {
	switch {
	case c.phase == connected:
		c.watch()
	case c.hello.consulting:
		c.fail(codec.ServerUnavailable, control.AuthUnavailable, "authorization did not finish in time")
	case c.phase == claiming || c.phase == opening:
		c.fail(codec.ServerUnavailable, control.StorageFailed, "storage did not confirm the session in time")
	case c.holds&heldForAnswer != 0:
		c.fail(codec.ServerUnavailable, control.AuthUnavailable, "authentication did not finish in time")
	default:
		c.fail(codec.NotAuthorized, control.ConnectTimeout, "the challenge was not answered in time")
	}
}

package session

import (
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
)

// shortestPause has a client with a high rate read many packets at a time.
const shortestPause = 5 * time.Millisecond

// pace holds a connection to its rates by not reading from it.
type pace struct {
	*access.Meter
	alarm alarm.Alarm
}

// setRates applies from the next packet on, and forgives nothing that is spent.
func (c *Conn) setRates(rates access.Rates) {
	if c.pace == nil && rates != (access.Rates{}) {
		c.pace = &pace{Meter: access.NewMeter(c.hub.clock.Elapsed())}
		c.pace.alarm.Ring = func() { c.release(heldForRate) }
	}
	if c.pace != nil {
		c.pace.Rates = rates
	}
}

// withinRates counts a PUBLISH, or pauses the connection until it can.
func (c *Conn) withinRates(size int) bool {
	clock := c.hub.clock
	if wait := c.pace.Wait(clock.Elapsed()); wait > 0 {
		c.hold(heldForRate)
		clock.Set(&c.pace.alarm, max(wait, shortestPause))
		return false
	}
	c.pace.Spend(clock.Elapsed(), size)
	return true
}

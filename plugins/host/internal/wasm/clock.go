package wasm

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"
)

const (
	// turn is how long a call computes before it lets others run.
	turn = time.Millisecond
	// longestCharge bounds what is charged between two checks. A guest gets to the
	// next much sooner, so the rest is time in which the machine ran something else.
	longestCharge = 5 * time.Millisecond
	// shortestWait tells a host service that waited from one that only computed.
	shortestWait = 100 * time.Microsecond
	// grace is for a guest to return in, after a host service told it that its call
	// is over. That keeps the instance, which may be costly to replace.
	grace = 5 * time.Millisecond
)

// halted is why the host ended a call, and what an import panics with to do so.
type halted struct{ error }

func (h halted) Unwrap() error { return h.error }

func halt(format string, arguments ...any) { panic(halted{fmt.Errorf(format, arguments...)}) }

// clock holds one call to its deadline and its CPU time. A call that outlasts a
// turn needs a seat for each further one.
type clock struct {
	ctx  context.Context
	seat seat

	since               time.Time
	used, limit         time.Duration
	turnEnds, graceEnds time.Duration
	isWaiting           bool
}

func (c *clock) start(ctx context.Context, limit time.Duration) {
	*c = clock{ctx: ctx, seat: c.seat, since: time.Now(), limit: limit, turnEnds: turn}
}

func (c *clock) stop() {
	c.seat.leave()
	c.ctx = context.Background()
}

func (c *clock) charge() {
	elapsed := time.Since(c.since)
	c.since = c.since.Add(elapsed)
	c.used += min(elapsed, longestCharge)
}

// check is called from the guest, and may halt it or make it wait.
func (c *clock) check() {
	c.charge()
	if c.used > c.limit {
		halt("it computed for more than %v; look for an endless loop, or raise cpu_time", c.limit)
	}
	if c.used < c.graceEnds {
		return
	}
	if err := c.ctx.Err(); err != nil {
		halt("it was stopped in mid-call: %w", err)
	}
	if c.used >= c.turnEnds {
		c.nextTurn()
	}
}

func (c *clock) nextTurn() {
	if err := c.seat.takeTurn(c.ctx, c.used); err != nil {
		halt("it was stopped in mid-call: %w", err)
	}
	c.since, c.turnEnds = time.Now(), c.used+turn
}

// pause stops the clock for a wait.
func (c *clock) pause() {
	c.charge()
	c.seat.leave()
	c.isWaiting = true
}

func (c *clock) resume() {
	if !c.isWaiting {
		return
	}
	waited := time.Since(c.since)
	c.since, c.isWaiting = c.since.Add(waited), false
	if waited < shortestWait {
		c.used += waited
	}
	if c.used >= turn { // it has left its seat
		c.turnEnds = c.used
	}
	if c.graceEnds == 0 && c.ctx.Err() != nil {
		c.graceEnds = c.used + grace
	}
}

// sleep is WASI's. One that cannot end in time fails at once.
func (c *clock) sleep(nanoseconds int64) {
	length := time.Duration(nanoseconds)
	if deadline, ok := c.ctx.Deadline(); ok && length > time.Until(deadline) {
		halt("it went to sleep for %v, which is past the call's deadline", length.Round(time.Millisecond))
	}
	c.pause()
	timer := time.NewTimer(length)
	defer timer.Stop()
	select {
	case <-timer.C:
		c.resume()
	case <-c.ctx.Done():
		halt("it was stopped in its sleep: %w", c.ctx.Err())
	}
}

// randomness comes in pieces, as a guest may ask for its whole memory's worth.
type randomness struct{ clock *clock }

func (r randomness) Read(into []byte) (int, error) {
	r.clock.check()
	return rand.Read(into[:min(len(into), pageSize)])
}

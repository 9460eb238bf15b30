package wasm

import (
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"time"
)

const (
	// turn is how long a call computes before it lets others run.
	turn = time.Millisecond
	// longestCharge bounds what is charged between two checks. A guest gets to the
	// next much sooner, so the rest is time in which the machine ran something else.
	longestCharge = 5 * time.Millisecond
	// grace is for a guest to return in, after a host service told it that its call
	// is over. That keeps the instance, which may be costly to replace.
	grace = 5 * time.Millisecond
)

// halted is why the host ended a call, and what an import panics with to do so.
type halted struct{ error }

func (h halted) Unwrap() error { return h.error }

func halt(format string, arguments ...any) { panic(halted{fmt.Errorf(format, arguments...)}) }

// clock holds one call to its deadline and its CPU time, and shares the cores.
//
// A short call just runs. One that outlasts a turn must hold one of its module's
// cores, which are fewer than the machine's, and queues again after each turn. So
// however many instances spin, the broker's goroutines wait behind few of them.
type clock struct {
	ctx   context.Context
	cores chan struct{}

	since                time.Time
	used, limit          time.Duration
	turnEnds, graceEnds  time.Duration
	holdsCore, isWaiting bool
}

func (c *clock) start(ctx context.Context, limit time.Duration) {
	*c = clock{ctx: ctx, cores: c.cores, since: time.Now(), limit: limit, turnEnds: turn}
}

func (c *clock) stop() {
	c.leaveCore()
	c.ctx = context.Background()
}

func (c *clock) leaveCore() {
	if c.holdsCore {
		<-c.cores
		c.holdsCore = false
	}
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
	if c.holdsCore && c.used > 50*turn && runtime.GOMAXPROCS(0) == 1 {
		// Go looks at the network only every 10 ms while a goroutine can run.
		time.Sleep(turn / 10)
	}
	c.leaveCore()
	runtime.Gosched()
	select {
	case c.cores <- struct{}{}:
		c.holdsCore = true
	case <-c.ctx.Done():
		halt("it was stopped in mid-call: %w", c.ctx.Err())
	}
	c.since, c.turnEnds = time.Now(), c.used+turn
}

// pause stops the clock for a wait.
func (c *clock) pause() {
	c.charge()
	c.leaveCore()
	c.isWaiting = true
}

func (c *clock) resume() {
	if !c.isWaiting {
		return
	}
	c.since, c.isWaiting = time.Now(), false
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

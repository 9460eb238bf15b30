package memory

import (
	"context"
	"fmt"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
)

// Faults says how unkind a Cluster is. The zero value is prompt and reliable.
type Faults struct {
	Seed uint64
	// Delay bounds the way to a server, and the way back. Lag bounds how far a
	// view trails.
	Delay, Lag time.Duration
	// Stalls is the share of those that take up to Stall instead.
	Stalls float64
	Stall  time.Duration
	// Errors is the share of calls that fail, having had none, some or all of their effect.
	Errors float64
	// Unnumbered is the share of Additions that are told no Seqs.
	Unnumbered float64
}

// giveUpAfter is how long a call waits for a server that is away.
const giveUpAfter = 500 * time.Millisecond

// Roll returns a number that looks random, and depends only on its arguments.
func Roll(seed uint64, what string, numbers ...uint64) uint64 {
	mix := func(n uint64) {
		seed = (seed ^ n) * 0x9e3779b97f4a7c15
		seed = (seed ^ seed>>31) * 0xbf58476d1ce4e5b9
		seed ^= seed >> 29
	}
	mix(1)
	for i := range len(what) {
		mix(uint64(what[i]))
	}
	for _, n := range numbers {
		mix(n)
	}
	return seed
}

// dice are the choices for one call.
type dice uint64

func (n *Node) dice(what string, which uint64) dice {
	return dice(Roll(n.cluster.faults.Seed, what, which, n.writer, uint64(time.Now().UnixNano())))
}

func (d dice) below(what string, limit int64) int64 {
	return int64(Roll(uint64(d), what) % uint64(max(limit, 1)))
}

func (d dice) chance(what string, share float64) bool {
	return float64(d.below(what, 1<<30)) < share*(1<<30)
}

func (f *Faults) delay(d dice, what string, usual time.Duration) time.Duration {
	if d.chance(what+" stalls", f.Stalls) {
		usual = f.Stall
	}
	return time.Duration(d.below(what, int64(usual)))
}

// travel lets some time pass, and then waits while the node is frozen.
func (n *Node) travel(ctx context.Context, d time.Duration) error {
	if d > 0 {
		if err := flow.Sleep(ctx, n.cluster.Alone(d)); err != nil {
			return err
		}
	}
	if !n.Awake.IsOpen() {
		if err := n.Awake.Await(ctx); err != nil {
			return err
		}
		return n.travel(ctx, d/16) // so that not all calls go on in the same instant
	}
	return ctx.Err()
}

func (n *Node) connected(system System) bool {
	return n.cluster.up[system].IsOpen() && n.reaches[system].IsOpen()
}

// awaitKafka is for the reads that wait out an outage.
func (n *Node) awaitKafka(ctx context.Context) error {
	for _, gate := range []*Gate{&n.cluster.up[Kafka], &n.reaches[Kafka]} {
		if err := gate.Await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// read makes a call that changes nothing.
func (n *Node) read(ctx context.Context, system System, what string, which uint64, look func() error) error {
	return n.write(ctx, system, what, which, 0, func(int) error { return look() })
}

// write makes a call that has some parts. effect runs under the Cluster's lock,
// and is told how many of those to apply. It may run after write has returned,
// so it must not touch what is the caller's.
func (n *Node) write(ctx context.Context, system System, what string, which uint64, parts int, effect func(parts int) error) error {
	c, d := n.cluster, n.dice(what, which)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := n.travel(ctx, c.faults.delay(d, "there", c.faults.Delay)); err != nil {
		if parts > 0 && d.chance("lands late", 0.5) {
			n.landLate(time.Duration(d.below("late", int64(c.faults.Stall))), func() { _ = effect(parts) })
		}
		return err
	}
	if !n.connected(system) {
		_ = n.travel(ctx, time.Duration(d.below("gives up", int64(giveUpAfter)))) // it fails either way
		return fmt.Errorf("%v is away", system)
	}
	fails := d.chance("fails", c.faults.Errors)
	if fails && d.chance("in part", 0.5) {
		parts = int(d.below("parts", int64(parts)))
	}
	var err error
	if parts > 0 || !fails {
		c.mu.Lock()
		err = effect(parts)
		c.mu.Unlock()
	}
	if stopped := n.travel(ctx, c.faults.delay(d, "back", c.faults.Delay)); stopped != nil {
		return stopped
	}
	if fails || !n.connected(system) {
		return fmt.Errorf("%v did not answer", system)
	}
	return err
}

// landLate lets a write take effect although its caller has given up.
func (n *Node) landLate(after time.Duration, effect func()) {
	c := n.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	confirmed := n.confirmed
	time.AfterFunc(c.Alone(after), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if n.confirmed == confirmed {
			effect()
		}
	})
}

func (n *Node) mayWrite(log string) error {
	if n.cluster.fenced[fence{n.writer, log}] {
		return fmt.Errorf("%v: %w", Kafka, storage.ErrFenced)
	}
	return nil
}

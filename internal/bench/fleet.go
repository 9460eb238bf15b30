package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench/netloop"
)

const (
	// handshakes is how many clients connect at once. More would overflow a
	// listen queue of 100, and measure TCP's retry timer.
	handshakes = 64
	keepAlive  = 60 * time.Second
	// tick is how often a waiting loop looks at its context and time-outs.
	tick = 50 * time.Millisecond
	// farewell is how long the broker gets to close connections after DISCONNECT.
	farewell = 2 * time.Second
)

// fleet connects a set of clients, keeps them alive and disconnects them.
type fleet struct {
	config  *Config
	version codec.Version
	targets []netloop.Target
	loop    *netloop.Loop
	clients []*client

	// How many clients have come this far.
	dialed, accepted, ready, closed int
	// failure is the first unexpected end of a connection.
	failure error

	keepAlive                      time.Duration // the shortest that the broker asked for
	nextTick, lastPing, lastReport time.Duration
}

func newFleet(c *Config, targets []netloop.Target) (*fleet, error) {
	loop, err := netloop.New(targets...)
	if err != nil {
		return nil, err
	}
	return fleetOn(loop, c, targets), nil
}

// fleetOn returns a fleet on a loop that may have others.
func fleetOn(loop *netloop.Loop, c *Config, targets []netloop.Target) *fleet {
	now := netloop.Now()
	return &fleet{
		config: c, version: versions[c.Version], targets: targets, loop: loop,
		keepAlive: keepAlive, lastPing: now, lastReport: now,
	}
}

func (f *fleet) urls() (urls []string) {
	for _, target := range f.targets {
		urls = append(urls, target.URL.String())
	}
	return urls
}

func (f *fleet) add(c *client) {
	c.fleet = f
	f.clients = append(f.clients, c)
}

// connect returns once every client is connected and subscribed.
func (f *fleet) connect(ctx context.Context) error {
	var watch stallWatch
	for f.ready < len(f.clients) {
		if err := f.dial(cmp.Or(f.config.Handshakes, handshakes) - (f.dialed - f.ready)); err != nil {
			return err
		}
		now := netloop.Now()
		if watch.stalled(uint64(f.dialed+f.accepted+f.ready), now) > f.config.Timeout {
			return fmt.Errorf("no answer for %v with %d of %d clients ready: is it an MQTT listener of this type, and may it open that many files?",
				f.config.Timeout, f.ready, len(f.clients))
		}
		if f.reportDue(now) {
			f.config.Progress(Progress{Phase: Connecting, Connected: f.ready, Clients: len(f.clients)})
		}
		if err := f.turn(ctx, now, now+tick); err != nil {
			return err
		}
	}
	return nil
}

// dial starts to connect up to count more clients.
func (f *fleet) dial(count int) error {
	for range min(count, len(f.clients)-f.dialed) {
		if err := f.clients[f.dialed].dial(); err != nil {
			return err
		}
		f.dialed++
	}
	return nil
}

// drop closes every connection without a word. The fleet can then connect again.
func (f *fleet) drop() {
	for _, c := range f.clients[:f.dialed] {
		c.conn.Close()
		c.state = connecting
	}
	f.dialed, f.ready = 0, 0
}

// turn handles one batch of events, waiting until the deadline at most.
func (f *fleet) turn(ctx context.Context, now, deadline time.Duration) error {
	if err := f.tend(ctx, now); err != nil {
		return err
	}
	if err := f.loop.Poll(min(deadline, f.nextTick)); err != nil {
		return err
	}
	return f.failure
}

// tend looks at the context and keeps the clients alive, once a tick.
func (f *fleet) tend(ctx context.Context, now time.Duration) error {
	if now < f.nextTick {
		return nil
	}
	f.nextTick = now + tick
	if now-f.lastPing >= f.keepAlive/2 {
		f.lastPing = now
		for _, c := range f.clients[:f.dialed] {
			c.ping()
		}
	}
	return context.Cause(ctx)
}

func (f *fleet) reportDue(now time.Duration) bool {
	if f.config.Progress == nil || now-f.lastReport < time.Second {
		return false
	}
	f.lastReport = now
	return true
}

// leave disconnects every client and releases the loop.
func (f *fleet) leave() {
	f.dismiss(f.clients[:f.dialed])
	f.loop.Close()
}

// dismiss disconnects some clients, and waits for the broker to let them go.
func (f *fleet) dismiss(clients []*client) {
	expected := f.closed
	for _, c := range clients {
		if c.disconnect() {
			expected++
		}
	}
	var watch stallWatch
	for f.closed < expected {
		now := netloop.Now()
		if watch.stalled(uint64(f.closed+1), now) > farewell || f.loop.Poll(now+tick) != nil {
			return
		}
	}
}

// stallWatch tells for how long a counter has stood still. It starts with the
// first count that is not zero.
type stallWatch struct {
	count uint64
	since time.Duration
}

func (w *stallWatch) stalled(count uint64, now time.Duration) time.Duration {
	if count != w.count || count == 0 {
		w.count, w.since = count, now
	}
	return now - w.since
}

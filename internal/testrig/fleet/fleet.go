// Package fleet is the load and the checker of the durability tests.
//
// A Fleet is some thirty seeded clients that follow the MQTT specification and
// keep their session state while brokers die under them. It records a History,
// and Check holds that to Weir's guarantees. The seed fixes what is published
// and when the broker dies, but not how goroutines interleave.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/codec"
)

// patience bounds every wait. Only a run that fails uses it up.
const patience = time.Minute

var errGaveUp = errors.New("gave up waiting")

// Fleet is a running load. Its methods belong on one goroutine.
type Fleet struct {
	recorder
	options Options
	dial    Dial
	pace    *pace
	clients []*client

	// ctx ends with the run, or as soon as that cannot go on.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	sent, acknowledged atomic.Int64
	draining, hushed   atomic.Bool
}

// Options fit a Fleet to a simulated clock, or to a long run.
type Options struct {
	// Rest is a publisher's mean time for each message. A simulated clock needs
	// one, as the processor's speed is no limit there.
	Rest time.Duration
	// Tick is how often an idle client looks for something to do: 5 ms by default.
	Tick time.Duration
	// LastMessages is how many are published after the last crash: 1000 by default.
	LastMessages int
	// Small keeps payloads short, as most of a run's work is in the few large ones.
	Small bool
	// Fleeting adds clean subscribers and a group that keeps ending. Publishers do
	// not wait for those, so they need a Rest.
	Fleeting bool
	// Calm multiplies how long clients stay, keep away and keep a subscription.
	Calm int
	// Username and Password are every client's.
	Username, Password string
}

// Start starts the clients. The broker must know of Applications.
func Start(seed uint64, dial Dial) *Fleet { return StartWith(seed, dial, Options{}) }

// StartWith is Start with Options.
func StartWith(seed uint64, dial Dial, options Options) *Fleet {
	roles := cast()
	if options.Fleeting {
		roles = append(roles, fleetingCast()...)
	}
	f := &Fleet{options: options, dial: dial, pace: newPace(roles)}
	f.ctx, f.cancel = context.WithCancelCause(context.Background())
	for i, r := range roles {
		c := &client{role: r, fleet: f, random: rand.New(rand.NewPCG(seed, uint64(2*i+1)))}
		c.content, c.unreleased = rand.New(rand.NewPCG(seed, uint64(2*i+2))), map[uint16]ID{}
		if r.fleeting {
			c.wanted = r.filters
		} else if len(r.filters) > 0 {
			c.reader = readerOf(r.name, r.filters[0].Filter)
		} else if r.toggled != nil {
			c.reader = readerOf(r.name, r.toggled.Filter)
		}
		f.clients = append(f.clients, c)
	}
	f.launch(false)
	return f
}

func (f *Fleet) launch(auditors bool) {
	for _, c := range f.clients {
		if c.auditor != auditors {
			continue
		}
		f.running.Go(func() {
			if err := c.run(f.ctx); err != nil {
				f.cancel(fmt.Errorf("%s at %d: %w", c.name, f.latest(), err))
			}
		})
	}
}

// Close stops the clients.
func (f *Fleet) Close() {
	f.cancel(errors.New("the fleet is closed"))
	f.running.Wait()
}

// History returns what has happened so far.
func (f *Fleet) History() *History { return f.snapshot() }

// Sink adds a reader of filter that is no client, and that gets each message at
// least once. Any goroutine may call got. It must be added before the first message.
func (f *Fleet) Sink(name, filter string) (got func(topic string, payload []byte)) {
	f.note(func(h *History, now Moment) {
		add(&h.Subscriptions, Subscription{Client: name, Filter: filter, QoS: 1, Asked: now, Granted: now})
	})
	return func(topic string, payload []byte) {
		message := Describe(&codec.Publish{Topic: []byte(topic), Payload: payload, QoS: 1})
		f.note(func(h *History, now Moment) { add(&h.Deliveries, Delivery{Message: message, Client: name, At: now}) })
	}
}

// Crash records that kill ends a broker, or keeps it from working for too long.
func (f *Fleet) Crash(kill func()) {
	f.span(kill, func(h *History) *[]Crash { return &h.Crashes })
}

func (f *Fleet) span(call func(), list func(*History) *[]Crash) {
	var crash Crash
	f.note(func(_ *History, now Moment) { crash.Began = now })
	call()
	f.note(func(h *History, now Moment) {
		crash.Ended = now
		add(list(h), crash)
	})
}

// Outage records that storage is away, and back, during a call.
func (f *Fleet) Outage(during func()) {
	f.span(during, func(h *History) *[]Crash { return &h.Outages })
}

// Load returns when a broker that has just started has had its Life. An
// error has ended the run, and Finish returns it too.
func (f *Fleet) Load(life Life) error {
	over, target := time.After(life.Time), f.acknowledged.Load()+int64(life.Messages)
	select {
	case <-over:
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
	return f.await("traffic flows", func() bool {
		acknowledged := f.acknowledged.Load()
		return life.Messages == 0 || acknowledged >= target && f.sent.Load() > acknowledged
	})
}

// Hush lets time pass without new messages, which would only use up the processor.
func (f *Fleet) Hush(d time.Duration) {
	f.hushed.Store(true)
	defer f.hushed.Store(false)
	select {
	case <-time.After(d):
	case <-f.ctx.Done():
	}
}

func (f *Fleet) await(what string, holds func() bool) error {
	ticker := time.NewTicker(cmp.Or(f.options.Tick/2, time.Millisecond))
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); !holds(); {
		select {
		case <-f.ctx.Done():
			return context.Cause(f.ctx)
		case now := <-ticker.C:
			if now.After(deadline) {
				f.cancel(fmt.Errorf("%w until %s; publishers that wait for a reader: %v", errGaveUp, what, f.pace.laggards()))
			}
		}
	}
	return nil
}

// Finish drains the load into a broker that stays up, stops the clients and
// checks their History. The error says why the run was cut short.
func (f *Fleet) Finish() (*Report, error) {
	defer f.Close()
	report, err := f.drain()
	if err != nil {
		report = Check(f.snapshot())
	}
	if !errors.Is(err, errGaveUp) { // a failed run ends before the broker has delivered the rest
		report.Violations = slices.DeleteFunc(report.Violations, func(v Violation) bool { return v.Overdue })
	}
	return report, err
}

func (f *Fleet) drain() (report *Report, err error) {
	// New messages push out any duplicate that the last crash left behind.
	if err := f.Load(Life{Messages: cmp.Or(f.options.LastMessages, 1000)}); err != nil {
		return nil, err
	}
	f.draining.Store(true)
	if err := f.settle(false); err != nil {
		return nil, err
	}
	f.launch(true)
	if err := f.settle(true); err != nil {
		return nil, err
	}

	// A check takes a while, so it waits for a pause in the deliveries.
	const pause = 30 * time.Millisecond
	var seen, checked Moment
	var seenAt time.Time
	err = f.await("all that is owed has come", func() bool {
		if latest := f.latest(); latest != seen {
			seen, seenAt = latest, time.Now()
		}
		if seen == checked || time.Since(seenAt) < pause {
			return false
		}
		checked, report = seen, Check(f.snapshot())
		return len(report.Violations) == 0 || slices.ContainsFunc(report.Violations, func(v Violation) bool { return !v.Overdue })
	})
	return report, err
}

func (f *Fleet) settle(auditors bool) error {
	for _, c := range f.clients {
		if c.auditor == auditors {
			if err := f.await(c.name+" has had every answer", c.settled.Load); err != nil {
				return err
			}
		}
	}
	return nil
}

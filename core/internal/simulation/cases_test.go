package simulation

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// TestWhereTheObviousDesignBreaks has a scenario for each such case.
func TestWhereTheObviousDesignBreaks(t *testing.T) {
	runCases(t, []namedScenario{
		{"a frozen node wakes with writes on their way", frozenNodeWakes},
		{"a publish follows a SUBACK from another node", routesTrail},
		{"a dispatcher lags behind a new subscriber", dispatchLags},
		{"a new lead replays part of the log", leadsChange},
		{"Kafka is away for longer than a lease", kafkaIsAway},
		{"a survivor dies between publishing a will and deleting it", survivorDies},
		{"a node comes with more partitions", morePartitions},
		{"nodes come back under new names", newNames},
	})
}

type namedScenario struct {
	name     string
	scenario func() scenario
}

func runCases(t *testing.T, cases []namedScenario) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			seeds(t, 1, func(t *testing.T, seed uint64) { simulate(t, seed, c.scenario(), verify) })
		})
	}
}

// warmUp lets sessions begin, and ends at any point between two checkpoints.
func (w *world) warmUp() { time.Sleep(time.Second/2 + w.upTo(time.Second)) }

// frozenNodeWakes ends with only such nodes as know the Table compacted.
func frozenNodeWakes() scenario {
	return scenario{
		tune: func(f *memory.Faults) { f.Delay = 15 * time.Millisecond },
		script: func(w *world) {
			w.freezePastLease(memory.Kafka)
			w.await("the frozen node finds that it is dead", func() bool { return w.deaths.Load() > 0 })
			w.cluster.Compact()
			w.replaceAll(w.stop)
		},
	}
}

func (w *world) freezePastLease(missing memory.System) {
	w.warmUp()
	n := w.anyNode()
	w.wakeWithout(n, missing, func() {
		w.awaitBurial(n)
		time.Sleep(time.Second) // for its clients to resume elsewhere
	})
}

func (w *world) replaceAll(end func(*node)) {
	w.grow(3)
	for _, old := range w.serving() {
		end(old)
		w.grow(3)
	}
}

// routesTrail has views that trail by far more than a message takes.
func routesTrail() scenario {
	return scenario{
		tune:   func(f *memory.Faults) { f.Lag = time.Second },
		script: func(*world) { time.Sleep(4 * time.Second) },
	}
}

// dispatchLags takes a session over with Clean Start while messages for it, and
// for the retained topic that it subscribes to again, are yet to be dispatched.
func dispatchLags() scenario {
	var dispatching memory.Gate
	return scenario{tamper: holdDispatch(&dispatching), script: func(w *world) {
		w.warmUp()
		const topic = "$lag/t" // which the fleet's # does not match
		nodes := w.serving()
		publisher := w.client(nodes[0], "lag-publisher")
		defer publisher.Close()
		publish := func(text string) {
			publisher.Publish(&codec.Publish{Topic: []byte(topic), Payload: []byte(text), QoS: 1, Retain: true})
		}
		w.client(nodes[1], "lag-subscriber").Subscribe(topic, 1)

		dispatching.Set(false)
		publish("old")
		publish("new")
		time.Sleep(time.Second) // the fleet subscribes and unsubscribes meanwhile
		subscriber := w.client(nodes[2], "lag-subscriber")
		defer subscriber.Close()
		subscriber.Subscribe(topic, 1)
		dispatching.Set(true)
		publish("last")
		for _, want := range []string{"new", "last"} {
			if got := subscriber.Receive(); string(got.Payload) != want || got.Retain != (want == "new") {
				w.t.Errorf("got %s, want %q", wire.Describe(got), want)
			}
		}
	}}
}

func (w *world) wire(n *node) *wire.Client {
	return wire.New(w.t, w.connect(func(uint64) *node { return n }), codec.V5)
}

// client begins a persistent session with Clean Start. It soon expires once closed.
func (w *world) client(n *node, clientID string) *wire.Client {
	c := w.wire(n)
	c.Connect(codec.Connect{ClientID: clientID, CleanStart: true, Properties: codec.Properties{}.AddNumber(codec.PropSessionExpiry, 5)})
	return c
}

// leadsChange crashes leads just as they would save a cursor, when most is to replay.
func leadsChange() scenario {
	var saving trap
	return scenario{
		tamper: beforeWrite(func(n *node, change storage.Change) {
			if change.Space == storage.Cursors {
				saving.spring(n)
			}
		}),
		script: func(w *world) {
			for range 2 {
				w.warmUp()
				w.disturb("crash a lead", nil, func() { w.awaitBurial(saving.catch(w)) })
				w.grow(3)
			}
		},
	}
}

func kafkaIsAway() scenario {
	return scenario{script: func(w *world) {
		w.await("the idle client is connected", w.willSteadyIsConnected)
		w.warmUp()
		nodes, began := w.serving(), len(w.fleet.History().Connections)
		w.outage(memory.Kafka, 3*lease)
		if !slices.Equal(w.serving(), nodes) || w.deaths.Load() > 0 {
			w.t.Error("the outage cost a node its place")
		}
		// The checker then forbids its will.
		if slices.ContainsFunc(w.fleet.History().Connections[began:], func(c fleet.Connection) bool { return c.Client == "will-steady" }) {
			w.t.Error("the outage cost an idle client its connection")
		}
	}}
}

func survivorDies() scenario {
	var (
		keeper   atomic.Pointer[node]
		deleting trap
	)
	return scenario{
		tamper: beforeWrite(func(n *node, change storage.Change) {
			switch {
			case change.Space != storage.Wills || !strings.HasPrefix(change.Key, "will-steady\x00"):
			case len(change.Value) > 0:
				keeper.Store(n)
			default:
				deleting.spring(n)
			}
		}),
		script: func(w *world) {
			w.await("a client with a will is connected", w.willSteadyIsConnected)
			w.warmUp()
			w.disturb("crash a node and its survivor", nil, func() {
				keeper.Load().crash()
				w.awaitBurial(deleting.catch(w))
			})
			w.grow(3)
		},
	}
}

func morePartitions() scenario {
	return scenario{script: func(w *world) {
		w.warmUp()
		w.mu.Lock()
		w.partitions += 3
		w.mu.Unlock()
		w.replaceAll(w.stop)
	}}
}

func newNames() scenario {
	return scenario{script: func(w *world) {
		w.warmUp()
		ends := []func(*node){w.crash, w.stop, w.crash}
		w.replaceAll(func(n *node) {
			ends[0](n)
			ends = ends[1:]
		})
		w.await("the old inboxes are deleted", func() bool { return len(w.strayLogs()) == 0 })
	}}
}

func (w *world) willSteadyIsConnected() bool {
	return slices.ContainsFunc(w.fleet.History().Connections, func(c fleet.Connection) bool { return c.Client == "will-steady" && c.Accepted != 0 })
}

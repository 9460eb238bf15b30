package simulation

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/fleet"
)

const (
	messageLog     = "messages"
	lease          = 2 * time.Second
	connectTimeout = 10 * time.Second
	stopTimeout    = 20 * time.Second
	// patience bounds every wait, in simulated time.
	patience = 3 * time.Minute
)

// world is a cluster, its storage and its clients.
type world struct {
	t    *testing.T
	seed uint64
	// random is for the script's goroutine alone.
	random  *rand.Rand
	log     *slog.Logger
	cluster *memory.Cluster
	gate    *access.Gate
	fleet   *fleet.Fleet
	tampers []tamper

	ctx     context.Context
	running sync.WaitGroup
	// deaths counts the nodes that found themselves declared dead.
	deaths, badStops atomic.Int64

	mu         sync.Mutex
	nodes      []*node
	starts     int
	partitions int
}

// tamper changes what a node sees of storage.
type tamper func(*node, *storage.Seams)

// scenario is what happens to three nodes under the fleet's load.
type scenario struct {
	// tune changes the faults from their usual level.
	tune   func(*memory.Faults)
	tamper tamper
	script func(*world)
	// lastMessages are published after the script.
	lastMessages int
}

// simulate runs a scenario, and then calls judge while all still runs.
func simulate(t *testing.T, seed uint64, s scenario, judge func(*world), tampers ...tamper) {
	// So that goroutines take their turns in the same order each time.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	synctest.Test(t, func(t *testing.T) {
		faults := memory.Faults{
			Seed: seed, Delay: 4 * time.Millisecond, Lag: 20 * time.Millisecond,
			Stalls: 0.005, Stall: 150 * time.Millisecond, Errors: 0.01, Unnumbered: 0.1,
		}
		if s.tune != nil {
			s.tune(&faults)
		}
		if s.tamper != nil {
			tampers = append(tampers, s.tamper)
		}
		ctx, cancel := context.WithCancel(t.Context())
		w := &world{
			t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), log: slog.New(slog.DiscardHandler),
			cluster: memory.New(faults), tampers: tampers, ctx: ctx, partitions: 1 + int(memory.Roll(seed, "partitions")%4),
		}
		if os.Getenv("SIMULATION_LOG") != "" {
			w.log = slog.New(slog.NewTextHandler(t.Output(), nil))
		}
		w.gate = access.NewGate(access.Config{
			Listeners: map[string]access.Policy{"mqtt": {Anonymous: true}}, Applications: []string{fleet.Applications},
		}, nil)
		defer func() {
			cancel()
			w.running.Wait()
			time.Sleep(connectTimeout) // for what is still on its way
		}()
		w.grow(3)
		w.fleet = fleet.StartWith(seed, w.dial, fleet.Options{
			Rest: 60 * time.Millisecond, Tick: 20 * time.Millisecond, LastMessages: cmp.Or(s.lastMessages, 100),
			Fleeting: true, Small: seed%4 != 0,
		})
		defer w.fleet.Close()
		s.script(w)
		judge(w)
	})
}

// seeds runs round with a few fixed seeds, unless the environment asks for others.
func seeds(t *testing.T, count uint64, round func(t *testing.T, seed uint64)) {
	if os.Getenv("SOAK_SEED")+os.Getenv("SOAK_TIME") != "" {
		fleet.Rounds(t, round)
		return
	}
	for seed := range count {
		t.Run(seedName(seed+1), func(t *testing.T) { round(t, seed+1) })
	}
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

// eventually reports whether something comes to hold.
func eventually(holds func() bool) bool {
	for deadline, pause := time.Now().Add(patience), time.Millisecond; !holds(); pause = min(pause+pause/4, time.Second) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause + 1) // off the beat of the nodes' timers
	}
	return true
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	if !eventually(holds) {
		w.t.Fatalf("gave up waiting until %s", what)
	}
}

// grow returns once that many nodes serve.
func (w *world) grow(count int) {
	w.t.Helper()
	w.await("enough nodes serve", func() bool {
		if len(w.all()) < count {
			w.join()
		}
		return len(w.serving()) >= count
	})
}

func (w *world) all() []*node {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.nodes)
}

func (w *world) serving() []*node {
	return slices.DeleteFunc(w.all(), func(n *node) bool { return n.engine.Load() == nil })
}

// pick returns one of the nodes that serve, or nil.
func (w *world) pick(dice uint64) *node {
	if nodes := w.serving(); len(nodes) > 0 {
		return nodes[dice%uint64(len(nodes))]
	}
	return nil
}

func (w *world) anyNode() *node {
	w.grow(1)
	return w.pick(w.random.Uint64())
}

func (w *world) forget(n *node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.nodes = slices.DeleteFunc(w.nodes, func(other *node) bool { return other == n })
}

func (n *node) writer() uint64 { return n.storage.Seams().Shared.Writer() }

// key ends the node's keys in Members and Claims.
func (n *node) key() string { return string(binary.BigEndian.AppendUint64(nil, n.writer())) }

func (n *node) inbox() string { return fmt.Sprintf("inbox-%x", n.writer()) }

func (w *world) isMember(n *node) bool {
	return slices.Contains(w.cluster.Keys(storage.Members), n.key())
}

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
	"time"

	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/internal/testrig/fleet"
)

const (
	messageLog     = "messages"
	lease          = 2 * time.Second
	connectTimeout = 10 * time.Second
	stopTimeout    = 20 * time.Second
	// patience bounds every wait, in simulated time. The longest is for two sweeps
	// that succeed, a minute or more apart, on storage that fails some.
	patience = 10 * time.Minute
)

// world is a cluster, its storage and its clients.
type world struct {
	t    *testing.T
	seed uint64
	// random is for the script's goroutine alone.
	random  *rand.Rand
	log     *slog.Logger
	cluster *memory.Cluster
	fleet   *fleet.Fleet
	tampers []tamper
	limits  limits.Limits

	ctx     context.Context
	running sync.WaitGroup
	// deaths counts the nodes that found themselves declared dead.
	deaths, badStops atomic.Int64
	// course sums up every byte on the network and when it was sent. Two runs of a
	// seed that have the same took the same course.
	course atomic.Uint64

	parts   []part
	playing atomic.Int64
	// stormy ends with the script.
	stormy   context.Context
	endStorm context.CancelFunc
	visiting sync.WaitGroup

	// books guards what guests and parts know.
	books  sync.Mutex
	guests []*guest
	diary  *diary
	// overheard are QoS 0 messages that are known to have been logged.
	overheard []fleet.ID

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
	parts  []func(*world) part
	limits limits.Limits
	// bare leaves the fleet out.
	bare bool
	// lastMessages are published after the script.
	lastMessages int
}

// simulate runs a scenario, and then calls judge while all still runs.
func simulate(t *testing.T, seed uint64, s scenario, judge func(*world), tampers ...tamper) {
	// So that goroutines take their turns in the same order each time.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 30)) // which only a run that hangs reaches
	runtime.GC()
	bubble.Test(t, func(t *testing.T) {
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
			cluster: memory.New(faults), tampers: tampers, limits: s.limits, ctx: ctx, partitions: 1 + int(memory.Roll(seed, "partitions")%4),
		}
		if os.Getenv("SIMULATION_LOG") != "" {
			w.log = slog.New(slog.NewTextHandler(t.Output(), nil))
		}
		w.stormy, w.endStorm = context.WithCancel(ctx)
		defer func() {
			cancel()
			w.running.Wait()
			w.visiting.Wait()
			time.Sleep(connectTimeout) // for what is still on its way
		}()
		for _, begin := range s.parts {
			w.parts = append(w.parts, begin(w))
		}
		w.grow(3)
		if !s.bare {
			w.fleet = fleet.StartWith(seed, w.dial, fleet.Options{
				Rest: 60 * time.Millisecond, Tick: 40 * time.Millisecond, LastMessages: cmp.Or(s.lastMessages, 100),
				Fleeting: true, Small: seed%8 != 2,
			})
			defer w.fleet.Close()
		}
		for _, p := range w.parts {
			if p.play != nil {
				w.playing.Add(1)
				w.running.Go(func() {
					defer w.playing.Add(-1)
					p.play()
				})
			}
		}
		s.script(w)
		w.calm()
		judge(w)
	})
}

// seeds runs round with a few fixed seeds, unless the environment asks for others.
func seeds(t *testing.T, count uint64, round func(t *testing.T, seed uint64)) {
	if os.Getenv("SOAK_SEED")+os.Getenv("SOAK_TIME") != "" {
		ran := 0
		fleet.Rounds(t, func(t *testing.T, seed uint64) {
			ran++
			round(t, seed)
		})
		fmt.Println(t.Name(), "ran", ran, "seeds")
		return
	}
	for seed := range count {
		t.Run(seedName(seed+1), func(t *testing.T) { round(t, seed+1) })
	}
}

func (w *world) upTo(d time.Duration) time.Duration { return upTo(w.random, d) }

// eventually reports whether something comes to hold.
func (w *world) eventually(holds func() bool) bool {
	for deadline, pause := time.Now().Add(patience), time.Millisecond; !holds(); pause = min(pause+pause/2, time.Second/4) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(w.cluster.Alone(pause))
	}
	return true
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	if !w.eventually(holds) {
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

package engine

import (
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

var (
	scaleNodes   = flag.Int("nodes", 3, "nodes, and partitions, in TestScale")
	scaleDevices = flag.Int("devices", 300, "clients in TestScale")
	scaleFor     = flag.Duration("traffic", 200*time.Microsecond, "how long TestScale's clients publish")
)

const (
	messageRate = 3_000_000
	connectRate = 20_000
)

// fleet is a cluster on the seams in memory, whose calls take 2 ms on average, and its
// devices. Its clock is virtual, so it shows counts and waits, and no CPU time.
type fleet struct {
	*testing.T
	tally
	nodes   []*Engine
	devices []*device
	// answers counts the packets that clients have had.
	answers atomic.Int64
}

// TestScale gives the simulated figures of docs/sizing.md.
func TestScale(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		f := &fleet{T: t}
		f.start()
		f.idle()
		f.connectAll()
		f.exchange()
		f.loseNode()
	})
}

func (f *fleet) start() {
	servers := memory.New(memory.Faults{Delay: 2 * time.Millisecond, Lag: 4 * time.Millisecond})
	gate := access.NewGate(access.Config{Listeners: map[string]access.Policy{"plain": {Anonymous: true}}}, nil)
	f.nodes = make([]*Engine, *scaleNodes)
	err := flow.Each(len(f.nodes), func(i int) (err error) {
		opened := servers.Open()
		f.Cleanup(opened.Close)
		f.nodes[i], err = Start(f.Context(), Config{
			Seams: f.count(opened.Seams()), Gate: gate, Partitions: len(f.nodes), Shards: 1, OpenFiles: math.MaxInt32,
			NodeName: fmt.Sprint(i), Logger: slog.New(slog.DiscardHandler),
		})
		if err == nil {
			f.Cleanup(f.nodes[i].Abort)
		}
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	f.await("every node leads a partition", func() bool {
		for _, e := range f.nodes {
			if len(e.NodeState().Partitions) != 1 {
				return false
			}
		}
		return true
	})
}

// await returns how long it took.
func (f *fleet) await(what string, holds func() bool) time.Duration {
	began := time.Now()
	for !holds() {
		if time.Sleep(time.Millisecond); time.Since(began) > 2*time.Minute {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
	return time.Since(began)
}

// pace takes steps at a rate, and returns how long after the last it took until each had two answers.
func (f *fleet) pace(what string, steps, perSecond int, step func(i int)) time.Duration {
	const tick = 100 * time.Microsecond
	f.reset()
	want := f.answers.Load() + 2*int64(steps)
	for i := range steps {
		if step(i); (i+1)%(perSecond/int(time.Second/tick)) == 0 {
			time.Sleep(tick)
		}
	}
	return f.await(what, func() bool { return f.answers.Load() >= want })
}

func (f *fleet) idle() {
	const seconds = 2
	f.reset()
	time.Sleep(seconds * time.Second)
	f.Logf("%d idle nodes write %d records a second, and catch up %d times", len(f.nodes), f.records.Load()/seconds, f.catchUps.Load()/seconds)
}

func (f *fleet) connect(node *Engine, hello codec.Connect, filter string) *device {
	d := &device{answers: &f.answers}
	d.wake.L, hello.Version = &d.mu, codec.V311
	d.send(&hello)
	d.send(&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: filter, QoS: 1}}})
	if !node.Admit() {
		f.Fatalf("there is no room for %s", hello.ClientID)
	}
	node.Handle(transport.Accepted{Conn: d, Peer: transport.Peer{Listener: "plain"}, Deadline: time.Now().Add(time.Minute)})
	return d
}

// connectAll gives each device a persistent session, a will and a subscription.
func (f *fleet) connectAll() {
	took := f.pace("all are subscribed", *scaleDevices, connectRate, func(i int) {
		hello := codec.Connect{ClientID: fmt.Sprint("device-", i), Will: &codec.Will{Topic: "gone", QoS: 1}}
		f.devices = append(f.devices, f.connect(f.nodes[i%len(f.nodes)], hello, fmt.Sprint("to/", i)))
	})
	each := func(n *atomic.Int64) float64 { return float64(n.Load()) / float64(len(f.devices)) }
	f.Logf("%d devices at %d a second: the last waited %v; each took %.1f records, %.2f writes and %.2f catch-ups",
		len(f.devices), connectRate, took, each(&f.records), each(&f.tableWrites), each(&f.catchUps))
}

// exchange has devices publish to others, all picked at random.
func (f *fleet) exchange() {
	messages, dice := int(messageRate*scaleFor.Seconds()), rand.New(rand.NewPCG(1, 1))
	sent, due, payload := make([]uint16, len(f.devices)), make([]int64, len(f.devices)), make([]byte, 64)
	took := f.pace("all messages are acknowledged and delivered", messages, messageRate, func(int) {
		from, to := dice.IntN(len(f.devices)), dice.IntN(len(f.devices))
		sent[from]++
		due[to]++
		f.devices[from].send(&codec.Publish{Topic: fmt.Append(nil, "to/", to), Payload: payload, QoS: 1, PacketID: sent[from]})
	})
	for i, d := range f.devices {
		if got := d.received.Load(); got != due[i] {
			f.Fatalf("device %d got %d messages, want %d", i, got, due[i])
		}
	}
	each := func(n *atomic.Int64) float64 { return float64(messages) / float64(n.Load()) }
	f.Logf("%d messages at %d a second: the last took %v; an append to the log had %.1f, to an inbox %.1f and to the Store %.0f",
		messages, messageRate, took, each(&f.logAppends), each(&f.inboxAppends), each(&f.storeAppends))
}

func (f *fleet) loseNode() {
	before := f.answers.Load()
	watcher := f.connect(f.nodes[1], codec.Connect{ClientID: "watcher"}, "gone")
	f.await("the watcher is subscribed", func() bool { return f.answers.Load() == before+2 })
	wills := int64(len(f.devices)+len(f.nodes)-1) / int64(len(f.nodes))
	f.reset()
	f.nodes[0].Abort()
	first := f.await("a will has come", func() bool { return watcher.received.Load() > 0 })
	rest := f.await("all wills have come", func() bool { return watcher.received.Load() >= wills })
	time.Sleep(time.Second)
	if got := watcher.received.Load(); got != wills {
		f.Errorf("%d wills have come, want %d", got, wills)
	}
	scans := float64(f.claimScans.Load()) / float64(len(f.nodes)-1)
	if scans > 1 {
		f.Errorf("each node read all claims %.1f times, which must not grow with the dead node's clients", scans)
	}
	f.Logf("a dead node's %d wills: the first after %v, the last %v later; each took %.1f records; each node read all claims %.1f times",
		wills, first, rest, float64(f.records.Load())/float64(wills), scans)
}

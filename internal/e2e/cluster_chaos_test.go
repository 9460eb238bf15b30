//go:build unix

package e2e

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// What a node logs when another goes, and when it is back itself.
const (
	nodeLeft = "a node has left the cluster"
	rejoined = "this node has joined the cluster again"
)

func TestClusterLosesNothingToCrashes(t *testing.T) {
	t.Parallel() // it mostly waits for leases
	weir.Binary(t)
	fleet.Rounds(t, func(t *testing.T, seed uint64) {
		k, r := kafka.Start(t, kafka.Options{}), redis.Start(t)
		c := startChaos(newCluster(t, shortLease, k.Brokers[0], r.Addr), seed, fleet.Options{})
		defer c.fleet.Close()

		faults := []struct {
			name  string
			cause func()
		}{
			{"two nodes are killed", c.killTwo},
			{"a node freezes", c.freezeNode},
			{"a node is replaced", c.replaceNode},
			{"Kafka is killed", func() { c.restartKafka(k) }},
			{"Redis is killed, and a node", func() { c.restartRedis(r) }},
			{"Kafka and Redis hang", func() { c.hang(k, r) }},
		}
		began := time.Now()
		for _, i := range c.random.Perm(len(faults)) {
			if c.load() != nil {
				break // Verify says why
			}
			t.Logf("after %v: %s", time.Since(began).Round(time.Second), faults[i].name)
			faults[i].cause()
		}
		c.fleet.Cover(func() {
			if c.load() == nil {
				c.killTwo()
			}
		})
		c.fleet.Verify(t)
	})
}

// The guarantees assume that Redis keeps what it has confirmed.
func TestCheckerCatchesARedisThatForgets(t *testing.T) {
	r := redis.Start(t)
	c := startChaos(sharedCluster(t, longLease, r), 1, fleet.Options{Rest: 20 * time.Millisecond, LastMessages: 100})
	defer c.fleet.Close()
	check(t, c.fleet.Strand())
	r.Kill()
	check(t, os.RemoveAll(r.Dir))
	check(t, os.Mkdir(r.Dir, 0o700))
	r.Restart()
	check(t, c.fleet.Recall())

	report, err := c.fleet.Finish()
	check(t, err)
	if !slices.ContainsFunc(report.Violations, func(v fleet.Violation) bool { return v.Rule == fleet.Delivered }) {
		t.Errorf("the loss went unnoticed: %v", report)
	}
}

// chaos is a cluster under a fleet's load. Each of its faults leaves three nodes.
type chaos struct {
	*cluster
	random   *rand.Rand
	fleet    *fleet.Fleet
	balancer *fleet.Switch
	// nodes are those that the balancer leads to.
	nodes []*weir.Broker
}

func startChaos(of *cluster, seed uint64, load fleet.Options) *chaos {
	c := &chaos{cluster: of, random: rand.New(rand.NewPCG(seed, 0)), balancer: fleet.NewSwitch()}
	c.balance(c.start("a", "b", "c")...)
	c.fleet = fleet.StartWith(seed, c.balancer.Dial, load)
	return c
}

// balance spreads new connections over the nodes, and over any that it adds.
func (c *chaos) balance(added ...*weir.Broker) {
	c.nodes = append(c.nodes, added...)
	var dials []fleet.Dial
	for _, node := range c.nodes {
		dials = append(dials, fleet.TCP(node.Addr("mqtt")))
	}
	c.balancer.Set(fleet.AnyOf(dials...))
}

// victim takes a node out of the balancer.
func (c *chaos) victim() *weir.Broker {
	i := c.random.IntN(len(c.nodes))
	node := c.nodes[i]
	c.nodes = slices.Delete(c.nodes, i, i+1)
	c.balance()
	return node
}

func (c *chaos) upTo(d time.Duration) time.Duration { return time.Duration(c.random.Int64N(int64(d))) }

// load lets traffic flow up to some point between two checkpoints.
func (c *chaos) load() error {
	return c.fleet.Load(fleet.Life{Time: time.Second + c.upTo(time.Second), Messages: 500})
}

// pause is part of the schedule: it decides when the next thing happens.
func (c *chaos) pause(d time.Duration) { <-time.After(d) }

func (c *chaos) kill(node *weir.Broker) {
	c.fleet.Crash(node.Kill)
	if code := node.Process.Wait(); code != killed {
		c.t.Fatalf("weir had exited by itself, with %d", code)
	}
}

// awaitDeparture returns once the others know that a node has gone through fault.
func (c *chaos) awaitDeparture(fault func()) {
	witness := c.nodes[0]
	before := countLogged(nodeLeft, witness)
	fault()
	eventually(c.t, "the node is missed", func() bool { return countLogged(nodeLeft, witness) > before })
}

// killTwo kills a survivor while it takes over from the first, and brings both
// back under their names while the second's lease still runs.
func (c *chaos) killTwo() {
	first := c.victim()
	c.awaitDeparture(func() { c.kill(first) })
	c.pause(c.upTo(500 * time.Millisecond))
	second := c.victim()
	c.awaitDeparture(func() {
		c.kill(second)
		weir.RestartTogether(first, second)
		c.balance(first, second)
	})
}

// freezeNode wakes a node, with all that it has buffered, after its clients and
// its work have gone to the others.
func (c *chaos) freezeNode() {
	node := c.victim()
	before := countLogged(rejoined, node)
	c.fleet.Crash(func() {
		c.awaitDeparture(func() { node.Process.Signal(syscall.SIGSTOP) })
		c.pause(c.upTo(2 * time.Second))
		node.Process.Signal(syscall.SIGCONT)
	})
	eventually(c.t, "the frozen node has rejoined", func() bool { return countLogged(rejoined, node) > before })
	awaitReady(c.t, node)
	c.balance(node)
}

// replaceNode is a rolling update, which has four nodes for a moment.
func (c *chaos) replaceNode() {
	added, old := c.start("new")[0], c.victim()
	c.balance(added)
	c.pause(c.upTo(time.Second))
	c.awaitDeparture(func() { c.fleet.Crash(old.Stop) })
}

// restartRedis has a node die with what it could not save.
func (c *chaos) restartRedis(r *redis.Server) {
	node := c.victim()
	c.awaitDeparture(func() {
		c.fleet.Outage(func() {
			r.Kill()
			awaitMissing(c.t, "Redis", node, c.nodes[0], c.nodes[1])
			c.kill(node)
			c.pause(c.upTo(2 * time.Second))
			r.Restart()
			awaitReady(c.t, c.nodes...)
		})
		node.Restart()
	})
	c.balance(node)
}

// hang has the servers carry out requests for which the nodes no longer wait.
func (c *chaos) hang(k *kafka.Server, r *redis.Server) {
	signal := func(s syscall.Signal) {
		check(c.t, k.Signal(s))
		r.Signal(s)
	}
	c.fleet.Outage(func() {
		signal(syscall.SIGSTOP)
		for _, node := range c.nodes {
			eventually(c.t, "a node gives up a request", func() bool { return !isReady(node) })
		}
		c.pause(c.upTo(time.Second))
		signal(syscall.SIGCONT)
		awaitReady(c.t, c.nodes...)
	})
}

// restartKafka silences every node for more than a lease, which must cost none of
// them its place and no client its connection. It is no Crash, so the checker
// allows no will for it.
func (c *chaos) restartKafka(k *kafka.Server) {
	var bystanders []*wire.Client
	for i, node := range c.nodes {
		client := wire.Dial(c.t, node.Addr("mqtt"), codec.V5)
		// The fleet knows no such will, so it would report one.
		client.Connect(codec.Connect{ClientID: "bystander-" + strconv.Itoa(i), Will: &codec.Will{Topic: "will/bystander", Payload: []byte("bystander"), QoS: 1}})
		bystanders = append(bystanders, client)
	}
	departures := countLogged(nodeLeft, c.nodes...)
	c.fleet.Outage(func() {
		k.Kill()
		c.pause(c.lease + c.upTo(time.Second))
		awaitMissing(c.t, "Kafka", c.nodes...)
		k.Restart()
		awaitReady(c.t, c.nodes...)
	})
	if c.load() != nil {
		return
	}
	c.fleet.Hush(c.lease * 5 / 4) // it takes a steady lease before any node could be declared dead
	if countLogged(nodeLeft, c.nodes...) > departures {
		c.t.Error("Kafka's outage cost a node its place")
	}
	for _, client := range bystanders {
		client.Ping()
		leave(client)
	}
}

//go:build linux

package e2e

import (
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/proxy"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// soakFault leaves the cluster whole again.
type soakFault struct {
	name  string
	cause func(*soak)
}

var soakFaults = []soakFault{
	{"a node is killed", (*soak).killNode},
	{"a Kafka leader is killed", (*soak).killLeader},
	{"Redis fails over", (*soak).failOver},
	{"extensions are reloaded", (*soak).reload},
	{"a node is cut off from Kafka", func(s *soak) {
		s.cutOff(func(n *soakNode) []*proxy.Proxy { return n.toKafka })
	}},
	// Nodes have no link to each other: they hear each other through one broker.
	{"a node is cut off from its peers", func(s *soak) {
		s.cutOff(func(n *soakNode) []*proxy.Proxy { return []*proxy.Proxy{n.toKafka[s.leader("table.members", 0)]} })
	}},
	{"a node is cut off from a leader of the log", func(s *soak) {
		s.cutOff(func(n *soakNode) []*proxy.Proxy { return []*proxy.Proxy{n.toKafka[s.logLeader()]} })
	}},
	{"a node is cut off from Redis", func(s *soak) {
		s.cutOff(func(n *soakNode) []*proxy.Proxy { return n.toRedis })
	}},
	{"a node is cut off from everything", func(s *soak) {
		s.cutOff(func(n *soakNode) []*proxy.Proxy {
			return slices.Concat(n.toKafka, n.toRedis, []*proxy.Proxy{n.toHook, n.forClient})
		})
	}},
}

// victim picks any node until the rolling restart. After that a leak has to add up
// somewhere: a keeps its engine, b its process, and only c is killed.
func (s *soak) victim(spared int) *soakNode {
	if !s.rolled {
		spared = 0
	}
	return s.nodes[spared+s.random.IntN(len(s.nodes)-spared)]
}

func (s *soak) logLeader() int { return s.leader("messages", s.random.IntN(soakPartitions)) }

// lose has a node fail, and sees that the others carry on without it until it is mended.
func (s *soak) lose(n *soakNode, fail, mend func()) {
	n.out = true
	s.balance()
	witness := s.serving()[0].Broker
	departures := countLogged(nodeLeft, witness)
	// Its clients may be refused elsewhere until it is out.
	s.fleet.Outage(func() {
		s.flow(0)
		s.fleet.Crash(fail)
		began := time.Now()
		s.await(n.name+" is missed", func() bool { return countLogged(nodeLeft, witness) > departures })
		s.expectDispatch()
		s.t.Logf("  every partition is dispatched without %s after %v", n.name, time.Since(began).Round(time.Second))
		s.flow(s.upTo(2 * time.Second))
		mend()
		s.awaitReady()
	})
	n.out = false
	s.balance()
}

// soakProbe is a topic that none of the fleet's filters match.
const soakProbe = "$probe"

// probe publishes under so many client IDs that no partition is left out.
func (s *soak) probe() (messages int) {
	for nodes := s.serving(); messages < 4*soakPartitions; messages++ {
		publisher := wire.Dial(s.t, nodes[messages%len(nodes)].address, codec.V5)
		publisher.Connect(*soakConnect(fmt.Sprint("probe-", messages), soakUser, soakPassword))
		publisher.Publish(message(soakProbe, fmt.Sprint(messages), false))
		leave(publisher)
		publisher.Close()
	}
	return messages
}

// expectDispatch requires a persistent session to get a message through every partition.
func (s *soak) expectDispatch() {
	reader := wire.Dial(s.t, s.serving()[0].address, codec.V5)
	defer reader.Close()
	connect := soakConnect("probe-reader", soakUser, soakPassword)
	connect.Properties = connect.Properties.AddNumber(codec.PropSessionExpiry, 1)
	reader.Connect(*connect)
	reader.Subscribe(soakProbe, 1)
	for got, sent := map[string]bool{}, s.probe(); len(got) < sent; {
		got[string(reader.Receive().Payload)] = true
	}
}

func (s *soak) killNode() {
	n := s.victim(2)
	s.lose(n, n.Kill, n.Restart)
}

// cutOff either resets a node's connections or has them fall silent.
func (s *soak) cutOff(from func(*soakNode) []*proxy.Proxy) {
	n, set, how := s.victim(1), (*proxy.Proxy).SetSilent, "fall silent"
	if s.random.IntN(3) == 0 {
		set, how = (*proxy.Proxy).SetDown, "are reset"
	}
	s.t.Logf("  the links of %s %s", n.name, how)
	links, rejoins := from(n), countLogged(rejoined, n.Broker)
	cut := func(off bool) {
		for _, link := range links {
			set(link, off)
		}
	}
	s.lose(n, func() { cut(true) }, func() {
		cut(false)
		s.await(n.name+" has rejoined", func() bool { return countLogged(rejoined, n.Broker) > rejoins })
	})
}

func (s *soak) roll() {
	for _, n := range s.nodes {
		s.lose(n, n.Stop, n.Restart)
	}
	s.rolled = true
}

// outage is a server's, which is the same for all nodes and must cost none its place.
func (s *soak) outage(during func()) {
	departures := countLogged(nodeLeft, s.nodes[0].Broker, s.nodes[1].Broker)
	s.fleet.Outage(func() {
		s.flow(0)
		during()
		s.awaitReady()
		s.expectDispatch()
	})
	if countLogged(nodeLeft, s.nodes[0].Broker, s.nodes[1].Broker) > departures {
		s.t.Error("a server's outage cost a node its place")
	}
}

func (s *soak) killLeader() {
	i := s.logLeader()
	partitions := func(wanted func(*sarama.PartitionMetadata) bool) bool {
		return slices.ContainsFunc(s.metadata().Topics, func(topic *sarama.TopicMetadata) bool { return slices.ContainsFunc(topic.Partitions, wanted) })
	}
	s.outage(func() {
		s.brokers[i].Kill()
		began := time.Now()
		s.await("Kafka has other leaders", func() bool {
			return !partitions(func(p *sarama.PartitionMetadata) bool { return p.Leader == int32(i+1) })
		})
		s.awaitReady()
		s.expectDispatch()
		s.t.Logf("  every partition is dispatched without broker %d after %v", i+1, time.Since(began).Round(time.Second))
		s.brokers[i].Restart()
		s.await("every replica is in sync", func() bool {
			return !partitions(func(p *sarama.PartitionMetadata) bool { return len(p.Isr) < len(s.brokers) })
		})
	})
}

// failOver has writes wait until the old primary is back, as the new one's replica.
func (s *soak) failOver() {
	old, next := s.redis[0], s.redis[1]
	_, port, err := net.SplitHostPort(next.Addr)
	check(s.t, err)
	s.sentinel.AwaitAnswer("master-link-status:ok", "SENTINEL", "REPLICAS", redis.MasterName)
	s.outage(func() {
		old.Kill()
		s.sentinel.AwaitAnswer(port, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", redis.MasterName)
		old.Restart()
		next.AwaitAnswer("state=online", "INFO", "replication")
	})
	slices.Reverse(s.redis)
}

//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/internal/testrig/daemon"
	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/proxy"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
)

const (
	soakCluster    = "soak"
	soakPartitions = 4
	// soakPatience covers the slowest recovery, and the sweep that comes once a minute.
	soakPatience = 3 * time.Minute
)

// soak is a cluster as the manual has it, with a network that can be cut for each node.
type soak struct {
	t      *testing.T
	random *rand.Rand

	brokers []*kafka.Server
	// redis has the primary and then its replica.
	redis    []*redis.Server
	sentinel *redis.Server
	hook     *soakHook
	nodes    []*soakNode

	balancer *fleet.Switch
	fleet    *fleet.Fleet
	// version is that of the password file, the policy and the integration's entry.
	version int
	rolled  bool
	// hastened are the topics that hastenKafka has seen to.
	hastened map[string]bool
}

type soakNode struct {
	*weir.Broker
	name, address     string
	toKafka, toRedis  []*proxy.Proxy
	toHook, forClient *proxy.Proxy
	// out says that the balancer does not lead to it.
	out bool
}

func startSoak(t *testing.T, seed uint64) *soak {
	weir.Binary(t)
	s := &soak{t: t, random: rand.New(rand.NewPCG(seed, 0)), balancer: fleet.NewSwitch(), hook: newSoakHook(t), hastened: map[string]bool{}}
	s.brokers = kafka.StartCluster(t, 3)
	const needsReplica = "min-replicas-to-write 1"
	primary := redis.Start(t, needsReplica)
	s.redis = []*redis.Server{primary, primary.StartReplica(needsReplica)}
	s.sentinel = primary.StartSentinel("sentinel down-after-milliseconds "+redis.MasterName+" 3000", "sentinel failover-timeout "+redis.MasterName+" 10000")
	s.await("Kafka has three brokers", func() bool { return len(s.metadata().Brokers) == len(s.brokers) })

	addresses, err := daemon.FreeAddresses(3)
	check(t, err)
	var brokers []*weir.Broker
	for i, name := range []string{"a", "b", "c"} {
		n := &soakNode{
			Broker: weir.Prepare(t, weir.Options{Env: []string{fmt.Sprint("GODEBUG=memprofilerate=", soakSampleBytes)}}), name: name, address: addresses[i],
			toKafka: proxy.StartKafkaCluster(t, s.brokers[0].Brokers[0], s.brokers[1].Brokers[0], s.brokers[2].Brokers[0]),
			toRedis: proxy.StartSentinel(t, s.sentinel.Addr, s.redis[0].Addr, s.redis[1].Addr),
			toHook:  proxy.Start(t, s.hook.Listener.Addr().String()), forClient: proxy.Start(t, addresses[i]),
		}
		s.configure(n)
		s.nodes, brokers = append(s.nodes, n), append(brokers, n.Broker)
	}
	weir.RestartTogether(brokers...)
	s.awaitReady()
	for _, n := range s.nodes {
		if log := n.Process.Stderr.String(); strings.Contains(log, "weakens a guarantee") {
			t.Fatalf("the servers are not set up as the guarantees assume:\n%s", log)
		}
	}
	s.awaitHook() // which makes the integration's streams
	s.hastenKafka()
	return s
}

func (n *soakNode) config(version int) string {
	return fmt.Sprintf(`listeners: {mqtt: {type: tcp, address: %q}}
clients: {applications: [%q]}
auth: {chain: [users]}
acl: {policies: policies}
extensions:
  users: {use: basic, config: {file: passwords}}
integrations:
  hook: {use: http, topics: ["#", %q], config: {url: "http://%s/%s/%d", batch: 100, payload_encoding: base64}}
cluster:
  name: %s
  node_id: %s
  partitions: %d
  drain_time: 5s
  kafka: {brokers: [%q, %q, %q]}
  redis: {addresses: [%q], sentinel: {master: %s}}
`, n.address, fleet.Applications, soakProbe, n.toHook.Addr, n.name, version, soakCluster, n.name, soakPartitions,
		n.toKafka[0].Addr, n.toKafka[1].Addr, n.toKafka[2].Addr, n.toRedis[0].Addr, redis.MasterName)
}

// serving returns the nodes that the balancer leads to.
func (s *soak) serving() []*soakNode {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(n *soakNode) bool { return n.out })
}

func (s *soak) balance() {
	var dials []fleet.Dial
	for _, n := range s.serving() {
		dials = append(dials, fleet.TCP(n.forClient.Addr))
	}
	s.balancer.Set(fleet.AnyOf(dials...))
}

func (s *soak) awaitReady() {
	for _, n := range s.nodes {
		s.await(n.name+" is ready", func() bool { return isReady(n.Broker) })
	}
}

// flow returns after a time in which messages were acknowledged, with one in flight.
func (s *soak) flow(d time.Duration) {
	if s.fleet.Load(fleet.Life{Time: d, Messages: 1 + int(d/time.Second)}) != nil {
		s.fleet.Verify(s.t) // which says why
		s.t.FailNow()
	}
}

func (s *soak) upTo(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }

// await is eventually for what may take long, and costs much to ask.
func (s *soak) await(what string, holds func() bool) {
	s.t.Helper()
	if !soakPoll(250*time.Millisecond, holds) {
		s.t.Fatalf("gave up waiting until %s", what)
	}
}

func soakPoll(every time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(soakPatience); !holds(); <-time.After(every) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// askKafka repeats a question until it is answered, past all proxies.
func (s *soak) askKafka(ask func(sarama.Client) error) {
	s.t.Helper()
	var (
		addresses []string
		err       error
	)
	for _, b := range s.brokers {
		addresses = append(addresses, b.Brokers...)
	}
	config := sarama.NewConfig()
	config.Metadata.AllowAutoTopicCreation = false
	answered := soakPoll(250*time.Millisecond, func() bool {
		var client sarama.Client
		if client, err = sarama.NewClient(addresses, config); err == nil {
			defer client.Close()
			err = ask(client)
		}
		return err == nil
	})
	if !answered {
		s.t.Fatal(err)
	}
}

func (s *soak) metadata() (all *sarama.MetadataResponse) {
	s.t.Helper()
	s.askKafka(func(client sarama.Client) (err error) {
		b := client.LeastLoadedBroker()
		if b == nil {
			return sarama.ErrOutOfBrokers
		}
		all, err = b.GetMetadata(sarama.NewMetadataRequest(client.Config().Version, nil))
		return err
	})
	return all
}

// leader returns the index of the broker that leads one of the cluster's partitions.
func (s *soak) leader(topic string, partition int) (index int) {
	s.askKafka(func(client sarama.Client) error {
		b, err := client.Leader(soakCluster+"."+topic, int32(partition))
		if err == nil {
			index = int(b.ID()) - 1
		}
		return err
	})
	return index
}

// hastenKafka has segments end after seconds, where Weir asks for minutes or an hour.
// Kafka frees and compacts only those that have ended, and so does that during the faults.
func (s *soak) hastenKafka() {
	settings := map[string]sarama.IncrementalAlterConfigsEntry{
		"segment.ms": {Value: new("20000")}, "min.cleanable.dirty.ratio": {Value: new("0.1")}, "file.delete.delay.ms": {Value: new("500")},
	}
	s.askKafka(func(client sarama.Client) error {
		admin, err := sarama.NewClusterAdminFromClient(client)
		if err != nil {
			return err
		}
		topics, err := client.Topics()
		for _, topic := range topics {
			if err == nil && !s.hastened[topic] {
				err = admin.IncrementalAlterConfig(sarama.TopicResource, topic, settings, false)
				s.hastened[topic] = err == nil
			}
		}
		return err
	})
}

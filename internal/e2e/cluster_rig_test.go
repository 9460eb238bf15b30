//go:build unix

package e2e

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
)

const (
	// shortLease is for tests that wait for one to end, and outlasts the stalls of a
	// busy machine. longLease outlasts every wait, so a test that passes with it has
	// waited for none.
	shortLease = 8 * time.Second
	longLease  = 10 * time.Minute
)

// cluster is what the nodes of one have in common.
type cluster struct {
	t            *testing.T
	name         string
	lease        time.Duration
	kafka, redis string
}

func newCluster(t *testing.T, lease time.Duration, kafka, redis string) *cluster {
	return &cluster{t: t, name: "e2e-" + rand.Text()[:8], lease: lease, kafka: kafka, redis: redis}
}

// sharedCluster uses the Kafka of all tests, and leaves no topic in it.
func sharedCluster(t *testing.T, lease time.Duration, r *redis.Server) *cluster {
	t.Helper()
	c := newCluster(t, lease, kafka.Shared(t)[0], r.Addr)
	t.Cleanup(func() {
		admin := c.admin()
		defer admin.Close()
		for _, topic := range c.topics("") {
			_ = admin.DeleteTopic(topic) // a node may just have had it deleted
		}
	})
	return c
}

func (c *cluster) node(id string) weir.Options {
	return weir.Options{Config: weir.Listeners + fmt.Sprintf(`clients: {applications: [%q]}
cluster:
  name: %s
  node_id: %s
  lease: %v
  partitions: 4
  kafka: {brokers: [%q]}
  redis: {addresses: [%q]}
`, fleet.Applications, c.name, id, c.lease, c.kafka, c.redis)}
}

// start starts nodes at the same moment.
func (c *cluster) start(ids ...string) []*weir.Broker {
	c.t.Helper()
	var options []weir.Options
	for _, id := range ids {
		options = append(options, c.node(id))
	}
	return weir.StartTogether(c.t, options...)
}

func (c *cluster) admin() sarama.ClusterAdmin {
	c.t.Helper()
	return kafkaAdmin(c.t, []string{c.kafka})
}

func kafkaAdmin(t *testing.T, brokers []string) sarama.ClusterAdmin {
	t.Helper()
	config := sarama.NewConfig()
	config.Admin.Timeout = weir.Patience
	admin, err := sarama.NewClusterAdmin(brokers, config)
	check(t, err)
	return admin
}

// topics lists those whose names go on with prefix after the cluster's.
func (c *cluster) topics(prefix string) []string {
	c.t.Helper()
	client, err := sarama.NewClient([]string{c.kafka}, sarama.NewConfig())
	check(c.t, err)
	defer client.Close()
	all, err := client.Topics()
	check(c.t, err)
	return slices.DeleteFunc(all, func(topic string) bool { return !strings.HasPrefix(topic, c.name+"."+prefix) })
}

func awaitReady(t *testing.T, nodes ...*weir.Broker) {
	t.Helper()
	for _, node := range nodes {
		eventually(t, node.Admin()+" is ready", func() bool { return isReady(node) })
	}
}

// awaitMissing waits until each node's /readyz names a server.
func awaitMissing(t *testing.T, server string, nodes ...*weir.Broker) {
	t.Helper()
	for _, node := range nodes {
		eventually(t, node.Admin()+" misses "+server, func() bool {
			status, body := node.Get("/readyz")
			return status == 503 && strings.Contains(body, server)
		})
	}
}

func countLogged(text string, nodes ...*weir.Broker) (count int) {
	for _, node := range nodes {
		count += strings.Count(node.Process.Stderr.String(), text)
	}
	return count
}

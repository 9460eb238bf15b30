//go:build unix

package e2e

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/daemon"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// kinds has a client ID for each place in which a mailbox can be.
var kinds = []string{"device", "app-1"}

func TestClusterServesAsOneBroker(t *testing.T) {
	c := sharedCluster(t, longLease, redis.Start(t))
	nodes := c.start("a", "b")
	a, b := nodes[0].Addr("mqtt"), nodes[1].Addr("mqtt")

	for _, qos := range []string{"0", "1", "2"} {
		t.Run("Mosquitto's clients at QoS "+qos, func(t *testing.T) {
			topic := "greeting/" + qos
			finish(t, tool(t, "mosquitto_pub", a, "-q", "1", "-t", topic, "-r", "-m", "kept"))
			subscriber := tool(t, "mosquitto_sub", b, "-q", qos, "-t", topic, "-C", "2", "-F", "%r %p")
			subscriber.Await(subscriber.Stdout, "kept")
			finish(t, tool(t, "mosquitto_pub", a, "-q", qos, "-t", topic, "-m", "live"))
			if got, want := finish(t, subscriber), "1 kept\n0 live\n"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}

	t.Run("the largest packet", func(t *testing.T) {
		const limit = 16 << 20
		largest := &codec.Publish{Topic: []byte("firmware"), Payload: make([]byte, limit), QoS: 1, Retain: true}
		largest.Payload = largest.Payload[largest.Size(codec.V5)-limit:]
		_, _ = rand.NewChaCha8([32]byte{}).Read(largest.Payload)
		expect := func(client *wire.Client) {
			t.Helper()
			if got := client.Receive(); !bytes.Equal(got.Payload, largest.Payload) {
				t.Fatalf("got %s, of %d bytes", wire.Describe(got), len(got.Payload))
			}
		}
		for _, id := range kinds {
			offline := resume(t, a, id, false)
			offline.Subscribe("firmware", 1)
			leave(offline)
		}
		// Whichever node dispatches it, one of these is on the other.
		live := []*wire.Client{connect(t, a), connect(t, b)}
		for _, client := range live {
			client.Subscribe("firmware", 1)
		}
		connect(t, a).Publish(largest)

		for _, client := range live {
			expect(client)
		}
		for _, id := range kinds {
			expect(resume(t, b, id, true))
		}
		late := connect(t, b)
		late.Subscribe("firmware", 1)
		expect(late)
	})
}

func TestClusterNodeHandsOverAtSIGTERM(t *testing.T) {
	c := sharedCluster(t, longLease, redis.Start(t))
	nodes := c.start("a", "b")
	leaving, staying := nodes[0], nodes[1]
	var clients []*wire.Client
	for _, id := range kinds {
		client := resume(t, leaving.Addr("mqtt"), id, false)
		client.Subscribe("news", 1)
		clients = append(clients, client)
	}
	publisher := connect(t, staying.Addr("mqtt"))
	publisher.Publish(message("news", "acknowledged", false))
	for _, client := range clients {
		client.Receive()
		client.Ping()
	}
	if inboxes := c.topics("inbox-"); len(inboxes) != 2 {
		t.Fatalf("two nodes have the inboxes %q", inboxes)
	}

	leaving.Stop()
	// Publishers are spread over the partitions, so some need one that has moved.
	const publishers = 16
	for range publishers {
		connect(t, staying.Addr("mqtt")).Publish(message("news", "later", false))
	}
	for i, id := range kinds {
		clients[i].ExpectDisconnect(codec.UseAnotherServer)
		client := resume(t, staying.Addr("mqtt"), id, true)
		for range publishers {
			expectMessage(t, client, message("news", "later", false))
		}
	}
	eventually(t, "one inbox is left", func() bool { return len(c.topics("inbox-")) == 1 })
}

func TestClusterSeesToWhatADeadNodeLeaves(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, shortLease, redis.Start(t))
	survivor := c.start("survivor")[0]
	inbox := c.topics("inbox-")
	victim := c.start("victim")[0]
	watcher := connect(t, survivor.Addr("mqtt"))
	watcher.Subscribe("status", 1)
	mortal := wire.Dial(t, victim.Addr("mqtt"), codec.V311)
	mortal.Connect(codec.Connect{CleanStart: true, Will: &codec.Will{Topic: "status", Payload: []byte("gone"), QoS: 1}})

	victim.Kill()
	expectMessage(t, watcher, message("status", "gone", false))
	eventually(t, "only the survivor has an inbox", func() bool { return slices.Equal(c.topics("inbox-"), inbox) })
}

func TestClusterNodeSaysWhichAddressIsWrong(t *testing.T) {
	r := redis.Start(t)
	free, err := daemon.FreeAddresses(1)
	check(t, err)
	for name, test := range map[string]struct {
		mistake         func(*cluster)
		server, address string
	}{
		"no Kafka":        {func(c *cluster) { c.kafka = free[0] }, "Kafka", free[0]},
		"no Redis":        {func(c *cluster) { c.redis = free[0] }, "Redis", free[0]},
		"Redis for Kafka": {func(c *cluster) { c.kafka = r.Addr }, "Kafka", r.Addr},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := *sharedCluster(t, longLease, r)
			test.mistake(&c)
			p := weir.Spawn(t, weir.Prepare(t, c.node("a")).Command())
			code := p.Wait()
			errs := slices.DeleteFunc(strings.Split(strings.TrimSpace(p.Stderr.String()), "\n"), func(line string) bool {
				return strings.Contains(line, "weakens a guarantee") || strings.Contains(line, "INFO")
			})
			if code != 1 || len(errs) != 1 || !strings.Contains(errs[0], test.server) || !strings.Contains(errs[0], test.address) {
				t.Errorf("got exit code %d and %q, want 1 and one error that names %s and %s", code, errs, test.server, test.address)
			}
		})
	}
}

func TestClusterNodeNamesWeakSettings(t *testing.T) {
	node := sharedCluster(t, longLease, redis.Start(t, "appendfsync everysec", "maxmemory-policy allkeys-lru")).start("a")[0]
	// The tests' Kafka is one broker.
	for _, setting := range []string{"appendfsync", "maxmemory-policy", "replication.factor", "min.insync.replicas"} {
		node.AwaitLog("setting=" + setting)
	}
	node.Stop()
	if got := countLogged("weakens a guarantee", node); got != 4 {
		t.Errorf("got %d warnings for 4 settings", got)
	}
}

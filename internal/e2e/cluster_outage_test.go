//go:build unix

package e2e

import (
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/proxy"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func TestClusterWaitsForKafka(t *testing.T) {
	t.Parallel()
	c := *sharedCluster(t, longLease, redis.Start(t))
	network := proxy.StartKafka(t, c.kafka) // the crash test kills a real one
	c.kafka = network.Addr
	nodes := c.start("a", "b")
	a, b := nodes[0], nodes[1]
	subscriber := resume(t, b.Addr("mqtt"), "subscriber", false)
	subscriber.Subscribe("news", 1)
	publisher := connect(t, a.Addr("mqtt"))

	network.SetDown(true)
	waiting := message("news", "sent without Kafka", false)
	waiting.PacketID = publisher.NextID()
	publisher.Send(waiting)
	firstTry := wire.Dial(t, a.Addr("mqtt"), codec.V5)
	firstTry.Send(&codec.Connect{Version: codec.V5, ClientID: "newcomer"})
	awaitMissing(t, "Kafka", nodes...)
	expectNoBlame(t, "Redis", nodes...)
	publisher.Ping() // which fails at a PUBACK (Stored)
	if reason := wire.Expect[*codec.Connack](firstTry).Reason; reason != codec.ServerUnavailable {
		t.Errorf("the CONNACK says %v", reason)
	}

	// Node a is the slower to find Kafka again, so what it has left to write for
	// the refused connection comes after the client has been accepted on b.
	a.Process.Signal(syscall.SIGSTOP)
	network.SetDown(false)
	awaitReady(t, b)
	newcomer := resume(t, b.Addr("mqtt"), "newcomer", false)
	a.Process.Signal(syscall.SIGCONT)

	if reason := publisher.AwaitAck(codec.TypePuback, waiting.PacketID); reason != codec.Success {
		t.Fatalf("the PUBACK says %v", reason)
	}
	expectMessage(t, subscriber, waiting)
	awaitReady(t, nodes...)
	for _, node := range nodes { // after this a has written, and b has read
		connect(t, node.Addr("mqtt"))
	}
	newcomer.Subscribe("news", 1) // One owner: the newest wins
}

func TestClusterWaitsForRedis(t *testing.T) {
	t.Parallel()
	r := redis.Start(t)
	nodes := sharedCluster(t, longLease, r).start("a", "b")
	subscriber := resume(t, nodes[1].Addr("mqtt"), "subscriber", false)
	subscriber.Subscribe("news", 1)
	publisher := connect(t, nodes[0].Addr("mqtt"))

	r.Kill()
	awaitMissing(t, "Redis", nodes...)
	expectNoBlame(t, "Kafka", nodes...)
	// Kafka takes messages until too many await their dispatch behind this one.
	waiting := message("news", "sent without Redis", false)
	publisher.Publish(waiting)
	answer := flood(t, publisher)

	r.Restart()
	check(t, next(t, answer))
	expectMessage(t, subscriber, waiting)
	awaitReady(t, nodes...)
}

func expectNoBlame(t *testing.T, server string, nodes ...*weir.Broker) {
	t.Helper()
	for _, node := range nodes {
		// A server that stalls is rightly blamed for a moment.
		eventually(t, "/readyz does not blame "+server, func() bool {
			_, body := node.Get("/readyz")
			return !strings.Contains(body, server)
		})
	}
}

// flood publishes until a message has to wait, and returns where the result of
// that one will come. On a slow machine it ends early, and proves less.
func flood(t *testing.T, publisher *wire.Client) <-chan error {
	t.Helper()
	const size, most, waitsAfter = 1 << 20, 128, 3 * time.Second
	bulk, answer := message("bulk", strings.Repeat("x", size), false), make(chan error, 1)
	for range most {
		bulk.PacketID = publisher.NextID()
		go func() {
			var p codec.Packet
			err := publisher.Write(bulk)
			if err == nil {
				p, err = publisher.Read()
			}
			if ack, ok := p.(*codec.Ack); err == nil && (!ok || ack.Reason.Failed()) {
				err = errors.New(wire.Describe(p))
			}
			answer <- err
		}()
		select {
		case err := <-answer:
			check(t, err)
		case <-time.After(waitsAfter):
			return answer
		}
	}
	t.Fatalf("%d MiB were taken, and the publisher never had to wait", most)
	return nil
}

//go:build unix

package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// integrationCount is the payloads "a1", "b1", "a2" and so on, of the publishers a and b.
type integrationCount struct{ last int }

// publish has both count on, and returns once all is acknowledged.
func (c *integrationCount) publish(t *testing.T, address, topic string, more int) {
	t.Helper()
	for _, name := range []string{"a", "b"} {
		client := wire.Dial(t, address, codec.V5)
		client.Connect(codec.Connect{ClientID: name, CleanStart: true})
		for n := range more {
			p := message(topic, fmt.Sprint(name, c.last+n+1), false)
			p.PacketID = client.NextID()
			client.Send(p)
		}
		for range more {
			if ack := wire.Expect[*codec.Ack](client); ack.Reason.Failed() {
				t.Fatalf("a message was refused: %v", ack.Reason)
			}
		}
		leave(client)
	}
	c.last += more
}

// expect reads until it has the whole count. Each publisher's payloads must first
// come in order; they may come again.
func (c *integrationCount) expect(t *testing.T, target string, read func() string) {
	t.Helper()
	for seen := map[rune]int{}; seen['a'] < c.last || seen['b'] < c.last; {
		var name rune
		var n int
		payload := read()
		if _, err := fmt.Sscanf(payload, "%c%d", &name, &n); err != nil || n > seen[name]+1 {
			t.Fatalf("%s got %q after number %d", target, payload, seen[name])
		}
		seen[name] = max(seen[name], n)
	}
}

// integrationHook is a web server that keeps the bodies which it accepts.
type integrationHook struct {
	*httptest.Server
	bodies chan string

	mu     sync.Mutex
	status func(*http.Request, string) int
}

func newIntegrationHook(t *testing.T) *integrationHook {
	h := &integrationHook{bodies: make(chan string, 100_000)}
	h.answer(func(*http.Request, string) int { return http.StatusOK })
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		h.mu.Lock()
		decide := h.status
		h.mu.Unlock()
		status := decide(r, string(body))
		if w.WriteHeader(status); status == http.StatusOK && r.Method != http.MethodHead {
			h.bodies <- string(body)
		}
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *integrationHook) answer(status func(r *http.Request, body string) int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.status = status
}

// integrationTopics are a test's own in the shared Kafka.
type integrationTopics struct {
	t               *testing.T
	address, prefix string
	client          sarama.Client
	admin           sarama.ClusterAdmin
}

func newIntegrationTopics(t *testing.T) *integrationTopics {
	k := &integrationTopics{t: t, address: kafka.Shared(t)[0], prefix: "e2e-" + rand.Text()[:8] + "-"}
	config := sarama.NewConfig()
	config.Producer.Return.Successes, config.Producer.Idempotent, config.Producer.RequiredAcks = true, true, sarama.WaitForAll
	config.Net.MaxOpenRequests, config.Producer.Retry.Max, config.Admin.Timeout = 1, 100, weir.Patience
	config.Consumer.MaxWaitTime = 100 * time.Millisecond
	var err error
	k.client, err = sarama.NewClient([]string{k.address}, config)
	check(t, err)
	k.admin, err = sarama.NewClusterAdminFromClient(k.client)
	check(t, err)
	t.Cleanup(func() {
		defer k.admin.Close()
		check(t, k.client.RefreshMetadata())
		all, err := k.client.Topics()
		check(t, err)
		for _, topic := range slices.DeleteFunc(all, func(topic string) bool { return !strings.HasPrefix(topic, k.prefix) }) {
			check(t, k.admin.DeleteTopic(topic))
		}
	})
	return k
}

func (k *integrationTopics) create(name string) (topic string) {
	topic = k.prefix + name
	check(k.t, k.admin.CreateTopic(topic, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false))
	eventually(k.t, topic+" has a leader", func() bool {
		_, err := k.client.GetOffset(topic, 0, sarama.OffsetNewest)
		return err == nil
	})
	return topic
}

func (k *integrationTopics) reader(topic string) (read func() string) {
	consumer, err := sarama.NewConsumerFromClient(k.client)
	check(k.t, err)
	partition, err := consumer.ConsumePartition(topic, 0, 0)
	check(k.t, err)
	k.t.Cleanup(func() { _ = partition.Close() })
	return func() string { return string(next(k.t, partition.Messages()).Value) }
}

// count is integrationCount.publish for Kafka.
func (k *integrationTopics) count(c *integrationCount, topic string, more int) {
	producer, err := sarama.NewSyncProducerFromClient(k.client)
	check(k.t, err)
	defer producer.Close()
	var records []*sarama.ProducerMessage
	for range more {
		c.last++
		for _, name := range []string{"a", "b"} {
			records = append(records, &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(name), Value: sarama.StringEncoder(fmt.Sprint(name, c.last))})
		}
	}
	check(k.t, producer.SendMessages(records))
}

func integrationPayloads(client *wire.Client) func() string {
	return func() string { return string(client.Receive().Payload) }
}

type integrationState struct {
	State               string
	Lag                 int
	Delivered, Rejected int
	DeadLetters         int    `json:"dead_letters"`
	LastError           string `json:"last_error"`
}

func awaitIntegration(t *testing.T, b *weir.Broker, name, what string, holds func(integrationState) bool) {
	t.Helper()
	eventually(t, name+" "+what, func() bool {
		var state integrationState
		b.Call("GET /integrations/"+name, "", &state)
		return holds(state)
	})
}

//go:build unix

package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/daemon"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// A node and its integrations share the test, as a secured Kafka is slow to start.
func TestANodeAndItsIntegrationsLogInOverTLS(t *testing.T) {
	t.Parallel()
	ca := certs.NewCA(t, "ca")
	server, own := ca.Leaf("server"), ca.Leaf("node")
	secured := kafka.Start(t, kafka.Options{
		CertFile: server.CertFile, KeyFile: server.KeyFile, ClientCAFile: ca.CertFile, Username: "weir", Password: "s3cret-kafka",
	})
	admin := kafkaAdmin(t, secured.Plain)
	defer admin.Close()
	check(t, admin.CreateTopic("lake", &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false))

	addresses, err := daemon.FreeAddresses(1)
	check(t, err)
	_, port, _ := net.SplitHostPort(addresses[0])
	redis.Start(t, "tls-port "+port, "user weir on >s3cret-redis ~* &* +@all", "requirepass for-others",
		fmt.Sprintf("tls-cert-file %q\ntls-key-file %q\ntls-ca-cert-file %q", server.CertFile, server.KeyFile, ca.CertFile))

	tls := fmt.Sprintf("tls: {ca_file: %q, cert_file: %q, key_file: %q, server_name: localhost}", ca.CertFile, own.CertFile, own.KeyFile)
	login := func(mechanism, password string) string {
		return fmt.Sprintf("brokers: [%q], %s, sasl: {mechanism: %s, username: weir, password: %s}", secured.Brokers[0], tls, mechanism, password)
	}
	b := weir.Start(t, weir.Options{Config: weir.Listeners + fmt.Sprintf(`cluster:
  partitions: 1
  kafka: {%[1]s}
  redis: {addresses: [%[2]q], %[3]s, username: weir, password: s3cret-redis, db: 3}
integrations:
  plain: {use: kafka, runtime: builtin, topics: [out], config: {%[4]s, topic: lake, key: plain}}
  scram: {use: kafka, runtime: builtin, topics: [out], config: {%[5]s, topic: lake, key: scram}}
  wrong: {use: kafka, runtime: builtin, topics: [out], config: {%[6]s, topic: lake}}
  back: {use: kafka, publish: [in/+], config: {%[1]s, in: {topics: [lake], to: "in/{key}"}}}
`, login("scram-sha-512", "s3cret-kafka"), addresses[0], tls,
		login("plain", "s3cret-kafka"), login("SCRAM-SHA-256", "s3cret-kafka"), login("plain", "s3cret-wrong"))})
	awaitReady(t, b)

	client := connect(t, b.Addr("mqtt"))
	client.Subscribe("in/+", 1)
	connect(t, b.Addr("mqtt")).Publish(message("out", "", false))
	got := []string{string(client.Receive().Topic), string(client.Receive().Topic)}
	if slices.Sort(got); !slices.Equal(got, []string{"in/plain", "in/scram"}) {
		t.Errorf("%q came back through Kafka", got)
	}

	awaitIntegration(t, b, "wrong", "is refused", func(s integrationState) bool { return strings.Contains(s.LastError, "uthentication") })
	_, state := b.CallAs(b.Token(), "GET /integrations", "")
	_, checked := b.CallAs(b.Token(), "POST /extensions/wrong/commands/check", "{}")
	if said := state + checked + b.Process.Stderr.String(); strings.Contains(said, "s3cret") || !strings.Contains(checked, "uthentication") {
		t.Errorf("a password is shown, or the check misses the wrong one:\n%s", said)
	}
}

package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/internal/testrig/certs"
)

func TestAClusterBecomesOptionsAndIsPrintedWithoutPasswords(t *testing.T) {
	ca := certs.NewCA(t, "ca")
	own := ca.Leaf("node")
	c := must(t)(load(t, fmt.Sprintf(`
cluster:
  name: fleet
  node_id: a
  lease: 3s
  partitions: 4
  kafka:
    brokers: ["127.0.0.1:1", "[::1]:2"]
    replication: 2
    stream_budget: 1GB
    tls: {ca_file: %q, cert_file: %q, key_file: %q, server_name: kafka}
    sasl: {mechanism: SCRAM-SHA-512, username: k, password: " hunter1 "}
  redis:
    addresses: ["localhost:3"]
    username: r
    password: ${S}
    db: 2
    buckets: 64
    tls: {enabled: true}
    sentinel: {master: m, username: s}
`, ca.CertFile, own.CertFile, own.KeyFile), "S=hunter2", "WEIR_CLUSTER__REDIS__SENTINEL__PASSWORD=hunter3"))

	equal(t, c.Options().Cluster, &core.Cluster{
		Name: "fleet", NodeID: "a", Lease: 3 * time.Second, Partitions: 4,
		Kafka: core.Kafka{
			Brokers: []string{"127.0.0.1:1", "[::1]:2"}, Replication: 2, StreamBudget: 1e9,
			TLS:  &core.ClientTLS{CAFile: ca.CertFile, CertFile: own.CertFile, KeyFile: own.KeyFile, ServerName: "kafka"},
			SASL: core.SASL{Mechanism: "scram-sha-512", Username: "k", Password: " hunter1 "},
		},
		Redis: core.Redis{
			Addresses: []string{"localhost:3"}, Username: "r", Password: "hunter2", DB: 2, Buckets: 64, TLS: &core.ClientTLS{},
			Sentinel: core.Sentinel{Master: "m", Username: "s", Password: "hunter3"},
		},
	})
	if text := printed(t, c); strings.Contains(text, "hunter") || strings.Count(text, "password: (hidden)") != 3 {
		t.Error(text)
	}
}

func TestVariablesAloneMakeACluster(t *testing.T) {
	c := must(t)(Load(Sources{Environ: []string{
		"WEIR_CLUSTER__KAFKA__BROKERS=localhost:1,localhost:2", "WEIR_CLUSTER__REDIS__ADDRESSES=localhost:3", "WEIR_CLUSTER__REDIS__DB=0",
		"WEIR_CLUSTER__KAFKA__TLS={enabled: false, server_name: kafka}", "WEIR_TEST_KAFKA=localhost:4",
	}}))
	want := core.DefaultCluster()
	want.Kafka.Brokers, want.Redis.Addresses = []string{"localhost:1", "localhost:2"}, []string{"localhost:3"}
	equal(t, c.Options().Cluster, &want)
}

func TestAnEmptyClusterIsNotOneNode(t *testing.T) {
	for _, text := range []string{"cluster:", "cluster: {}"} {
		_, err := load(t, text)
		expectLines(t, err, "weir.yaml:1: cluster.kafka.brokers: is missing", "weir.yaml:1: cluster.redis.addresses: is missing")
	}
}

func TestMistakesInACluster(t *testing.T) {
	const (
		kafka = "cluster:\n  redis: {addresses: ['localhost:1']}\n  kafka:\n    "
		redis = "cluster:\n  kafka: {brokers: ['localhost:1']}\n  redis:\n    "
		both  = redis + "addresses: ['localhost:2']\n  "
		named = kafka + "brokers: ['localhost:2']\n    "
	)
	for text, want := range map[string]string{
		both + "name: a.b":                                         `5: cluster.name: "a.b"…letters`,
		both + "node_id: a b":                                      `5: cluster.node_id: "a b"`,
		both + "\nlimits: {packet_size: 100MiB}":                   `6: limits.packet_size: …at most 96 MiB`,
		both + "lease: 10ms":                                       `5: cluster.lease: …1s to 10m`,
		both + "partitions: 5000":                                  `5: cluster.partitions: …1 to 1024`,
		both + "  db: -1":                                          `5: cluster.redis.db: …from 0 up`,
		both + "  username: weir":                                  `3: cluster.redis.password: is missing`,
		both + "  sentinel: {password: x}":                         `5: cluster.redis.sentinel.master: is missing`,
		both + "  tls: true":                                       `5: cluster.redis.tls: must hold keys…"enabled: ..."`,
		both + "  tls: {ca_file: ca.pem}":                          `5: cluster.redis.tls.ca_file: …correct the path`,
		both + "  tls: {ca_file: weir.yaml}":                       `5: cluster.redis.tls.ca_file: …no PEM block`,
		both + "  tls: {cert_file: weir.yaml}":                     `5: cluster.redis.tls.key_file: is missing`,
		redis + "address: localhost:1":                             `4: cluster.redis.address: unknown key…"addresses"`,
		redis + "addresses: ['redis://:hunter@localhost']":         `4: cluster.redis.addresses[0]: is a URL, but`,
		kafka + "brokers: localhost:2":                             `4: cluster.kafka.brokers: must be a list`,
		kafka + "brokers:\n    - localhost:2\n    - kafka":         `6: cluster.kafka.brokers[1]: "kafka"…"kafka:9092"`,
		kafka + "brokers: ['a:1,b:1']":                             `4: cluster.kafka.brokers[0]: …one address`,
		named + "sasl: {mechanism: gssapi}":                        `5: cluster.kafka.sasl.mechanism: …scram-sha-512`,
		named + "sasl: {username: a, password: b}":                 `5: cluster.kafka.sasl.mechanism: is missing`,
		named + "sasl: {mechanism: plain, username: a}":            `5: cluster.kafka.sasl.password: is missing`,
		named + "tls: {cert_file: weir.yaml, key_file: weir.yaml}": `5: cluster.kafka.tls.cert_file: …no PEM block`,
	} {
		t.Run(want, func(t *testing.T) {
			_, err := load(t, text)
			expectLines(t, err, "weir.yaml:"+want)
		})
	}
}

package kafka_test

import (
	"slices"
	"testing"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/kafka"
)

func TestASecuredKafkaKeepsItsTopicsAcrossAKill(t *testing.T) {
	ca := certs.NewCA(t, "ca")
	leaf := ca.Leaf("kafka")
	server := kafka.Start(t, kafka.Options{
		CertFile: leaf.CertFile, KeyFile: leaf.KeyFile, ClientCAFile: ca.CertFile, Username: "weir", Password: "secret",
	})
	config := sarama.NewConfig()
	config.Net.TLS.Enable, config.Net.TLS.Config = true, ca.ClientConfig(ca.Leaf("client"))
	config.Net.SASL.Enable, config.Net.SASL.User, config.Net.SASL.Password = true, "weir", "secret"
	admin, err := sarama.NewClusterAdmin(server.Brokers, config)
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	if err := admin.CreateTopic("kept", &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false); err != nil {
		t.Fatal(err)
	}

	server.Restart()
	client, err := sarama.NewClient(server.Plain, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if topics, err := client.Topics(); !slices.Contains(topics, "kept") {
		t.Errorf("topics after a restart: %q, %v", topics, err)
	}
}

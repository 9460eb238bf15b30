package kafka

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/IBM/sarama"

	rig "github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/proxy"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// topic is a test's own, in a Kafka that the integration reaches through a proxy.
type topic struct {
	t      testing.TB
	name   string
	client sarama.Client
	admin  sarama.ClusterAdmin
	*proxy.Proxy
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newTopic(t testing.TB, partitions int32, settings ...string) *topic {
	brokers, config := rig.Shared(t), sarama.NewConfig()
	config.Producer.Return.Successes, config.Producer.Partitioner = true, sarama.NewManualPartitioner
	config.Admin.Timeout, config.Metadata.Full, config.Metadata.Retry.Max = weir.Patience, false, 100
	config.Consumer.MaxWaitTime = 100 * time.Millisecond
	k := &topic{t: t, name: "test-" + rand.Text()[:8], client: must(sarama.NewClient(brokers, config)), Proxy: proxy.StartKafka(t, brokers[0])}
	k.admin = must(sarama.NewClusterAdminFromClient(k.client))
	detail := &sarama.TopicDetail{NumPartitions: partitions, ReplicationFactor: 1, ConfigEntries: map[string]*string{}}
	for i := 0; i < len(settings); i += 2 {
		detail.ConfigEntries[settings[i]] = &settings[i+1]
	}
	if err := k.admin.CreateTopic(k.name, detail, false); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = k.admin.DeleteTopic(k.name)
		_ = k.admin.Close()
	})
	for partition := range partitions {
		k.end(partition)
	}
	return k
}

// end waits for the leader of a new partition.
func (k *topic) end(partition int32) int64 {
	for tick, began := time.Tick(20*time.Millisecond), time.Now(); ; <-tick {
		if end, err := k.client.GetOffset(k.name, partition, sarama.OffsetNewest); err == nil || time.Since(began) > weir.Patience {
			return must(end, err)
		}
	}
}

func (k *topic) read(partition int32) (all []record) {
	consumer := must(sarama.NewConsumerFromClient(k.client))
	defer consumer.Close()
	reading := must(consumer.ConsumePartition(k.name, partition, 0))
	defer reading.Close()
	for range k.end(partition) {
		all = append(all, record{<-reading.Messages()})
	}
	return all
}

func (k *topic) values(partition int32) string {
	var all []string
	for _, r := range k.read(partition) {
		all = append(all, string(r.Value))
	}
	return fmt.Sprint(all)
}

func (k *topic) write(key, value string, headers ...string) { k.writeTo(0, key, value, headers...) }

func (k *topic) writeTo(partition int32, key, value string, headers ...string) {
	m := &sarama.ProducerMessage{Topic: k.name, Partition: partition, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(value)}
	for i := 0; i < len(headers); i += 2 {
		m.Headers = append(m.Headers, sarama.RecordHeader{Key: []byte(headers[i]), Value: []byte(headers[i+1])})
	}
	producer := must(sarama.NewSyncProducerFromClient(k.client))
	defer producer.Close()
	if _, _, err := producer.SendMessage(m); err != nil {
		k.t.Fatal(err)
	}
}

// committed is the offset of the group that has the topic's name, or -1.
func (k *topic) committed() int64 {
	if offsets, err := k.admin.ListConsumerGroupOffsets(k.name, map[string][]int32{k.name: {0}}); err == nil && offsets.GetBlock(k.name, 0) != nil {
		return offsets.GetBlock(k.name, 0).Offset
	}
	return -1
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

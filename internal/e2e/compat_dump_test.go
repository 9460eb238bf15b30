//go:build unix

package e2e

import (
	"maps"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// clusterDump is all of a cluster's state, without its name at the start of topics and keys.
type clusterDump struct {
	// NextProducer is above the IDs by which the dump names its nodes.
	NextProducer int64
	Topics       map[string]topicDump
	Hashes       map[string][]recordDump
}

type topicDump struct {
	Settings   map[string]*string
	Partitions []partitionDump
}

type partitionDump struct {
	// Start is the first record's offset.
	Start   int64
	Records []recordDump
}

type recordDump struct{ Key, Value []byte }

func (c *cluster) client() (sarama.Client, sarama.ClusterAdmin) {
	config := sarama.NewConfig()
	config.Net.ReadTimeout, config.Admin.Timeout = weir.Patience, weir.Patience
	client, err := sarama.NewClient([]string{c.kafka}, config)
	check(c.t, err)
	c.t.Cleanup(func() { _ = client.Close() })
	admin, err := sarama.NewClusterAdminFromClient(client)
	check(c.t, err)
	return client, admin
}

func (c *cluster) newProducer(client sarama.Client) (id int64) {
	eventually(c.t, "Kafka gives a producer ID", func() bool {
		answer, err := client.InitProducerID()
		if err != nil || answer.Err != sarama.ErrNoError {
			return false
		}
		id = answer.ProducerID
		return true
	})
	return id
}

func (c *cluster) dumpKafka(into *clusterDump) {
	client, admin := c.client()
	consumer, err := sarama.NewConsumerFromClient(client)
	check(c.t, err)
	into.NextProducer, into.Topics = c.newProducer(client), map[string]topicDump{}
	for _, name := range c.topics("") {
		topic := topicDump{Settings: map[string]*string{}}
		described, err := admin.DescribeConfigs([]*sarama.ConfigResource{{Type: sarama.TopicResource, Name: name}}, sarama.DescribeConfigsOptions{})
		check(c.t, err)
		if code := described[0].ErrorCode; code != sarama.ErrNoError {
			c.t.Fatalf("describe %s: %v", name, code)
		}
		for _, setting := range described[0].Configs {
			if setting.Source == sarama.SourceTopic {
				topic.Settings[setting.Name] = &setting.Value
			}
		}
		partitions, err := client.Partitions(name)
		check(c.t, err)
		for _, partition := range partitions {
			topic.Partitions = append(topic.Partitions, c.dumpPartition(client, consumer, name, partition))
		}
		into.Topics[strings.TrimPrefix(name, c.name)] = topic
	}
}

func (c *cluster) dumpPartition(client sarama.Client, consumer sarama.Consumer, topic string, partition int32) (dump partitionDump) {
	end, err := client.GetOffset(topic, partition, sarama.OffsetNewest)
	check(c.t, err)
	dump.Start, err = client.GetOffset(topic, partition, sarama.OffsetOldest)
	check(c.t, err)
	reader, err := consumer.ConsumePartition(topic, partition, dump.Start)
	check(c.t, err)
	defer reader.AsyncClose()
	for range end - dump.Start {
		record := next(c.t, reader.Messages())
		dump.Records = append(dump.Records, recordDump{record.Key, record.Value})
	}
	return dump
}

// loadKafka gives each record the offset that it had, as mailboxes and cursors name those.
func (c *cluster) loadKafka(dump clusterDump) {
	client, admin := c.client()
	for id := int64(-1); id < dump.NextProducer; {
		id = c.newProducer(client)
	}
	for name, topic := range dump.Topics {
		detail := &sarama.TopicDetail{NumPartitions: int32(len(topic.Partitions)), ReplicationFactor: 1, ConfigEntries: topic.Settings}
		check(c.t, admin.CreateTopic(c.name+name, detail, false))
	}
	for name, topic := range dump.Topics {
		for i, p := range topic.Partitions {
			c.produce(client, c.name+name, int32(i), append(make([]recordDump, p.Start), p.Records...)...)
			if p.Start > 0 {
				check(c.t, admin.DeleteRecords(c.name+name, map[int32]int64{int32(i): p.Start}))
			}
		}
	}
}

// produce repeats a request only if Kafka says that it has not taken it.
func (c *cluster) produce(client sarama.Client, topic string, partition int32, records ...recordDump) {
	batch := &sarama.RecordBatch{Version: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, LastOffsetDelta: int32(len(records) - 1)}
	for i, record := range records {
		batch.Records = append(batch.Records, &sarama.Record{OffsetDelta: int64(i), Key: record.Key, Value: record.Value})
	}
	request := &sarama.ProduceRequest{Version: 8, RequiredAcks: sarama.WaitForAll, Timeout: int32(weir.Patience.Milliseconds())}
	request.AddBatch(topic, partition, batch)
	eventually(c.t, topic+" takes records", func() bool {
		leader, err := client.Leader(topic, partition)
		if err != nil || len(records) == 0 {
			return err == nil
		}
		answer, err := leader.Produce(request)
		check(c.t, err)
		code := answer.GetBlock(topic, partition).Err
		if code != sarama.ErrNoError && code != sarama.ErrNotLeaderForPartition && code != sarama.ErrUnknownTopicOrPartition {
			c.t.Fatalf("%s: %v", topic, code)
		}
		return code == sarama.ErrNoError
	})
}

func (c *cluster) dumpRedis(r *redis.Server, into *clusterDump) {
	into.Hashes = map[string][]recordDump{}
	for _, key := range r.Do("KEYS", "*").([]any) {
		name, hash := strings.TrimPrefix(key.(string), c.name), r.Do("HGETALL", key.(string)).(map[string]any)
		for _, field := range slices.Sorted(maps.Keys(hash)) {
			into.Hashes[name] = append(into.Hashes[name], recordDump{[]byte(field), []byte(hash[field].(string))})
		}
	}
}

func (c *cluster) loadRedis(r *redis.Server, dump clusterDump) {
	for name, fields := range dump.Hashes {
		command := []string{"HSET", c.name + name}
		for _, field := range fields {
			command = append(command, string(field.Key), string(field.Value))
		}
		r.Do(command...)
	}
}

package kafka

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/IBM/sarama"
)

const (
	safeReplication = 3
	// tombstoneLife is how far a node's view may trail before it has to start again.
	tombstoneLife = time.Hour
	// shortFence is the least producer.id.expiration.ms that gets no warning.
	shortFence = time.Hour
)

// settings are Kafka's, by their name there.
type settings map[string]string

// number returns a setting, or otherwise if Kafka did not tell it.
func (s settings) number(key string, otherwise int64) int64 {
	if n, err := strconv.ParseInt(s[key], 10, 64); err == nil {
		return n
	}
	return otherwise
}

func (s settings) duration(key string, otherwise time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(s.number(key, otherwise.Milliseconds()), century.Milliseconds())) * time.Millisecond
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// newTopic describes a topic to create.
func (s *Storage) newTopic(partitions int, compacted bool) *sarama.TopicDetail {
	values := settings{
		"cleanup.policy":                 "delete",
		"retention.ms":                   "-1",
		"retention.bytes":                "-1",
		"min.insync.replicas":            "1",
		"unclean.leader.election.enable": "false",
		"max.message.bytes":              strconv.Itoa(s.options.largestBatch()),
		// Fences and tombstones age by these times, so no node's clock may set them.
		"message.timestamp.type": "LogAppendTime",
		// Only a finished segment is deleted or compacted.
		"segment.bytes": strconv.Itoa(max(64<<20, s.options.largestBatch())),
		"segment.ms":    milliseconds(time.Hour),
	}
	if s.replication >= safeReplication {
		values["min.insync.replicas"] = "2"
	}
	if compacted {
		values["cleanup.policy"] = "compact"
		values["segment.ms"] = milliseconds(10 * time.Minute)
		values["delete.retention.ms"] = milliseconds(tombstoneLife)
		values["min.compaction.lag.ms"] = "0"
	}
	detail := &sarama.TopicDetail{NumPartitions: int32(partitions), ReplicationFactor: int16(s.replication), ConfigEntries: map[string]*string{}}
	for key, value := range values {
		detail.ConfigEntries[key] = &value
	}
	return detail
}

// checkTopic refuses a topic that would lose data, warns of one that might, and
// makes room in it for the largest record.
func (s *Storage) checkTopic(ctx context.Context, found *sarama.TopicMetadata, values settings, compacted bool) error {
	needed := [][2]string{{"cleanup.policy", "delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}}
	if compacted {
		needed = [][2]string{{"cleanup.policy", "compact"}}
	}
	for _, need := range needed {
		if key, want := need[0], need[1]; values[key] != want {
			return fmt.Errorf("%s is %q, which would lose data or never free it: set %s=%s on the topic", key, values[key], key, want)
		}
	}

	warn := func(setting string, value any, risk string) {
		s.warn(setting, "value", value, "topic", found.Name, "risk", risk)
	}
	if replicas := len(found.Partitions[0].Replicas); replicas < safeReplication {
		warn("replication.factor", replicas, "with fewer than 3 replicas, one broker's failure stops the cluster or loses acknowledged messages")
	}
	if inSync := values.number("min.insync.replicas", 1); inSync < 2 {
		warn("min.insync.replicas", inSync, "below 2, a message is acknowledged while one broker alone has it, and a power cut there loses it")
	}
	if values["unclean.leader.election.enable"] == "true" {
		warn("unclean.leader.election.enable", true, "a replica that lacks acknowledged messages may become the leader")
	}
	if life := values.duration("delete.retention.ms", tombstoneLife); compacted && life < 10*time.Minute {
		warn("delete.retention.ms", life.Milliseconds(), "a node that trails by more than this has to start again")
	}

	raised := settings{}
	for _, key := range []string{"max.message.bytes", "segment.bytes"} {
		if size := int64(s.options.largestBatch()); values.number(key, size) < size {
			raised[key] = strconv.FormatInt(size, 10)
		}
	}
	if len(raised) == 0 {
		return nil
	}
	if err := s.cluster.alterTopic(ctx, found.Name, raised); err != nil {
		return fmt.Errorf("set max.message.bytes and segment.bytes to at least %d, or lower the packet size limit: %w", s.options.largestBatch(), err)
	}
	return nil
}

// checkBrokers settles the replication, and looks at the settings of one broker
// that answers at the address which Kafka gives for it.
func (s *Storage) checkBrokers(ctx context.Context, cluster *sarama.MetadataResponse) (err error) {
	if s.replication = s.options.Replication; s.replication == 0 {
		s.replication = min(safeReplication, len(cluster.Brokers))
	}
	var values settings
	for _, listed := range cluster.Brokers {
		if values, err = s.brokerSettings(ctx, listed); err == nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("cannot reach Kafka at the address that it gives for itself: check its advertised.listeners: %w", err)
	}
	needed := int64(s.options.largestBatch() + batchOverhead)
	if most := values.number("socket.request.max.bytes", needed); most < needed {
		return fmt.Errorf("the socket.request.max.bytes of Kafka is %d: raise it to %d, or lower the packet size limit", most, needed)
	}
	if life := values.duration("producer.id.expiration.ms", shortFence); life < shortFence {
		s.warn("producer.id.expiration.ms", "value", life.Milliseconds(), "risk", "a node that was declared dead and wakes after this long can write again")
	}
	if values["log.cleaner.enable"] == "false" {
		s.warn("log.cleaner.enable", "value", false, "risk", "the cluster's state grows without bound, and nodes start ever more slowly")
	}
	if values["delete.topic.enable"] == "false" {
		s.warn("delete.topic.enable", "value", false, "risk", "the topics of departed nodes and ended sessions cannot be removed")
	}
	return nil
}

// brokerSettings returns none if this user may not see them.
func (s *Storage) brokerSettings(ctx context.Context, listed *sarama.Broker) (values settings, err error) {
	request := &sarama.DescribeConfigsRequest{Version: 2, Resources: []*sarama.ConfigResource{{
		Type: sarama.BrokerResource, Name: strconv.Itoa(int(listed.ID())),
		ConfigNames: []string{"socket.request.max.bytes", "producer.id.expiration.ms", "log.cleaner.enable", "delete.topic.enable"},
	}}}
	err = s.retry(ctx, 2*s.options.patience, func(ctx context.Context) error {
		answer, err := call(ctx, s.cluster.at(listed.Addr()), func(c *conn) (*sarama.DescribeConfigsResponse, error) {
			return c.DescribeConfigs(request)
		})
		if err == nil && len(answer.Resources) > 0 {
			values = readSettings(answer.Resources[0])
		}
		return err
	})
	return values, err
}

// warn reports each setting once, not for each of a thousand topics.
func (s *Storage) warn(setting string, details ...any) {
	if _, repeat := s.warned.LoadOrStore(setting, nil); !repeat {
		s.log.Warn("a Kafka setting weakens a guarantee", append([]any{"setting", setting}, details...)...)
	}
}

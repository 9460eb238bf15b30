package kafka

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/IBM/sarama"
)

// notePrefix begins the note on a commit, which tells how many partitions the topic
// had when the group began.
const notePrefix = "weir-first-partitions="

// startAtLatest commits where a new group begins. Left to sarama, that would move
// on with each restart until the first record had come, and a partition that is
// added later would lose what it got before it was noticed.
func (m *member) startAtLatest(session sarama.ConsumerGroupSession) error {
	admin, err := sarama.NewClusterAdminFromClient(m.client) // to close it would close the client
	if err != nil {
		return err
	}
	m.notes = map[string]string{}
	for topic, claimed := range session.Claims() {
		first, committed, err := m.history(admin, topic)
		if err != nil {
			return fmt.Errorf("the group's offsets in the Kafka topic %s: %w", topic, err)
		}
		m.notes[topic] = notePrefix + strconv.Itoa(first)
		for _, partition := range claimed {
			if committed[partition] || int(partition) >= first {
				continue
			}
			end, err := m.client.GetOffset(topic, partition, sarama.OffsetNewest)
			if err != nil {
				return err
			}
			session.MarkOffset(topic, partition, end, m.notes[topic])
		}
	}
	session.Commit()
	return nil
}

// history returns how many partitions a topic had at first, and those with a commit.
func (m *member) history(admin sarama.ClusterAdmin, topic string) (first int, committed map[int32]bool, err error) {
	partitions, err := m.client.Partitions(topic)
	if err != nil {
		return 0, nil, err
	}
	answer, err := admin.ListConsumerGroupOffsets(m.Group, map[string][]int32{topic: partitions})
	if err != nil {
		return 0, nil, err
	}
	first, committed = len(partitions), map[int32]bool{}
	for _, partition := range partitions {
		block := answer.GetBlock(topic, partition)
		if block == nil {
			return 0, nil, sarama.ErrIncompleteResponse
		} else if block.Err != sarama.ErrNoError {
			return 0, nil, block.Err
		}
		committed[partition] = block.Offset >= 0
		if note, ours := strings.CutPrefix(block.Metadata, notePrefix); ours {
			if count, err := strconv.Atoi(note); err == nil {
				first = min(first, count)
			}
		}
	}
	return first, committed, nil
}

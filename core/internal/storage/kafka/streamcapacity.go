package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage/kafka/streams"
)

// Capacity returns the bytes that streams could take up: the free space of the
// brokers that are up and what streams hold there now, over the replication.
func (s *Storage) Capacity(ctx context.Context) (capacity int64, err error) {
	err = s.retry(ctx, s.options.patience, func(ctx context.Context) error {
		if _, err := s.cluster.metadata(ctx, []string{}); err != nil {
			return err
		}
		s.cluster.mu.Lock()
		brokers := slices.Clone(s.cluster.live)
		s.cluster.mu.Unlock()
		capacity = 0
		for _, b := range brokers {
			room, err := s.roomOn(ctx, b)
			if err != nil {
				return err
			}
			capacity += room
		}
		return nil
	})
	if err != nil {
		return 0, fmt.Errorf("ask Kafka for its free disk space: %w", err)
	}
	return capacity / int64(s.replication), nil
}

var errNoDiskSizes = errors.New("it does not tell this user, or is older than 3.3")

func (s *Storage) roomOn(ctx context.Context, b *broker) (room int64, err error) {
	answer, err := call(ctx, b, func(c *conn) (*sarama.DescribeLogDirsResponse, error) {
		return c.DescribeLogDirs(&sarama.DescribeLogDirsRequest{Version: 4})
	})
	if err != nil {
		return 0, err
	}
	err = errNoDiskSizes
	for _, dir := range answer.LogDirs {
		if dir.ErrorCode != sarama.ErrNoError || dir.TotalBytes <= 0 {
			continue
		}
		room, err = room+dir.UsableBytes, nil
		for _, t := range dir.Topics {
			for _, p := range t.Partitions {
				if strings.HasPrefix(t.Topic, s.options.Cluster+"."+streams.TopicPrefix) {
					room += p.Size
				}
			}
		}
	}
	return room, err
}

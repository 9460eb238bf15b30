package kafka

import (
	"maps"
	"slices"

	"github.com/IBM/sarama"
)

type place struct {
	topic     string
	partition int32
}

// offsets asks each leader once, and leaves out the partitions that do not answer.
func (k surveyor) offsets(topics []string, which int64) map[place]int64 {
	requests := map[*sarama.Broker]*sarama.OffsetRequest{}
	for _, topic := range topics {
		partitions, _ := k.client.WritablePartitions(topic)
		for _, p := range partitions {
			leader, err := k.client.Leader(topic, p)
			if err != nil {
				continue
			}
			if requests[leader] == nil {
				requests[leader] = &sarama.OffsetRequest{Version: listOffsetsVersion}
			}
			requests[leader].AddBlock(topic, p, which, 1)
		}
	}
	offsets := map[place]int64{}
	for leader, request := range requests {
		answer, err := leader.GetAvailableOffsets(request)
		if err != nil {
			continue
		}
		for topic, blocks := range answer.Blocks {
			for p, block := range blocks {
				if block.Err == sarama.ErrNoError {
					offsets[place{topic, p}] = block.Offset
				}
			}
		}
	}
	return offsets
}

// addSpan adds one partition's records to a sum, which is nil once any is unknown.
func addSpan(sum *int64, starts, ends map[place]int64, at place) *int64 {
	start, hasStart := starts[at]
	end, hasEnd := ends[at]
	if sum == nil || !hasStart || !hasEnd {
		return nil
	}
	return plus(sum, max(0, end-start))
}

// lag counts the partitions in which a group has committed an offset.
func (k surveyor) lag(group string) (topics []string, records *int64) {
	answer, err := k.admin.ListConsumerGroupOffsets(group, nil)
	if err != nil {
		return nil, nil
	}
	committed := map[place]int64{}
	for topic, blocks := range answer.Blocks {
		for p, block := range blocks {
			if block.Offset >= 0 {
				committed[place{topic, p}] = block.Offset
			}
		}
	}
	topics, records = slices.Sorted(maps.Keys(answer.Blocks)), new(int64)
	ends := k.offsets(topics, sarama.OffsetNewest)
	for at := range committed {
		records = addSpan(records, committed, ends, at)
	}
	return topics, records
}

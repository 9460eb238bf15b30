package kafka

import (
	"testing"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/flow"
	testkafka "github.com/weirmq/weir/internal/testrig/kafka"
)

func TestReadersShareAFetchAndEachGetsABatchLargerThanItAskedFor(t *testing.T) {
	t.Parallel()
	s := newTestCluster(t, testkafka.Shared(t)).open(t)
	partitions, err := s.Log().Open(t.Context(), "shared", 4)
	must(t, err)
	for i, p := range partitions {
		_, err := p.Append(t.Context(), [][]byte{make([]byte, 5000+i)})
		must(t, err)
	}
	first := partitions[0].(*partition)
	polls, boarded, left := &first.leader.Load().broker.polls, make(chan struct{}, len(partitions)), make(chan struct{})
	send := polls.Send
	polls.Lanes = 1
	polls.Fits = func(others []wish, next wish) bool {
		boarded <- struct{}{}
		return wishFits(others, next)
	}
	polls.Send = func(wishes []wish) (*sarama.FetchResponse, error) {
		if wishes[0].of != nil {
			if len(wishes) != len(partitions) {
				t.Errorf("a fetch is for %d partitions", len(wishes))
			}
			return send(wishes)
		}
		close(left) // the empty one holds the lane until the others have boarded
		for range len(partitions) - 1 {
			<-boarded
		}
		return nil, nil
	}
	polls.Join(wish{})
	<-left
	must(t, flow.Each(len(partitions), func(i int) error {
		records, next, err := partitions[i].Read(t.Context(), 0, 100)
		if err == nil && (len(records) != 1 || len(records[0].Data) != 5000+i || next != 1) {
			t.Errorf("partition %d gave %d records, up to %d", i, len(records), next)
		}
		return err
	}))
}

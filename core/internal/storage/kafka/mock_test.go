package kafka

import (
	"errors"
	"testing"
	"time"

	"github.com/IBM/sarama"
)

// These cases need answers that one real broker does not give.

const mockTopic = "weir.mock"

type handlers = map[string]sarama.MockResponse

func mockMetadata(t *testing.T, leader *sarama.MockBroker) sarama.MockResponse {
	return sarama.NewMockMetadataResponse(t).SetBroker(leader.Addr(), leader.BrokerID()).SetLeader(mockTopic, 0, leader.BrokerID())
}

// onMocks returns a partition that the first broker leads until it is asked again.
func onMocks(t *testing.T) (p *partition, first, second *sarama.MockBroker) {
	first, second = sarama.NewMockBroker(t, 1), sarama.NewMockBroker(t, 2)
	t.Cleanup(first.Close)
	t.Cleanup(second.Close)
	first.SetHandlerByMap(handlers{"MetadataRequest": mockMetadata(t, first)})
	s, err := newStorage(Options{Brokers: []string{first.Addr()}, IndexDir: t.TempDir(), patience: testPatience}.withDefaults())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	s.cluster.config.ApiVersionsRequest = false
	found, err := s.cluster.find(t.Context(), mockTopic)
	must(t, err)
	topic, err := s.topicOf(found, 1)
	must(t, err)
	topic.compacted, topic.prompt = true, true
	s.table.spaces[metaSpace] = &space{topic: topic}
	return topic.partitions[0], first, second
}

func produceAnswers(t *testing.T, codes ...sarama.KError) sarama.MockResponse {
	var answers []any
	for _, code := range codes {
		answers = append(answers, sarama.NewMockProduceResponse(t).SetError(mockTopic, 0, code))
	}
	return sarama.NewMockSequence(answers...)
}

func TestABatchFollowsTheLeaderAndWaitsForReplicas(t *testing.T) {
	p, first, second := onMocks(t)
	first.SetHandlerByMap(handlers{"MetadataRequest": mockMetadata(t, second), "ProduceRequest": produceAnswers(t, sarama.ErrNotLeaderForPartition)})
	second.SetHandlerByMap(handlers{"ProduceRequest": produceAnswers(t, sarama.ErrNotEnoughReplicas, sarama.ErrNotEnoughReplicasAfterAppend, sarama.ErrNoError)})
	must(t, appendText(t.Context(), p, "a"))
	if n := p.producer.numbering; len(second.History()) != 3 || n.epoch != 0 || n.sequence != 1 {
		t.Errorf("after %d requests the numbering is %+v", len(second.History()), n)
	}
}

func TestARefusalAfterAnUnknownOutcomeBeginsANewEpoch(t *testing.T) {
	p, first, _ := onMocks(t)
	first.SetHandlerByMap(handlers{"MetadataRequest": mockMetadata(t, first), "ProduceRequest": produceAnswers(t,
		sarama.ErrMessageSizeTooLarge, sarama.ErrNoError, sarama.ErrRequestTimedOut, sarama.ErrMessageSizeTooLarge, sarama.ErrNoError)})
	for epoch := range int16(2) {
		if err := appendText(t.Context(), p, "refused"); !errors.Is(err, sarama.ErrMessageSizeTooLarge) {
			t.Fatalf("Append gave %v", err)
		}
		must(t, appendText(t.Context(), p, "next"))
		if n := p.producer.numbering; n.epoch != epoch || n.sequence != 1 {
			t.Errorf("the numbering is %+v, want epoch %d", n, epoch)
		}
	}
}

func endAnswer(code sarama.KError, end int64) *sarama.OffsetResponse {
	return &sarama.OffsetResponse{Version: listOffsetsVersion, Blocks: map[string]map[int32]*sarama.OffsetResponseBlock{mockTopic: {0: {Err: code, Offset: end}}}}
}

func TestEndLeavesALeaderThatTheOthersHaveDropped(t *testing.T) {
	p, first, second := onMocks(t)
	first.SetHandlerByMap(handlers{"MetadataRequest": mockMetadata(t, first), "OffsetRequest": sarama.NewMockWrapper(endAnswer(0, 5))})
	second.SetHandlerByMap(handlers{
		"MetadataRequest": mockMetadata(t, second),
		"OffsetRequest":   sarama.NewMockSequence(endAnswer(sarama.ErrOffsetNotAvailable, 3), endAnswer(0, 9)),
	})
	c := p.topic.s.cluster
	c.hear(c.at(second.Addr()), []*broker{c.at(first.Addr()), c.at(second.Addr())})
	if end, err := p.End(t.Context()); end != 9 || err != nil {
		t.Errorf("End gave %d, %v", end, err)
	}
}

func TestAnOldConnectionIsReplacedAfterItsRequest(t *testing.T) {
	p, first, _ := onMocks(t)
	b := p.topic.s.cluster.at(first.Addr())
	use := func(aging time.Duration) *conn {
		c, err := call(t.Context(), b, func(c *conn) (*conn, error) {
			c.dialedAt = c.dialedAt.Add(-aging)
			return c, nil
		})
		must(t, err)
		return c
	}
	young := use(0)
	if use(maxAge+time.Second) != young {
		t.Error("a young connection was not used again")
	}
	if use(0) == young {
		t.Error("an old connection was used again")
	}
}

func TestAServerThatDoesNotFenceIsRefused(t *testing.T) {
	p, first, _ := onMocks(t)
	first.SetHandlerByMap(handlers{"InitProducerIDRequest": sarama.NewMockInitProducerIDResponse(t), "ProduceRequest": produceAnswers(t, sarama.ErrNoError)})
	wantError(t, p.topic.s.proveFencing(t.Context()), "took a write from a fenced producer")
}

func TestAKafkaWithoutTopicIDsIsRefused(t *testing.T) {
	old := sarama.NewMockBroker(t, 1)
	defer old.Close()
	const metadataKey = 3
	old.SetHandlerByMap(handlers{
		"MetadataRequest": mockMetadata(t, old),
		"ApiVersionsRequest": sarama.NewMockApiVersionsResponse(t).SetApiKeys(
			[]sarama.ApiVersionsResponseKey{{ApiKey: metadataKey, MaxVersion: metadataVersion - 1}}),
	})
	_, err := Open(t.Context(), Options{Brokers: []string{old.Addr()}, IndexDir: t.TempDir()})
	wantError(t, err, "2.8 or later")
}

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/internal/bench"
)

const (
	sinkTopic = "bench"
	// sinkPatience is how long the sink may go without progress.
	sinkPatience = 15 * time.Second
)

// measureSink runs the trial of the Kafka sink. The load is short, as the sink
// then takes several times as long to catch up.
func (sc *scene) measureSink(ctx context.Context, t trial) error {
	if err := sc.needKafka(ctx); err != nil {
		return err
	}
	sc.names["KAFKA"] = sc.kafka.address
	client, err := sarama.NewClient([]string{sc.kafka.address}, sarama.NewConfig())
	if err != nil {
		return err
	}
	defer client.Close()
	admin, err := sarama.NewClusterAdminFromClient(client)
	if err != nil {
		return err
	}
	if err := admin.CreateTopic(sinkTopic, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false); err != nil {
		return err
	}
	config := t.config(sc.options)
	config.Duration /= 4
	e := single(t.name, weirName, t.goal.metric, func(ctx context.Context) outcome {
		return judged(sinkWatch{sc.rig, client}.measure(ctx, sc.weirFor(t), config))
	})
	sc.tryWays(ctx, &e, "warming up")
	return sc.interleave(ctx, sc.rounds, append(sc.reference(t), e))
}

// sinkWatch counts what the Kafka sink has stored.
type sinkWatch struct {
	*rig
	client sarama.Client
}

// measure times the load from its start until Kafka has its last message.
func (w sinkWatch) measure(ctx context.Context, weir contender, config bench.Config) (*bench.Result, error) {
	broker, err := w.start(ctx, weir)
	if err != nil {
		return nil, err
	}
	defer broker.discard()
	before, err := w.client.GetOffset(sinkTopic, 0, sarama.OffsetNewest)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	result, err := w.load(ctx, broker.aim(config), broker)
	if err != nil {
		return nil, err
	}
	for stored, moved := int64(0), time.Now(); stored < int64(result.Published) && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		end, err := w.client.GetOffset(sinkTopic, 0, sarama.OffsetNewest)
		switch {
		case err != nil:
			return nil, err
		case end-before > stored:
			stored, moved = end-before, time.Now()
		case time.Since(moved) > sinkPatience:
			return nil, fmt.Errorf("only %d of %d messages reached Kafka", stored, result.Published)
		}
	}
	result.DeliveriesPerSecond = float64(result.Published) / time.Since(start).Seconds()
	return result, nil
}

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

// sinkWatch counts what the Kafka sink has stored.
type sinkWatch struct {
	*rig
	kafka  service
	client sarama.Client
}

func watchSink(ctx context.Context, r *rig) (_ *sinkWatch, err error) {
	w := &sinkWatch{rig: r}
	if w.kafka, err = r.startKafka(ctx); err != nil {
		return nil, err
	}
	var admin sarama.ClusterAdmin
	if w.client, err = sarama.NewClient([]string{w.kafka.address}, sarama.NewConfig()); err == nil {
		admin, err = sarama.NewClusterAdminFromClient(w.client)
	}
	if err == nil {
		err = admin.CreateTopic(sinkTopic, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false)
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *sinkWatch) close() {
	if w.client != nil {
		_ = w.client.Close() // its server goes next
	}
	w.kafka.Kill()
}

// measure times the load from its start until Kafka has its last message.
func (w *sinkWatch) measure(ctx context.Context, weir contender, config bench.Config) (*bench.Result, error) {
	broker, err := w.start(ctx, weir)
	if err != nil {
		return nil, err
	}
	defer broker.discard()
	before, err := w.client.GetOffset(sinkTopic, 0, sarama.OffsetNewest)
	if err != nil {
		return nil, err
	}
	config.URL, config.BrokerPIDs = broker.url, []int{broker.pid()}
	start := time.Now()
	result, err := w.load(ctx, config, broker)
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

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/internal/bench"
)

// measureTrips times records, one after the other, from their producer through
// Kafka to their consumer, with the settings that a safe client has.
func measureTrips(ctx context.Context, address string, config bench.Config) (*bench.Result, error) {
	settings := sarama.NewConfig()
	settings.Producer.RequiredAcks, settings.Producer.Idempotent, settings.Net.MaxOpenRequests = sarama.WaitForAll, true, 1
	settings.Producer.Return.Successes = true
	brokers, topic := []string{address}, "trips-"+rand.Text()

	admin, err := sarama.NewClusterAdmin(brokers, settings)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	if err := admin.CreateTopic(topic, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false); err != nil {
		return nil, err
	}
	// Each has a connection of its own, or a waiting fetch would hold up the produce.
	producer, err := sarama.NewSyncProducer(brokers, settings)
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	payload := make(sarama.ByteEncoder, config.Size)
	send := func() error {
		_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Value: payload})
		return err
	}
	if err := send(); err != nil { // it retries until the new partition has a leader
		return nil, err
	}
	consumer, err := sarama.NewConsumer(brokers, settings)
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	records, err := consumer.ConsumePartition(topic, 0, sarama.OffsetNewest)
	if err != nil {
		return nil, err
	}
	defer records.Close()

	var trips []float64
	for end := time.Now().Add(config.Duration); ctx.Err() == nil && (len(trips) == 0 || time.Now().Before(end)); {
		trip, err := timeTrip(send, records.Messages(), config.Drain)
		if err != nil {
			return nil, fmt.Errorf("a trip through Kafka: %w", err)
		}
		trips = append(trips, float64(trip)/float64(time.Microsecond))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return &bench.Result{Workload: config.Workload, Latency: &bench.Latency{P50: median(trips)}, Broker: &bench.BrokerUsage{}}, nil
}

// timeTrip stops the clock at the record's arrival, which may precede its confirmation.
func timeTrip(send func() error, arrivals <-chan *sarama.ConsumerMessage, patience time.Duration) (time.Duration, error) {
	sent, start := make(chan error, 1), time.Now()
	go func() { sent <- send() }()
	select {
	case <-arrivals:
		trip := time.Since(start)
		return trip, <-sent
	case <-time.After(patience):
		return 0, errors.Join(errors.New("the record did not arrive"), <-sent)
	}
}

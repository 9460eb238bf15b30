// The thermostat is the Kafka end of the example: a program that knows nothing of
// MQTT. It answers each room's temperature with whether to heat the room.
package main

import (
	"errors"
	"flag"
	"log"
	"strconv"
	"time"

	"github.com/IBM/sarama"
)

func main() {
	broker := flag.String("broker", "127.0.0.1:19092", "Kafka's host:port")
	prefix := flag.String("prefix", "example-", "what the names of the two topics begin with")
	flag.Parse()
	if err := run(*broker, *prefix+"temperatures", *prefix+"heating"); err != nil {
		log.Fatal(err)
	}
}

func run(broker, temperatures, heating string) error {
	config := sarama.NewConfig()
	config.Producer.Return.Successes, config.Producer.Retry.Max, config.Metadata.Retry.Max = true, 100, 100
	client, err := sarama.NewClient([]string{broker}, config)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := errors.Join(create(client, temperatures), create(client, heating)); err != nil {
		return err
	}
	producer, err := sarama.NewSyncProducerFromClient(client)
	if err != nil {
		return err
	}
	readings, err := follow(client, temperatures)
	if err != nil {
		return err
	}
	log.Printf("reading %s", temperatures)
	for reading := range readings.Messages() {
		degrees, err := strconv.ParseFloat(string(reading.Value), 64)
		if err != nil {
			log.Printf("%q: %v", reading.Key, err)
			continue
		}
		answer := "off"
		if degrees < 20 {
			answer = "on"
		}
		log.Printf("%q is at %v: heating %s", reading.Key, degrees, answer)
		record := &sarama.ProducerMessage{Topic: heating, Key: sarama.ByteEncoder(reading.Key), Value: sarama.StringEncoder(answer)}
		if _, _, err := producer.SendMessage(record); err != nil {
			return err
		}
	}
	return nil
}

func create(client sarama.Client, topic string) error {
	admin, err := sarama.NewClusterAdminFromClient(client)
	if err == nil {
		err = admin.CreateTopic(topic, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false)
	}
	if errors.Is(err, sarama.ErrTopicAlreadyExists) {
		return nil
	}
	return err
}

// follow reads a topic from its beginning, once the new partition has a leader.
func follow(client sarama.Client, topic string) (readings sarama.PartitionConsumer, err error) {
	consumer, err := sarama.NewConsumerFromClient(client)
	if err != nil {
		return nil, err
	}
	for range 50 {
		if readings, err = consumer.ConsumePartition(topic, 0, sarama.OffsetOldest); err == nil {
			break
		}
		time.Sleep(client.Config().Metadata.Retry.Backoff)
	}
	return readings, err
}

package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

// adminTimeout is how long Kafka may work on a request to change something.
const adminTimeout = 10 * time.Second

// administer sends a request to the controller until it has an answer that
// verdict accepts, or an error that will not pass.
func administer[A any](ctx context.Context, c *cluster, request func(*conn) (A, error), verdict func(A) error) error {
	return c.s.retry(ctx, longPatience, func(ctx context.Context) error {
		c.mu.Lock()
		controller := c.controller
		c.mu.Unlock()
		answer, err := call(ctx, controller, request)
		if err == nil {
			err = verdict(answer)
		}
		if err != nil && passing(err) {
			_, _ = c.metadata(ctx, []string{}) // the controller may have changed
		}
		return err
	})
}

func (c *cluster) newProducerID(ctx context.Context) (id int64, err error) {
	err = administer(ctx, c, func(c *conn) (*sarama.InitProducerIDResponse, error) {
		return c.InitProducerID(&sarama.InitProducerIDRequest{Version: 1})
	}, func(answer *sarama.InitProducerIDResponse) error {
		id = answer.ProducerID
		return refusal(answer.Err, nil)
	})
	if err != nil {
		return 0, fmt.Errorf("get a producer ID from Kafka, which must allow this user idempotent writes: %w", err)
	}
	return id, nil
}

// createTopics creates those of the topics that do not exist.
func (c *cluster) createTopics(ctx context.Context, topics map[string]*sarama.TopicDetail) error {
	return administer(ctx, c, func(c *conn) (*sarama.CreateTopicsResponse, error) {
		return c.CreateTopics(&sarama.CreateTopicsRequest{Version: 4, TopicDetails: topics, Timeout: adminTimeout})
	}, func(answer *sarama.CreateTopicsResponse) error {
		for name, result := range answer.TopicErrors {
			switch err := refusal(result.Err, result.ErrMsg); {
			case errors.Is(err, sarama.ErrInvalidReplicationFactor):
				return inTopic(name, fmt.Errorf("lower the replication or start more brokers: %w", err))
			case err != nil && !errors.Is(err, sarama.ErrTopicAlreadyExists):
				return inTopic(name, err)
			}
		}
		return nil
	})
}

// exists asks the controller, by a trial creation, since any broker's metadata may trail.
func (c *cluster) exists(ctx context.Context, name string) (exists bool, err error) {
	trial := map[string]*sarama.TopicDetail{name: {NumPartitions: 1, ReplicationFactor: int16(c.s.replication)}}
	err = administer(ctx, c, func(c *conn) (*sarama.CreateTopicsResponse, error) {
		return c.CreateTopics(&sarama.CreateTopicsRequest{Version: 4, TopicDetails: trial, Timeout: adminTimeout, ValidateOnly: true})
	}, func(answer *sarama.CreateTopicsResponse) error {
		result := answer.TopicErrors[name]
		if result == nil {
			return sarama.ErrIncompleteResponse
		}
		// The name is checked before the replication is.
		if exists = result.Err == sarama.ErrTopicAlreadyExists; exists || result.Err == sarama.ErrInvalidReplicationFactor {
			return nil
		}
		return refusal(result.Err, result.ErrMsg)
	})
	return exists, err
}

func (c *cluster) deleteTopic(ctx context.Context, name string) error {
	return administer(ctx, c, func(c *conn) (*sarama.DeleteTopicsResponse, error) {
		return c.DeleteTopics(&sarama.DeleteTopicsRequest{Version: 3, Topics: []string{name}, Timeout: adminTimeout})
	}, func(answer *sarama.DeleteTopicsResponse) error {
		if code := answer.TopicErrorCodes[name]; code != sarama.ErrUnknownTopicOrPartition {
			return refusal(code, nil)
		}
		return nil
	})
}

// settingsOf returns the settings of topics by their name.
func (c *cluster) settingsOf(ctx context.Context, names []string) (map[string]settings, error) {
	request := &sarama.DescribeConfigsRequest{Version: 2}
	for _, name := range names {
		request.Resources = append(request.Resources, &sarama.ConfigResource{Type: sarama.TopicResource, Name: name})
	}
	all := map[string]settings{}
	return all, administer(ctx, c, func(c *conn) (*sarama.DescribeConfigsResponse, error) {
		return c.DescribeConfigs(request)
	}, func(answer *sarama.DescribeConfigsResponse) error {
		for _, resource := range answer.Resources {
			if err := refusal(sarama.KError(resource.ErrorCode), &resource.ErrorMsg); err != nil {
				return inTopic(resource.Name, err)
			}
			all[resource.Name] = readSettings(resource)
		}
		return nil
	})
}

func readSettings(resource *sarama.ResourceResponse) settings {
	values := settings{}
	for _, entry := range resource.Configs {
		values[entry.Name] = entry.Value
	}
	return values
}

func (c *cluster) alterTopic(ctx context.Context, name string, values settings) error {
	resource := &sarama.IncrementalAlterConfigsResource{
		Type: sarama.TopicResource, Name: name, ConfigEntries: map[string]sarama.IncrementalAlterConfigsEntry{},
	}
	for key, value := range values {
		resource.ConfigEntries[key] = sarama.IncrementalAlterConfigsEntry{Operation: sarama.IncrementalAlterConfigsOperationSet, Value: &value}
	}
	return administer(ctx, c, func(c *conn) (*sarama.IncrementalAlterConfigsResponse, error) {
		return c.IncrementalAlterConfigs(&sarama.IncrementalAlterConfigsRequest{Resources: []*sarama.IncrementalAlterConfigsResource{resource}})
	}, func(answer *sarama.IncrementalAlterConfigsResponse) error {
		if len(answer.Resources) == 0 {
			return sarama.ErrIncompleteResponse
		}
		return refusal(sarama.KError(answer.Resources[0].ErrorCode), &answer.Resources[0].ErrorMsg)
	})
}

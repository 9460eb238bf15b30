package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// usualPatience is how long a call tries before it fails.
	usualPatience = 3 * time.Second
	// longPatience is for slow work on a Kafka that has just answered.
	longPatience = 15 * time.Second
)

var (
	errClosed = errors.New("the storage is closed")
	// errRemoved also stands for a topic that was created again under its name.
	errRemoved  = errors.New("the topic was deleted")
	errNoLeader = errors.New("the partition has no leader")
	errNoAnswer = errors.New("no answer in time")
)

// passingCodes are the refusals that say nothing about the request itself.
var passingCodes = []sarama.KError{
	sarama.ErrUnknown, sarama.ErrUnknownTopicOrPartition, sarama.ErrUnknownTopicID,
	sarama.ErrLeaderNotAvailable, sarama.ErrNotLeaderForPartition, sarama.ErrFencedLeaderEpoch, sarama.ErrUnknownLeaderEpoch,
	sarama.ErrRequestTimedOut, sarama.ErrBrokerNotAvailable, sarama.ErrReplicaNotAvailable, sarama.ErrNetworkException,
	sarama.ErrNotEnoughReplicas, sarama.ErrNotEnoughReplicasAfterAppend, sarama.ErrOffsetNotAvailable, sarama.ErrKafkaStorageError,
	sarama.ErrOffsetsLoadInProgress, sarama.ErrConsumerCoordinatorNotAvailable, sarama.ErrNotCoordinatorForConsumer,
	sarama.ErrNotController, sarama.ErrThrottlingQuotaExceeded,
}

// passing reports whether trying again may help.
func passing(err error) bool {
	if code, ok := errors.AsType[sarama.KError](err); ok {
		return slices.Contains(passingCodes, code)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, errClosed) && !errors.Is(err, errRemoved) &&
		!errors.Is(err, storage.ErrFenced) && !errors.Is(err, storage.ErrCorrupt)
}

// refusal makes an error, or nil, of a code and the text that came with it.
func refusal(code sarama.KError, text *string) error {
	switch {
	case code == sarama.ErrNoError:
		return nil
	case text == nil || *text == "":
		return code
	default:
		return fmt.Errorf("%w (%q)", code, *text)
	}
}

// inTopic says where an error happened.
func inTopic(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sarama.ErrTopicAuthorizationFailed):
		return fmt.Errorf("on Kafka topic %q: allow this user all operations on the cluster's topics: %w", name, err)
	default:
		return fmt.Errorf("on Kafka topic %q: %w", name, err)
	}
}

// retry calls attempt until it succeeds, fails for good, or has used up limit.
func (s *Storage) retry(ctx context.Context, limit time.Duration, attempt func(context.Context) error) error {
	limited, cancel := context.WithTimeoutCause(ctx, limit, errNoAnswer)
	defer cancel()
	var last error
	for pauses := (backoff{}); s.ctx.Err() == nil; {
		err := attempt(limited)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !passing(err):
			return err
		case last == nil || limited.Err() == nil: // the deadline says less than what came before
			last = err
		}
		if !pauses.wait(limited) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return last
		}
	}
	return errClosed
}

// backoff spaces out attempts.
type backoff struct{ pause time.Duration }

// wait reports false if ctx ends first.
func (b *backoff) wait(ctx context.Context) bool {
	b.pause = min(2*b.pause+2*time.Millisecond, 250*time.Millisecond)
	return sleep(ctx, b.pause)
}

func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// transferTime is what a slow network may add to a request of that size.
func transferTime(bytes int) time.Duration {
	return time.Duration(bytes) * time.Second / (4 << 20)
}

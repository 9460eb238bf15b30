package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/storage"
)

var logName = regexp.MustCompile(`^[a-z0-9-]{1,100}$`)

// logs implements storage.Log, with a topic for each name.
type logs struct {
	s *Storage

	mu sync.Mutex
	// open has one topic for each name, as Kafka keeps one sequence for each
	// producer and partition.
	open map[string]*topic
}

func (l *logs) topicName(name string) (string, error) {
	if !logName.MatchString(name) {
		return "", fmt.Errorf("the log name %q is not 1 to 100 of a-z, 0-9 and '-'", name)
	}
	return l.s.options.Cluster + "." + name, nil
}

// Open implements storage.Log. For a log that this node has opened before, it
// costs one request. The partitions fail with errRemoved once the topic is seen
// to be deleted, even if another has taken its name: open that one anew.
func (l *logs) Open(ctx context.Context, name string, partitions int) ([]storage.Partition, error) {
	name, err := l.topicName(name)
	if err != nil {
		return nil, err
	}
	if partitions < 1 || partitions > math.MaxInt16 {
		return nil, fmt.Errorf("a log has 1 to %d partitions, not %d", math.MaxInt16, partitions)
	}
	found, err := l.s.cluster.find(ctx, name)
	if errors.Is(err, errRemoved) {
		if err := l.s.writable(); err != nil {
			return nil, inTopic(name, err)
		}
		if err := l.s.cluster.createTopics(ctx, map[string]*sarama.TopicDetail{name: l.s.newTopic(partitions, false)}); err != nil {
			return nil, err
		}
		found, err = l.s.cluster.await(ctx, name)
	}
	if err != nil {
		return nil, inTopic(name, err)
	}
	t, err := l.adopt(ctx, found)
	if err != nil {
		return nil, err
	}
	opened := make([]storage.Partition, len(t.partitions))
	for i, p := range t.partitions {
		opened[i] = p
	}
	return opened, nil
}

// adopt returns this node's topic for one that exists.
func (l *logs) adopt(ctx context.Context, found description) (*topic, error) {
	l.mu.Lock()
	known := l.open[found.Name]
	l.mu.Unlock()
	if known != nil && known.id == found.Uuid {
		return known, nil
	}
	values, err := l.s.cluster.settingsOf(ctx, []string{found.Name})
	if err != nil {
		return nil, err
	}
	if err := l.s.checkTopic(ctx, found.TopicMetadata, values[found.Name], false); err != nil {
		return nil, inTopic(found.Name, err)
	}
	count, err := l.partitionCount(ctx, found)
	if err != nil {
		return nil, err
	}
	t, err := l.s.topicOf(found, count)
	if err != nil {
		return nil, inTopic(found.Name, err)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if known = l.open[t.name]; known != nil && known.id == t.id {
		return known, nil
	}
	l.retire(t.name)
	l.open[t.name] = t
	return t, nil
}

// retire needs the lock.
func (l *logs) retire(name string) {
	if t := l.open[name]; t != nil {
		t.retired.Store(true)
		delete(l.open, name)
	}
}

func countKey(found description) string {
	return fmt.Sprintf("partitions/%s/%x", found.Name, found.Uuid[:])
}

// partitionCount returns the count that a topic had when it was first opened.
// Nodes that open a new one at the same moment all record the same.
func (l *logs) partitionCount(ctx context.Context, found description) (int, error) {
	t, key := &l.s.table, countKey(found)
	recorded, err := t.Get(ctx, metaSpace, key)
	if recorded == nil && err == nil {
		if err = t.CatchUp(ctx, metaSpace); err == nil {
			recorded, err = t.Get(ctx, metaSpace, key)
		}
	}
	if err != nil {
		return 0, err
	}
	if count, err := strconv.Atoi(string(recorded)); err == nil && count > 0 {
		return count, nil
	}
	count := len(found.Partitions)
	return count, t.Write(ctx, []storage.Change{{Space: metaSpace, Key: key, Value: []byte(strconv.Itoa(count))}})
}

// Remove implements storage.Log.
func (l *logs) Remove(ctx context.Context, name string) error {
	name, err := l.topicName(name)
	if err != nil {
		return err
	}
	if err := l.s.vouch(ctx); err != nil { // no fence stops a deletion
		return err
	}
	found, missing := l.s.cluster.find(ctx, name)
	if missing != nil && !errors.Is(missing, errRemoved) {
		return inTopic(name, missing)
	}
	if err := l.s.cluster.deleteTopic(ctx, name); err != nil {
		return inTopic(name, err)
	}
	l.mu.Lock()
	l.retire(name)
	l.mu.Unlock()
	if missing != nil {
		return nil
	}
	if err := l.awaitRemoval(ctx, found); err != nil {
		return inTopic(name, err)
	}
	return l.s.table.Write(ctx, []storage.Change{{Space: metaSpace, Key: countKey(found)}})
}

// awaitRemoval keeps the next Open from finding the topic in metadata that trails.
func (l *logs) awaitRemoval(ctx context.Context, removed description) error {
	return l.s.retry(ctx, longPatience, func(ctx context.Context) error {
		switch found, err := l.s.cluster.describe(ctx, removed.Name); {
		case errors.Is(err, errRemoved):
			return nil
		case err == nil && found.Uuid == removed.Uuid:
			return errors.New("it is still being deleted")
		default:
			return err
		}
	})
}

// Logs implements storage.Shared.
func (s *Storage) Logs(ctx context.Context) (names []string, err error) {
	var answer *sarama.MetadataResponse
	err = s.retry(ctx, s.options.patience, func(ctx context.Context) (err error) {
		answer, err = s.cluster.metadata(ctx, nil)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list Kafka's topics: %w", err)
	}
	for _, t := range answer.Topics {
		if name, ours := strings.CutPrefix(t.Name, s.options.Cluster+"."); ours && logName.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

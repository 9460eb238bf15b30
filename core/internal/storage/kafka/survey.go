package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/internal/control"
)

// Survey describes Kafka to operators. Each call has connections of its own, so it
// delays no message, and works while the node is out of its cluster.
type Survey struct{ Options Options }

type surveyor struct {
	client sarama.Client
	admin  sarama.ClusterAdmin
}

// survey returns when ctx ends. sarama knows no context, so look runs on to its time-outs.
func survey[T any](ctx context.Context, o Options, look func(surveyor) ([]T, string, error)) ([]T, string, error) {
	config, err := o.withDefaults().protocol()
	if err != nil {
		return nil, "", err
	}
	config.Net.DialTimeout, config.Net.ReadTimeout, config.Net.WriteTimeout = adminTimeout, adminTimeout, adminTimeout
	config.Net.TLS.Enable, config.Net.TLS.Config = o.TLS != nil, o.TLS
	config.Metadata.AllowAutoTopicCreation, config.Metadata.Retry.Max = false, 1
	var (
		items []T
		next  string
		done  = make(chan error, 1)
	)
	go func() {
		client, err := sarama.NewClient(o.Brokers, config)
		if err != nil {
			done <- err
			return
		}
		defer client.Close()
		admin, err := sarama.NewClusterAdminFromClient(client)
		if err == nil {
			items, next, err = look(surveyor{client, admin})
		}
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, "", fmt.Errorf("ask Kafka: %w", err)
	}
	return items, next, nil
}

// Brokers implements control.Kafka.
func (s Survey) Brokers(ctx context.Context) ([]control.KafkaBroker, error) {
	brokers, _, err := survey(ctx, s.Options, func(k surveyor) (brokers []control.KafkaBroker, _ string, _ error) {
		for _, b := range k.client.Brokers() {
			shown := control.KafkaBroker{ID: b.ID(), Address: b.Addr(), Rack: b.Rack()}
			for _, dir := range k.folders(b.ID()) {
				shown.Bytes = plus(shown.Bytes, 0)
				for _, t := range dir.Topics {
					for _, p := range t.Partitions {
						*shown.Bytes += p.Size
					}
				}
				if dir.TotalBytes > 0 {
					shown.FreeBytes = plus(shown.FreeBytes, dir.UsableBytes)
				}
			}
			brokers = append(brokers, shown)
		}
		slices.SortFunc(brokers, func(a, b control.KafkaBroker) int { return cmp.Compare(a.ID, b.ID) })
		return brokers, "", nil
	})
	return brokers, err
}

// Topics implements control.Kafka.
func (s Survey) Topics(ctx context.Context, from string, limit int) ([]control.KafkaTopic, string, error) {
	prefix := s.Options.withDefaults().Cluster + "."
	return survey(ctx, s.Options, func(k surveyor) (topics []control.KafkaTopic, next string, err error) {
		names, err := k.client.Topics()
		if err != nil {
			return nil, "", err
		}
		names, next = pageOf(slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), from, limit)
		sizes, starts, ends := k.sizes(), k.offsets(names, sarama.OffsetOldest), k.offsets(names, sarama.OffsetNewest)
		for _, name := range names {
			partitions, _ := k.client.Partitions(name) // none, if it has just been deleted
			t := control.KafkaTopic{Name: name, Partitions: len(partitions), Bytes: sizes[name], Records: new(int64)}
			for _, p := range partitions {
				replicas, _ := k.client.Replicas(name, p) // it returns them also if one is down
				if inSync, _ := k.client.InSyncReplicas(name, p); len(inSync) < len(replicas) {
					t.UnderReplicated++
				}
				t.Replicas = max(t.Replicas, len(replicas))
				t.Records = addSpan(t.Records, starts, ends, place{name, p})
			}
			topics = append(topics, t)
		}
		return topics, next, nil
	})
}

// pageOf sorts names, and returns up to limit of them and the one after.
func pageOf(names []string, from string, limit int) (page []string, next string) {
	slices.Sort(names)
	start, _ := slices.BinarySearch(names, from)
	if page = names[start:]; len(page) > limit {
		return page[:limit], page[limit]
	}
	return page, ""
}

// folders returns none for a broker that is down, or does not tell this user.
func (k surveyor) folders(broker int32) []sarama.DescribeLogDirsResponseDirMetadata {
	dirs, _ := k.admin.DescribeLogDirs([]int32{broker})
	return dirs[broker]
}

func (k surveyor) sizes() map[string]*int64 {
	sizes := map[string]*int64{}
	for _, b := range k.client.Brokers() {
		for _, dir := range k.folders(b.ID()) {
			for _, t := range dir.Topics {
				for _, p := range t.Partitions {
					sizes[t.Topic] = plus(sizes[t.Topic], p.Size)
				}
			}
		}
	}
	return sizes
}

func plus(sum *int64, more int64) *int64 { return new(*cmp.Or(sum, new(int64)) + more) }

// Groups implements control.Kafka.
func (s Survey) Groups(ctx context.Context, from string, limit int) ([]control.KafkaGroup, string, error) {
	return survey(ctx, s.Options, func(k surveyor) (groups []control.KafkaGroup, next string, err error) {
		all, err := k.admin.ListConsumerGroups()
		if err != nil {
			return nil, "", err
		}
		names, next := pageOf(slices.Collect(maps.Keys(all)), from, limit)
		descriptions, err := k.admin.DescribeConsumerGroups(names)
		if err != nil {
			return nil, "", err
		}
		for _, d := range descriptions {
			g := control.KafkaGroup{Name: d.GroupId, State: d.State, Members: len(d.Members)}
			g.Topics, g.Lag = k.lag(g.Name)
			groups = append(groups, g)
		}
		slices.SortFunc(groups, func(a, b control.KafkaGroup) int { return strings.Compare(a.Name, b.Name) })
		return groups, next, nil
	})
}

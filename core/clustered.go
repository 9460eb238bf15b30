package core

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/kafka"
	"github.com/weirmq/weir/core/internal/storage/redis"
)

// recordOverhead is the room in a Kafka record beyond the largest packet.
const recordOverhead = 1 << 20

// clustered is the backend of a cluster's node. Each engine gets connections of
// its own, and so is a new writer.
type clustered struct {
	io.Closer // the lock
	cluster   Cluster
	dir       string
}

// Stalled returns nil: a call to Kafka or Redis fails rather than waits.
func (clustered) Stalled() error { return nil }

func (b clustered) provide(ctx context.Context, c *engine.Config) (release func() error, err error) {
	var opened closers
	if err := b.connect(ctx, c, &opened); err != nil {
		return nil, errors.Join(err, opened.close())
	}
	return opened.close, nil
}

func (b clustered) connect(ctx context.Context, c *engine.Config, opened *closers) error {
	kafkaOptions, redisOptions, err := b.options(limits.WithDefaults(c.Limits).PacketSize, c.Logger)
	if err != nil {
		return err
	}
	// Redis comes first, so that a mistake in its settings leaves no topics behind.
	devices, err := redis.Open(ctx, redisOptions)
	if err != nil {
		return &OptionError{"cluster.redis", err}
	}
	*opened = append(*opened, devices)
	// Its warnings about the server would be the same again.
	redisOptions.Prefix, redisOptions.Logger = b.cluster.Name+":streams", slog.New(errorsOnly{c.Logger.Handler()})
	redisOptions.Buckets = redis.DefaultBuckets // streams are few
	progress, err := redis.Open(ctx, redisOptions)
	if err != nil {
		return &OptionError{"cluster.redis", err}
	}
	*opened = append(*opened, progress)
	topics, err := kafka.Open(ctx, kafkaOptions)
	if err != nil {
		return &OptionError{"cluster.kafka", err}
	}
	*opened = append(*opened, topics)
	streams := topics.Streams(progress)

	inRedis, err := room{"limits.backlog_budget", "Redis's memory", devices, devices.Capacity}.budget(ctx, c.Limits.BacklogBudget, c.Logger)
	if err != nil {
		return err
	}
	inKafka, err := room{"cluster.kafka.stream_budget", "Kafka's storage", streams, topics.Capacity}.budget(ctx, b.cluster.Kafka.StreamBudget, c.Logger)
	if err != nil {
		return err
	}
	c.Seams = storage.Seams{Log: topics.Log(), Table: topics.Table(), Store: storage.ByKind(devices, streams), Shared: topics}
	c.Budgets = []engine.Budget{{Store: devices, Bytes: inRedis}, {Store: streams, Bytes: inKafka}}
	c.NodeName, c.Lease, c.Partitions = b.cluster.NodeID, b.cluster.Lease, b.cluster.Partitions
	return nil
}

func (b clustered) options(packetSize int, log *slog.Logger) (kafka.Options, redis.Options, error) {
	var mistakes error
	report := reporter(func(key string, err error) { mistakes = errors.Join(mistakes, &OptionError{key, err}) })
	k, r := b.cluster.Kafka, b.cluster.Redis
	kafkaOptions := kafka.Options{
		Brokers: k.Brokers, Cluster: b.cluster.Name, ClientID: "weir-" + b.cluster.NodeID,
		TLS: k.TLS.config(report.under("cluster.kafka.tls")), SASL: kafka.SASL(k.SASL),
		Replication: k.Replication, MaxRecordBytes: packetSize + recordOverhead,
		IndexDir: filepath.Join(b.dir, indexName), Logger: log,
	}
	redisOptions := redis.Options{
		Addresses: r.Addresses, Prefix: b.cluster.Name, Username: r.Username, Password: r.Password, DB: r.DB, Buckets: r.Buckets,
		SentinelMaster: r.Sentinel.Master, SentinelUsername: r.Sentinel.Username, SentinelPassword: r.Sentinel.Password,
		TLS: r.TLS.config(report.under("cluster.redis.tls")), Logger: log,
	}
	return kafkaOptions, redisOptions, mistakes
}

type errorsOnly struct{ slog.Handler }

func (h errorsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelError && h.Handler.Enabled(ctx, level)
}

// closers are closed last to first.
type closers []io.Closer

func (c closers) close() (err error) {
	for _, closer := range slices.Backward(c) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

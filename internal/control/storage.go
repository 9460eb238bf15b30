package control

import (
	"context"
	"io"
)

// Conflict is an error that says why this broker cannot do what was asked.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// Storage is where a broker keeps its state.
type Storage interface {
	// Backup streams a lone node's state as of the call, until ctx ends or the
	// stream is closed. In a cluster it returns a Conflict.
	Backup(ctx context.Context) (io.ReadCloser, error)
	// Kafka returns a Conflict on a lone node.
	Kafka() (Kafka, error)
}

// Kafka describes a cluster's Kafka. Lists are in the order of their names.
type Kafka interface {
	Brokers(ctx context.Context) ([]KafkaBroker, error)
	// Topics lists the cluster's own.
	Topics(ctx context.Context, from string, limit int) (topics []KafkaTopic, next string, err error)
	// Groups lists Kafka's consumer groups, whoever they belong to.
	Groups(ctx context.Context, from string, limit int) (groups []KafkaGroup, next string, err error)
	// Dispatch is the cluster's reader of its message log, as if it were a group.
	Dispatch(ctx context.Context) (KafkaGroup, error)
}

// KafkaBroker is a broker that is up. A size is nil if Kafka does not tell it.
type KafkaBroker struct {
	ID               int32
	Address, Rack    string
	Bytes, FreeBytes *int64
}

// KafkaTopic is one topic. A size is nil if Kafka does not tell all of it.
type KafkaTopic struct {
	Name                                  string
	Partitions, Replicas, UnderReplicated int
	// Bytes counts every replica. Records is the span of the offsets.
	Bytes, Records *int64
}

// KafkaGroup is a reader. Lag is in records, and nil if a partition does not answer.
type KafkaGroup struct {
	Name, State string
	Members     int
	Topics      []string
	Lag         *int64
}

package main

import (
	"context"
	"fmt"
	"os"

	"github.com/weirmq/weir/internal/testrig/daemon"
	"github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/redis"
)

// service is a server that a table needs beside Weir.
type service struct {
	address string
	*daemon.Process
}

// needKafka starts the session's Kafka, unless an earlier table has.
func (s *session) needKafka(ctx context.Context) (err error) {
	if s.kafka.Process == nil {
		fmt.Fprintln(s.progress, "starting Kafka")
		s.kafka, err = s.startKafka(ctx)
	}
	return err
}

func (r *rig) startKafka(ctx context.Context) (service, error) {
	addresses, err := daemon.FreeAddresses(kafka.Ports)
	if err != nil {
		return service{}, err
	}
	dir, err := os.MkdirTemp(r.dir, "kafka-")
	if err != nil {
		return service{}, err
	}
	// Kafka's own defaults, where the tests' would have it clean up all the time.
	options := kafka.Options{Fast: true, Properties: []string{"log.retention.check.interval.ms=300000", "log.cleaner.backoff.ms=15000"}}
	process, err := kafka.Daemon(dir, addresses, options).Launch(ctx, daemon.StartTied)
	return service{addresses[0], process}, err
}

func (r *rig) startRedis(ctx context.Context) (service, error) {
	addresses, err := daemon.FreeAddresses(1)
	if err != nil {
		return service{}, err
	}
	dir, err := os.MkdirTemp(r.dir, "redis-")
	if err != nil {
		return service{}, err
	}
	process, err := redis.Daemon(dir, addresses[0]).Launch(ctx, daemon.StartTied)
	return service{addresses[0], process}, err
}

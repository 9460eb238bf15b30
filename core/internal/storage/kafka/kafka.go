// Package kafka keeps a cluster's Log and Table in Apache Kafka.
//
// Each opening is one idempotent producer, whose ID is what other nodes fence.
// That takes control over epochs and sequences, so the package sends its own
// requests and uses sarama for the wire protocol only.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/storage"
)

// Storage is one node's use of Kafka. It is a storage.Shared.
type Storage struct {
	options Options
	log     *slog.Logger
	// ctx ends with Close, which then waits for the workers.
	ctx     context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup

	cluster     *cluster
	replication int
	warned      sync.Map

	producerID int64
	epochs     epochs
	// halted is why this writer may write no more. It matches storage.ErrFenced.
	halted atomic.Pointer[error]

	logs    logs
	table   table
	trimmer trimmer

	closeOnce sync.Once
	closeErr  error
}

// Open connects as a new writer, and creates the Table's topics if they are missing.
func Open(ctx context.Context, o Options) (*Storage, error) {
	s, err := newStorage(o.withDefaults())
	if err != nil {
		return nil, err
	}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newStorage(o Options) (*Storage, error) {
	config, err := o.protocol()
	if err != nil {
		return nil, err
	}
	s := &Storage{options: o, log: o.Logger}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	s.cluster = newCluster(s, config)
	s.logs = logs{s: s, open: map[string]*topic{}}
	s.table.s, s.table.doubts = s, map[*batch]*partition{}
	s.trimmer = trimmer{s: s, due: map[*partition]int64{}, wake: make(chan struct{}, 1)}
	return s, nil
}

func (s *Storage) open(ctx context.Context) (err error) {
	if err := s.table.index.open(s.options.IndexDir, s.log); err != nil {
		return fmt.Errorf("the index folder %q: %w", s.options.IndexDir, err)
	}
	brokers, err := s.cluster.greet(ctx)
	if err != nil {
		return err
	}
	if err := s.checkBrokers(ctx, brokers); err != nil {
		return err
	}
	if s.producerID, err = s.cluster.newProducerID(ctx); err != nil {
		return err
	}
	if err := s.table.open(ctx); err != nil {
		return err
	}
	s.workers.Go(s.cluster.watch)
	s.workers.Go(s.trimmer.run)
	return s.proveFencing(ctx)
}

// Log returns the cluster's Log.
func (s *Storage) Log() storage.Log { return &s.logs }

// Table returns the cluster's Table.
func (s *Storage) Table() storage.Table { return &s.table }

// Close ends every call. A write that is on its way may still take effect.
func (s *Storage) Close() error {
	s.closeOnce.Do(func() {
		s.stop(errClosed)
		s.workers.Wait()
		s.cluster.close()
		s.closeErr = s.table.index.close()
	})
	return s.closeErr
}

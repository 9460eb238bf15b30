// Package redis is the storage.Store of a cluster, on Redis 7 or Valkey: alone,
// behind Sentinel or as a Redis Cluster.
//
// Mailboxes are spread over a number of buckets that never changes. One Lua script changes
// many mailboxes of one bucket in one atomic step, and a call sends its scripts
// to each primary in one pipeline. A call returns only once the primary's
// replicas have all that it wrote or saw.
package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"

	"github.com/weirmq/weir/core/internal/flow"
)

// Options say where Redis is.
type Options struct {
	// Addresses are those of the one server, of some nodes of a Redis Cluster, or
	// with SentinelMaster of the Sentinels.
	Addresses []string
	// Prefix starts every key.
	Prefix             string
	Username, Password string
	// TLS is also used for the Sentinels.
	TLS *tls.Config
	DB  int
	// Buckets is how many primaries can share the mailboxes, or 0 for the default.
	Buckets int

	SentinelMaster, SentinelUsername, SentinelPassword string

	Logger *slog.Logger

	// patience is usualPatience, except in tests that a busy machine must not fail.
	patience time.Duration
}

// Store implements storage.Store.
type Store struct {
	client   rueidis.Client
	log      *slog.Logger
	buckets  []bucket
	routes   routes
	patience time.Duration
	// places bounds the calls that have a connection or wait for one in the client.
	places chan struct{}
	// appends are answered with how many consignments went together.
	appends flow.Convoy[consignment, int]
	// saver and turns put this Store's Saves in order.
	saver uint64
	turns atomic.Uint64
	// lossReported is when a loss was last logged, in Unix seconds.
	lossReported atomic.Int64
}

// Open connects to Redis, and warns of settings that weaken a guarantee. It
// waits for a Redis that is loading its data.
func Open(ctx context.Context, o Options) (*Store, error) {
	switch {
	case len(o.Addresses) == 0:
		return nil, failure(errors.New("no address is given"))
	case strings.ContainsAny(o.Prefix, "{}"):
		return nil, failure(fmt.Errorf("the key prefix %q has a brace", o.Prefix))
	case o.Buckets < 0 || o.Buckets > MostBuckets:
		return nil, failure(fmt.Errorf("there can be 1 to %d buckets, not %d", MostBuckets, o.Buckets))
	}
	o.patience = cmp.Or(o.patience, usualPatience)
	s := &Store{log: o.Logger, patience: o.patience, saver: rand.Uint64N(1<<52) + 1, buckets: newBuckets(o.Prefix, cmp.Or(o.Buckets, DefaultBuckets))}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	s.places = make(chan struct{}, 4*poolSize)
	s.appends.Lanes = 1
	s.appends.Send = func(all []consignment) (int, error) { return len(all), s.ship(context.Background(), all...) }
	if err := s.connect(ctx, o); err != nil {
		if named := (*redisError)(nil); errors.As(err, &named) {
			err = named.cause
		}
		return nil, &redisError{fmt.Sprintf(" at %q", strings.Join(o.Addresses, ",")), err}
	}
	s.audit(ctx, o)
	return s, nil
}

// Sync implements storage.Store. Every write was durable when it returned.
func (s *Store) Sync(ctx context.Context) error { return ctx.Err() }

// Close ends the connections.
func (s *Store) Close() error {
	s.client.Close()
	return nil
}

// redisError names the system that an error came from.
type redisError struct {
	where string
	cause error
}

func failure(err error) error {
	if named := (*redisError)(nil); err == nil || errors.As(err, &named) {
		return err
	}
	return &redisError{cause: err}
}

func (e *redisError) Error() string { return "Redis" + e.where + ": " + e.cause.Error() }

func (e *redisError) Unwrap() error { return e.cause }

package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"
)

const (
	// refreshEvery bounds how long a missed change of primary goes unnoticed.
	refreshEvery = 3 * time.Second
	loadingPoll  = 200 * time.Millisecond
	oldestMajor  = 7
	// poolSize is the most connections to one primary.
	poolSize = 128
	// connectAttempts is how often a start tries a Redis that is silent.
	connectAttempts = 3
)

// dialTimeout ends before a call's patience, so that the error says what failed.
func dialTimeout(patience time.Duration) time.Duration { return patience - time.Second }

func clientOptions(o Options) rueidis.ClientOption {
	dialer := net.Dialer{Timeout: dialTimeout(o.patience)}
	return rueidis.ClientOption{
		InitAddress: slices.Clone(o.Addresses), Username: o.Username, Password: o.Password, SelectDB: o.DB,
		TLSConfig: o.TLS, Dialer: dialer, DialCtxFn: dial, ConnWriteTimeout: o.patience,
		Sentinel: rueidis.SentinelOption{
			MasterSet: o.SentinelMaster, Username: o.SentinelUsername, Password: o.SentinelPassword,
			TLSConfig: o.TLS, Dialer: dialer, TopologyRefreshInterval: refreshEvery,
		},
		ClusterOption: rueidis.ClusterOption{ShardsRefreshInterval: refreshEvery},
		// Each call has a connection to itself, which needs little of this.
		PipelineMultiplex: -1, RingScaleEachConn: 6, ReadBufferEachConn: 64 << 10, WriteBufferEachConn: 64 << 10,
		BlockingPoolSize: poolSize, BlockingPoolCleanup: time.Minute, BlockingPoolMinSize: 4,
		DisableCache: true, DisableRetry: true, ClientSetInfo: rueidis.DisableClientSetInfo,
	}
}

func (s *Store) connect(ctx context.Context, o Options) error {
	for waited := false; ; waited = true {
		err := s.outwaitStall(ctx, o)
		if refusal := (*rueidis.RedisError)(nil); !errors.As(err, &refusal) || !refusal.IsLoading() {
			return err
		}
		if !waited {
			s.log.Info("waiting for Redis to load its data")
		}
		select {
		case <-time.After(loadingPoll):
		case <-ctx.Done():
			return err
		}
	}
}

// outwaitStall tries again if Redis is silent, as it is while it forks or its disk
// is slow. rueidis has many errors for that, so the time taken tells it from a refusal.
func (s *Store) outwaitStall(ctx context.Context, o Options) error {
	for attempt := 1; ; attempt++ {
		began := time.Now()
		err := s.tryConnect(ctx, o)
		if err == nil || ctx.Err() != nil || attempt == connectAttempts || time.Since(began) < dialTimeout(s.patience) {
			return err
		}
		s.log.Info("Redis has not answered in time; trying again", "error", err)
	}
}

func (s *Store) tryConnect(ctx context.Context, o Options) (err error) {
	s.routes.forget()
	s.client, err = rueidis.NewClient(clientOptions(o))
	_, refused := rueidis.IsRedisErr(err)
	switch {
	case o.SentinelMaster != "" && err != nil:
		return fmt.Errorf("reach the master %q through Sentinel: %w", o.SentinelMaster, err)
	case refused && len(o.Addresses) > 1:
		return fmt.Errorf("several addresses need a Redis Cluster, or Sentinels and the name of a master: %w", err)
	case err != nil:
		return err
	}
	if err = s.checkServer(ctx); err == nil {
		err = s.checkFormat(ctx)
	}
	if err == nil {
		err = s.checkCount(ctx)
	}
	if err == nil {
		err = s.markBuckets(ctx)
	}
	if err != nil {
		s.client.Close()
	}
	return err
}

func (s *Store) checkServer(ctx context.Context) error {
	primary, err := s.primaryOf(ctx, 0)
	if err != nil {
		return err
	}
	info, err := s.askInfo(ctx, primary)
	if err != nil {
		return err
	}
	version := info["redis_version"]
	major, _, _ := strings.Cut(version, ".")
	switch number, _ := strconv.Atoi(major); {
	case info["redis_mode"] == "sentinel" || info["server_mode"] == "sentinel":
		return errors.New("it is a Sentinel, so the name of a master is needed too")
	case number < oldestMajor:
		return fmt.Errorf("its version is %q, and Weir needs %d.0 or later", version, oldestMajor)
	case info["role"] != "master":
		return errors.New("it is a replica: give the address of the primary, or of its Sentinels")
	}
	return nil
}

func (s *Store) askInfo(ctx context.Context, server rueidis.Client) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	text, err := server.Do(ctx, server.B().Info().Build()).ToString()
	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info, failure(err)
}

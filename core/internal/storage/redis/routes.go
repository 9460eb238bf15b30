package redis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/redis/rueidis"
)

// routes remembers the primary of each bucket in a Redis Cluster. The client
// would follow redirections by itself, but only command by command, which could
// part a write from the WAIT that confirms it.
type routes struct {
	known atomic.Pointer[[]rueidis.Client]
}

func (r *routes) forget() { r.known.Store(nil) }

func (s *Store) primaryOf(ctx context.Context, bucket int) (rueidis.Client, error) {
	if s.client.Mode() != rueidis.ClientModeCluster {
		return s.client, nil
	}
	if known := s.routes.known.Load(); known != nil && (*known)[bucket] != nil {
		return (*known)[bucket], nil
	}
	found, err := s.findPrimaries(ctx)
	s.routes.known.Store(&found)
	if found[bucket] == nil {
		return nil, failure(fmt.Errorf("no node of the Cluster serves %q: %w", s.buckets[bucket].boxes, cmp.Or(err, rueidis.ErrNoSlot)))
	}
	return found[bucket], nil
}

// primaries returns each primary that has a bucket, once.
func (s *Store) primaries(ctx context.Context) (all []rueidis.Client, err error) {
	for bucket := range s.buckets {
		primary, err := s.primaryOf(ctx, bucket)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(all, primary) {
			all = append(all, primary)
		}
	}
	return all, nil
}

// findPrimaries asks every node for every bucket. All but its primary redirect.
func (s *Store) findPrimaries(ctx context.Context) (found []rueidis.Client, err error) {
	type reply struct {
		node    rueidis.Client
		answers []rueidis.RedisResult
	}
	nodes := s.client.Nodes()
	replies := make(chan reply, len(nodes))
	for _, node := range nodes {
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout(s.patience))
			defer cancel()
			questions := make([]rueidis.Completed, len(s.buckets))
			for i := range questions {
				questions[i] = node.B().Hexists().Key(s.buckets[i].boxes).Field(totalsField).Build()
			}
			replies <- reply{node, node.DoMulti(ctx, questions...)}
		}()
	}
	found = make([]rueidis.Client, len(s.buckets))
	for left := len(nodes); left > 0 && slices.Contains(found, nil); left-- {
		select {
		case r := <-replies:
			for i, answer := range r.answers {
				if answer.Error() == nil {
					found[i] = r.node
				} else if !redirects(answer.Error()) {
					err = answer.Error()
				}
			}
		case <-ctx.Done():
			return found, ctx.Err()
		}
	}
	return found, err
}

func redirects(err error) (moved bool) {
	if refusal, ok := rueidis.IsRedisErr(err); ok {
		_, moved = refusal.IsMoved()
	}
	return moved
}

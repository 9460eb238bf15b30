package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/sdk"
)

// recheckKey is the setting through which a cluster's nodes hear of a Recheck. Each
// overwrites the last, as a node that starts later rechecks everything anyway.
const (
	recheckKey     = "recheck/latest"
	recheckVersion = 1
)

// Recheck implements extension.Broker. It returns once this node has dropped the
// cached answers, and the others are sure to hear of it.
func (e *Engine) Recheck(ctx context.Context, request *sdk.RecheckRequest) error {
	if e.cluster == nil || request.GetThisNodeOnly() {
		e.recheck(access.Select(request))
	} else if err := e.announceRecheck(ctx, request); err != nil {
		return err
	}
	return e.onEachShard(ctx, func(_ *shard, done func()) { done() })
}

func (e *Engine) announceRecheck(ctx context.Context, request *sdk.RecheckRequest) error {
	encoded, err := request.MarshalVT()
	if err == nil { // the number makes it a change, even if it repeats the last request
		err = e.WriteSetting(ctx, recheckKey, append(pack.Number([]byte{recheckVersion}, rand.Uint64()), encoded...))
	}
	if err != nil {
		return err
	}
	return e.serve(ctx, func(ctx context.Context) error { return e.cluster.env.CatchUp(ctx, storage.Settings) })
}

// recheck begins on this node's connections, and on the stored sessions that fall to it.
func (e *Engine) recheck(who access.Selection) {
	for _, s := range e.shards {
		s.loop.Post(func() { s.hub.Recheck(who) })
	}
	e.auditor.request(audit{who: who, partition: anyPartition})
}

// startRechecks follows the authorizers and, in a cluster, the other nodes' requests.
func (e *Engine) startRechecks() error {
	if e.cluster == nil { // a lead does this for its partition
		e.auditor.request(audit{partition: anyPartition})
	} else if err := e.followRechecks(); err != nil {
		return fmt.Errorf("catch up with the cluster: %w", err)
	}
	hooks := e.config.Gate.Hooks()
	e.running.Go(e.auditor.run)
	e.running.Go(func() {
		for {
			select {
			case <-hooks.Replaced():
			case <-e.admitting.Done():
				return
			}
			before := hooks
			if hooks = e.config.Gate.Hooks(); !hooks.AuthorizesLike(before) {
				e.recheck(access.Selection{})
			}
		}
	})
	return nil
}

func (e *Engine) followRechecks() error {
	var following atomic.Bool
	defer following.Store(true)
	return e.config.Seams.Table.Watch(e.ctx, storage.Settings, func(change storage.Change) {
		if change.Key != recheckKey || !following.Load() {
			return
		}
		r, request := pack.ReadVersion(change.Value, recheckVersion), &sdk.RecheckRequest{}
		if r.Number(); request.UnmarshalVT(r.Rest()) != nil {
			request = nil // what cannot be read may mean anyone
		}
		e.recheck(access.Select(request))
	})
}

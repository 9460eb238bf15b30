package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// ChangeSession implements control.Sessions.
func (e *Engine) ChangeSession(ctx context.Context, change control.SessionChange) error {
	if change.Action == control.AddSubscription && !codec.ValidFilter(change.Filter) {
		return control.Refusal("it is not a topic filter: each wildcard fills a level, # comes last, and $share/ is followed by a group and a filter")
	}
	for pause := time.Millisecond; ; pause = min(2*pause, maxPause/10) {
		err := e.changeConnected(ctx, change)
		if errors.Is(err, session.ErrNotConnected) {
			err = e.serve(ctx, func(ctx context.Context) error { return e.changeAbsent(ctx, change) })
		}
		if !errors.Is(err, session.ErrBusy) {
			return err
		}
		if late := flow.Sleep(ctx, pause); late != nil {
			return fmt.Errorf("%w: %w", err, late)
		}
	}
}

// changeConnected answers from what this node remembers. One that was declared dead
// and has yet to hear of it remembers sessions that have moved on, so in a cluster
// the answer stands only if the node is a member still.
func (e *Engine) changeConnected(ctx context.Context, change control.SessionChange) error {
	answer := e.onHub(ctx, change.ClientID, func(s *shard, done func(error)) { s.hub.Change(change, done) })
	if e.cluster == nil || errors.Is(answer, session.ErrNotConnected) || errors.Is(answer, session.ErrBusy) {
		return answer
	}
	return cmp.Or(e.serve(ctx, e.cluster.members.ConfirmSelf), answer)
}

func (e *Engine) changeAbsent(ctx context.Context, change control.SessionChange) error {
	if e.cluster != nil {
		if holder, err := e.cluster.claims.Holder(ctx, change.ClientID); err != nil {
			return err
		} else if holder != "" {
			return control.Elsewhere(holder)
		}
	}
	if change.Action == control.DisconnectSession {
		return fmt.Errorf("a connection of %q: %w", change.ClientID, control.ErrNotFound)
	}
	archive, err := e.openArchive(ctx, change.ClientID)
	switch {
	case err != nil:
		return err
	case archive == nil:
		return fmt.Errorf("the session of %q: %w", change.ClientID, control.ErrNotFound)
	}
	return e.onHub(ctx, change.ClientID, func(s *shard, done func(error)) { s.hub.ChangeOffline(archive, change, done) })
}

// onHub calls f on a client's loop, and waits until it has called done.
func (e *Engine) onHub(ctx context.Context, clientID string, f func(s *shard, done func(error))) error {
	s, finished := e.shardOf(clientID), make(chan error, 1)
	s.loop.Post(func() { f(s, func(err error) { finished <- err }) })
	select {
	case err := <-finished:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-e.ctx.Done():
		return ErrStopped
	}
}

// openArchive returns nil if the client has no stored session.
func (e *Engine) openArchive(ctx context.Context, clientID string) (*session.Archive, error) {
	if err := e.catchUp(ctx, session.RecoveryOrder...); err != nil {
		return nil, err
	}
	stored, err := e.readStored(ctx, clientID)
	if err != nil {
		return nil, err
	}
	return session.OpenArchive(clientID, stored)
}

func (e *Engine) catchUp(ctx context.Context, spaces ...storage.Space) error {
	return flow.Each(len(spaces), func(i int) error {
		return e.retryRead(ctx, theTable, func() error { return e.config.Seams.Table.CatchUp(ctx, spaces[i]) })
	})
}

// readStored returns a client's records as the local view has them.
func (e *Engine) readStored(ctx context.Context, clientID string) (stored []storage.Change, err error) {
	view := &cluster.Env{Seams: e.config.Seams}
	get := func(space storage.Space, key string) ([]byte, error) { return view.Table.Get(ctx, space, key) }
	list := func(space storage.Space, prefix string) (records []storage.Change, err error) {
		err = view.Each(ctx, space, prefix, func(key, value []byte) {
			records = append(records, storage.Change{Space: space, Key: string(key), Value: bytes.Clone(value)})
		})
		return records, err
	}
	err = e.retryRead(ctx, theTable, func() (err error) {
		stored, err = session.ReadStored(clientID, get, list)
		return err
	})
	return stored, err
}

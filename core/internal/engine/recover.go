package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

func (e *Engine) mailboxCapacity() storage.Capacity {
	return storage.Capacity{Entries: e.node.Limits.MailboxMessages, Bytes: e.node.Limits.MailboxBytes}
}

// recover starts a lone node, which has every session and leads every partition.
func (e *Engine) recover(ctx context.Context) error {
	for _, p := range e.partitions {
		if err := p.resume(ctx); err != nil {
			return err
		}
	}
	if err := e.recoverSessions(ctx); err != nil {
		return err
	}
	for _, s := range e.shards {
		s.start()
	}
	for _, p := range e.partitions {
		if err := p.replay(ctx); err != nil {
			return err
		}
		e.running.Go(func() { p.dispatchUntil(e.ctx) })
		e.running.Go(func() { e.integrations.Lead(e.ctx, p.index, 0) })
	}
	return nil
}

func (e *Engine) recoverSessions(ctx context.Context) error {
	hubs := make([]*session.Hub, len(e.shards))
	for i, s := range e.shards {
		hubs[i] = s.hub
	}
	recovery := session.NewRecovery(hubs)
	taken, restore := 0, func() {}
	defer func() { restore() }()
	take := func(space storage.Space, key, value []byte) error {
		if taken++; taken == manyRecords {
			restore = collectRarely()
		}
		if space == storage.Routes && bytes.HasPrefix(key, []byte(dispatch.SinkPrefix)) {
			return e.integrations.Apply(storage.Change{Space: space, Key: string(key), Value: value})
		}
		return recovery.Take(space, key, value)
	}
	for _, space := range session.RecoveryOrder {
		err := e.scan(ctx, space, func(keys storage.Iterator) error {
			for ok := keys.Seek(""); ok; ok = keys.Next() {
				if err := take(space, keys.Key(), keys.Value()); err != nil && !e.salvage(err) {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("recover the sessions: %w", err)
		}
	}
	recovery.Finish()
	return nil
}

// scan iterates over a space with all that has been written to it.
func (e *Engine) scan(ctx context.Context, space storage.Space, use func(storage.Iterator) error) error {
	if err := e.config.Seams.Table.CatchUp(ctx, space); err != nil {
		return err
	}
	return e.config.Seams.Table.Scan(ctx, space, use)
}

// salvage reports damage that the operator has allowed to be passed over.
func (e *Engine) salvage(err error) bool {
	if !e.config.Salvage || !errors.Is(err, storage.ErrCorrupt) {
		return false
	}
	e.log.Error("salvage: passing over damaged data", "error", err)
	return true
}

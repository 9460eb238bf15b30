package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

func (e *Engine) mailboxCapacity() storage.Capacity {
	return storage.Capacity{Entries: e.node.Limits.MailboxMessages, Bytes: e.node.Limits.MailboxBytes}
}

func cursorKey(partition int) string { return messageLog + "/" + strconv.Itoa(partition) }

func (e *Engine) recoverPartitions(ctx context.Context, logs []storage.Partition) error {
	table := e.config.Seams.Table
	if err := table.CatchUp(ctx, storage.Cursors); err != nil {
		return fmt.Errorf("read the log's cursors: %w", err)
	}
	for i, log := range logs {
		checkpoint, err := table.Get(ctx, storage.Cursors, cursorKey(i))
		if err != nil {
			return fmt.Errorf("read the cursor of log partition %d: %w", i, err)
		}
		dispatcher, err := dispatch.NewDispatcher(e.node.Routes, i, e.mailboxCapacity(), checkpoint)
		if err != nil {
			return err
		}
		e.partitions = append(e.partitions, newPartition(e, i, log, dispatcher))
	}
	return nil
}

func (e *Engine) recoverSessions(ctx context.Context) error {
	hubs := make([]*session.Hub, len(e.shards))
	for i, s := range e.shards {
		hubs[i] = s.hub
	}
	recovery := session.NewRecovery(hubs)
	for _, step := range []struct {
		space storage.Space
		take  func(key, value []byte) error
	}{
		{storage.Sessions, recovery.Session},
		{storage.Routes, recovery.Route},
		{storage.Wills, recovery.Will},
	} {
		err := e.scan(ctx, step.space, func(keys storage.Iterator) error {
			for ok := keys.Seek(""); ok; ok = keys.Next() {
				if err := step.take(keys.Key(), keys.Value()); err != nil && !e.salvage(err) {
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

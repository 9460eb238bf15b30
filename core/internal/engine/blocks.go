package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/blocklist"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// bouncer keeps the node's blocks in step with the Table, and closes the
// connections that a new one matches.
type bouncer struct {
	// editing makes this node's changes one at a time, and sweeping its sweeps.
	editing, sweeping flow.Lock
	wake              flow.Signal

	mu sync.Mutex
	// fresh are the blocks that no sweep has looked for yet.
	fresh *blocklist.List
}

// followBlocks returns once the node has all that are stored.
func (e *Engine) followBlocks(ctx context.Context) error {
	b := &e.bouncer
	b.editing, b.sweeping, b.wake, b.fresh = flow.NewLock(), flow.NewLock(), flow.NewSignal(), &blocklist.List{}
	if err := cmp.Or(e.config.Seams.Table.Watch(e.ctx, storage.Settings, e.noteBlock), e.catchUpOnBlocks(ctx)); err != nil {
		return fmt.Errorf("read the blocked clients: %w", err)
	}
	e.running.Go(func() {
		for {
			select {
			case <-b.wake:
				_ = e.sweepBlocked(e.ctx) // it fails only when the engine stops
			case <-e.admitting.Done():
				return
			}
		}
	})
	return nil
}

func (e *Engine) catchUpOnBlocks(ctx context.Context) error {
	return e.serve(ctx, func(ctx context.Context) error {
		return e.retryRead(ctx, theTable, func() error { return e.config.Seams.Table.CatchUp(ctx, storage.Settings) })
	})
}

func (e *Engine) noteBlock(change storage.Change) {
	if !strings.HasPrefix(change.Key, blocklist.Prefix) {
		return
	}
	block, err := blocklist.Parse(change.Key, change.Value)
	if err != nil {
		e.log.Error("a block is damaged, or was stored by a newer Weir; this node passes over it", "key", change.Key, "error", err)
		return
	}
	b := &e.bouncer
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(change.Value) == 0 {
		e.node.Blocks.Remove(block)
		b.fresh.Remove(block)
		return
	}
	entry := &blocklist.Entry{Block: block}
	e.node.Blocks.Add(entry)
	b.fresh.Add(entry)
	b.wake.Nudge()
}

// sweepBlocked returns once no connection is left that a block so far matches.
func (e *Engine) sweepBlocked(ctx context.Context) error {
	b := &e.bouncer
	if err := b.sweeping.Take(ctx); err != nil {
		return err
	}
	defer b.sweeping.Give()
	b.mu.Lock()
	fresh, now := b.fresh, e.config.Now()
	b.fresh = &blocklist.List{}
	b.mu.Unlock()
	if fresh.Empty() {
		return nil
	}
	_, err := e.Dismiss(e.ctx, session.Dismissal{
		Reason: codec.Banned, Cause: control.Blocked, WithoutWill: true,
		Picks: func(who *access.Client) bool {
			entry := fresh.Match(who, now)
			if entry != nil {
				entry.Closed.Add(1)
			}
			return entry != nil
		},
	})
	return err
}

// EnforceBlocks implements control.Guard.
func (e *Engine) EnforceBlocks(ctx context.Context, kind control.BlockKind, value string) (int64, error) {
	if err := cmp.Or(e.catchUpOnBlocks(ctx), e.sweepBlocked(ctx)); err != nil {
		return 0, err
	}
	if entry := e.node.Blocks.Find(control.Block{Kind: kind, Value: value}, e.config.Now()); entry != nil {
		return entry.Closed.Load(), nil
	}
	return 0, nil
}

// Block implements control.Guard.
func (e *Engine) Block(ctx context.Context, b control.Block) (_ control.Block, err error) {
	if b.Value, err = blocklist.Normalize(b.Kind, b.Value); err != nil {
		return b, err
	}
	b.Created, b.Expires = e.config.Now().Truncate(time.Millisecond), b.Expires.Truncate(time.Millisecond)
	return b, e.editBlocks(ctx, func() error {
		record := blocklist.Record(b)
		older := slices.DeleteFunc(e.node.Blocks.Removals(b), func(c storage.Change) bool { return c.Key == record.Key })
		if err := e.node.Blocks.Room(b); err != nil {
			return err
		}
		// One after the other, so that a failure cannot leave the client unblocked.
		if err := e.changeBlocks(ctx, []storage.Change{record}); err != nil {
			return err
		}
		return e.changeBlocks(ctx, older)
	})
}

// Unblock implements control.Guard.
func (e *Engine) Unblock(ctx context.Context, kind control.BlockKind, value string) error {
	value, err := blocklist.Normalize(kind, value)
	if err != nil {
		return err
	}
	return e.editBlocks(ctx, func() error {
		removals := e.node.Blocks.Removals(control.Block{Kind: kind, Value: value})
		if len(removals) == 0 {
			return fmt.Errorf("a block of %s %q: %w", kind, value, control.ErrNotFound)
		}
		return e.changeBlocks(ctx, removals)
	})
}

// editBlocks calls edit once the node has every block, and none that has expired.
func (e *Engine) editBlocks(ctx context.Context, edit func() error) error {
	if err := e.bouncer.editing.Take(ctx); err != nil {
		return err
	}
	defer e.bouncer.editing.Give()
	if err := e.catchUpOnBlocks(ctx); err != nil {
		return err
	}
	if err := e.changeBlocks(ctx, e.node.Blocks.Expired(e.config.Now())); err != nil {
		return err
	}
	return edit()
}

func (e *Engine) changeBlocks(ctx context.Context, changes []storage.Change) error {
	if len(changes) == 0 {
		return nil
	}
	if err := e.serve(ctx, func(ctx context.Context) error { return e.writeTable(ctx, changes) }); err != nil {
		return err
	}
	return e.catchUpOnBlocks(ctx)
}

// Blocks implements control.Guard.
func (e *Engine) Blocks(ctx context.Context, kind control.BlockKind, value string, visit func(control.Block) bool) error {
	now := e.config.Now()
	return e.ReadSettings(ctx, blocklist.KeyStart(kind, value), func(key, value []byte) bool {
		if !strings.HasPrefix(string(key), blocklist.Prefix) {
			return false
		}
		b, err := blocklist.Parse(string(key), value)
		return err != nil || !blocklist.InForce(&b, now) || visit(b) // noteBlock has reported an error
	})
}

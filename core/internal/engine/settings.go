package engine

import (
	"context"

	"github.com/weirmq/weir/core/internal/storage"
)

// ReadSettings implements extension.Broker.
func (e *Engine) ReadSettings(ctx context.Context, from string, visit func(key, value []byte) bool) error {
	return e.readTable(ctx, storage.Settings, func(keys storage.Iterator) error {
		for more := keys.Seek(from); more && visit(keys.Key(), keys.Value()); {
			more = keys.Next()
		}
		return nil
	})
}

// readTable is scan for a goroutine that is not the engine's own.
func (e *Engine) readTable(ctx context.Context, space storage.Space, use func(storage.Iterator) error) error {
	table := e.config.Seams.Table
	return e.serve(ctx, func(ctx context.Context) error {
		if err := e.retryRead(ctx, theTable, func() error { return table.CatchUp(ctx, space) }); err != nil {
			return err
		}
		return table.Scan(ctx, space, use)
	})
}

// WriteSetting implements extension.Broker.
func (e *Engine) WriteSetting(ctx context.Context, key string, value []byte) error {
	return e.serve(ctx, func(ctx context.Context) error {
		return e.writeTable(ctx, e.keeper.withTime([]storage.Change{{Space: storage.Settings, Key: key, Value: value}}))
	})
}

// serve lets a goroutine that is not the engine's own use storage, which may be
// closed as soon as Abort has returned.
func (e *Engine) serve(ctx context.Context, use func(context.Context) error) error {
	e.visitors.RLock()
	defer e.visitors.RUnlock()
	if e.ctx.Err() != nil {
		return ErrStopped
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	return use(ctx)
}

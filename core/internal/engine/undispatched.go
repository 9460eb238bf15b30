package engine

import (
	"context"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

// Undispatched returns how many records of the log lie beyond the stored cursors,
// whichever nodes lead its partitions.
func (e *Engine) Undispatched(ctx context.Context) (records int64, err error) {
	err = e.serve(ctx, func(ctx context.Context) error {
		table := e.config.Seams.Table
		if err := table.CatchUp(ctx, storage.Cursors); err != nil {
			return err
		}
		for _, p := range e.partitions {
			cursor, err := table.Get(ctx, storage.Cursors, cursorKey(p.index))
			if err != nil {
				return err
			}
			end, err := p.log.End(ctx)
			if err != nil {
				return err
			}
			records += int64(end - min(end, dispatch.CheckpointOffset(cursor)))
		}
		return nil
	})
	return records, err
}

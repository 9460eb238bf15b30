package engine

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/integration"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

func (e *Engine) prepareIntegrations() {
	c := e.config
	e.refusals = rate.NewLimiter(refusalsPerSecond, refusalBurst)
	e.integrations = integration.New(e.ctx, integration.Config{
		Engine: integrationHost{e}, Seams: c.Seams, Extensions: c.Gate.Extensions(), Routes: e.routes, Limits: &e.node.Limits,
		Self: e.node.Self, Partitions: e.node.Partitions, Ledger: cmp.Or(c.Ledger, &integration.Ledger{}), Logger: e.log,
		Now: c.Now, Timeline: e.timeline,
	})
}

// SyncIntegrations returns once the sinks of the current extensions get all that is
// published from then on. That also comes about by itself, a moment after a change.
func (e *Engine) SyncIntegrations(ctx context.Context) error {
	return e.serve(ctx, e.integrations.Sync)
}

// Integrations implements control.Integrations.
func (e *Engine) Integrations() []control.Integration { return e.integrations.Integrations() }

// PauseIntegration implements control.Integrations.
func (e *Engine) PauseIntegration(ctx context.Context, name string, paused bool) error {
	return e.serve(ctx, func(ctx context.Context) error { return e.integrations.Pause(ctx, name, paused) })
}

// DiscardIntegration implements control.Integrations.
func (e *Engine) DiscardIntegration(ctx context.Context, name string) error {
	return e.serve(ctx, func(ctx context.Context) error { return e.integrations.Discard(ctx, name) })
}

// DeadLetters implements control.Integrations.
func (e *Engine) DeadLetters(ctx context.Context, name, from string, limit int) (page []control.DeadLetter, next string, err error) {
	err = e.serve(ctx, func(ctx context.Context) error {
		page, next, err = e.integrations.DeadLetters(ctx, name, from, limit)
		return err
	})
	return page, next, err
}

// RetryDeadLetters implements control.Integrations.
func (e *Engine) RetryDeadLetters(ctx context.Context, name string, which control.Selection) (count int, err error) {
	err = e.serve(ctx, func(ctx context.Context) error {
		count, err = e.integrations.RetryDeadLetters(ctx, name, which)
		return err
	})
	return count, err
}

// DeleteDeadLetters implements control.Integrations.
func (e *Engine) DeleteDeadLetters(ctx context.Context, name string, which control.Selection) (count int, err error) {
	err = e.serve(ctx, func(ctx context.Context) error {
		count, err = e.integrations.DeleteDeadLetters(ctx, name, which)
		return err
	})
	return count, err
}

// integrationHost implements integration.Engine.
type integrationHost struct{ e *Engine }

func (h integrationHost) OnStore(ctx context.Context, call func() error) error {
	return h.e.retryRead(ctx, theStore, call)
}

func (h integrationHost) OnTable(ctx context.Context, call func() error) error {
	return h.e.retryRead(ctx, theTable, call)
}

func (h integrationHost) Write(ctx context.Context, changes []storage.Change) error {
	return h.e.writeTable(ctx, changes)
}

func (h integrationHost) Save(ctx context.Context, progress storage.Progress, durable bool) error {
	return h.e.retryRead(ctx, theStore, func() error { return h.e.save(ctx, []storage.Progress{progress}, durable) })
}

// AwaitDispatch watches the stored cursors, as any node may be the one to move them.
func (h integrationHost) AwaitDispatch(ctx context.Context) error {
	const lookEvery = 20 * time.Millisecond
	e := h.e
	return flow.Each(len(e.partitions), func(i int) error {
		var end uint64
		err := e.retry(ctx, theLog, func() (err error) {
			end, err = e.partitions[i].log.End(ctx)
			return err
		})
		for ; err == nil; err = cmp.Or(err, flow.Sleep(ctx, lookEvery)) {
			var cursor []byte
			err = h.OnTable(ctx, func() (err error) {
				cursor, err = e.config.Seams.Table.Get(ctx, storage.Cursors, cursorKey(i))
				return err
			})
			if err == nil && dispatch.CheckpointOffset(cursor) >= end {
				return nil
			}
			e.keeper.hurry.Nudge()
		}
		return err
	})
}

func (h integrationHost) DeleteMailbox(mailbox storage.Mailbox, name string) {
	h.e.deleteMailbox(mailbox, name)
}

func (h integrationHost) Drop(name string, cause control.Cause, count int) {
	h.e.emitDrop(name, cause, "", count)
}

func (h integrationHost) Sweeps() bool { return h.e.keeper.responsible() }

func (h integrationHost) Gone(ctx context.Context, node uint64) (bool, error) {
	if h.e.cluster == nil {
		return false, nil
	}
	return h.e.cluster.members.Gone(ctx, node)
}

func (h integrationHost) ConfirmLease(ctx context.Context) error {
	if h.e.cluster == nil {
		return nil
	}
	return h.e.retry(ctx, theCluster, func() error { return h.e.cluster.members.ConfirmLease(ctx) })
}

func (h integrationHost) Go(f func()) { h.e.running.Go(f) }

package engine

import (
	"context"
	"errors"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
)

// maxPause is the longest wait between two attempts.
const maxPause = time.Second

// The parts of storage, as the log and /readyz name them.
const (
	theLog     = "the message log"
	theTable   = "the session table"
	theStore   = "the mailbox store"
	theCluster = "the cluster's shared state"
)

// retry repeats a write until it succeeds or ctx ends. Meanwhile the broker is
// not ready, and says that what is failing.
func (e *Engine) retry(ctx context.Context, what string, call func() error) error {
	return e.retryUnless(ctx, what, nil, call)
}

// retryRead is retry for a read, which gives up on damaged data.
func (e *Engine) retryRead(ctx context.Context, what string, call func() error) error {
	return e.retryUnless(ctx, what, storage.ErrCorrupt, call)
}

func (e *Engine) retryUnless(ctx context.Context, what string, final error, call func() error) error {
	for pause := time.Duration(0); ; pause = min(max(5*time.Millisecond, 2*pause), maxPause) {
		err := call()
		if errors.Is(err, storage.ErrFenced) {
			e.die(err)
		}
		if err == nil || ctx.Err() != nil || e.ctx.Err() != nil || final != nil && errors.Is(err, final) {
			return err
		}
		if pause == 0 {
			defer e.beginTrouble(what, err)()
		} else if stopped := flow.Sleep(ctx, pause); stopped != nil {
			return errors.Join(stopped, err)
		}
	}
}

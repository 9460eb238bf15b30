package extension

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/sdk"
)

const (
	// questionsAtOnce is how many of one client's questions are asked concurrently.
	questionsAtOnce = 32
	// mostBatches keeps the open calls well within the 8,192 that a plugin serves.
	mostBatches = 128
)

// batcher is a punctual authorizer that takes many requests at once, and neither
// keeps nor changes them. The process runtime is one.
type batcher interface {
	AuthorizeEach(context.Context, []*sdk.AuthorizeRequest) ([]sdk.AuthorizeResponse, []error)
}

// AuthorizeEach is like an Authorize for each request, and the requests may share
// their Client. It calls answer once for each, perhaps on several goroutines.
func (e *Extension) AuthorizeEach(ctx context.Context, requests []*sdk.AuthorizeRequest, answer func(int, *sdk.AuthorizeResponse, error)) {
	if len(requests) == 1 {
		response, err := e.Authorize(ctx, requests[0])
		answer(0, response, err)
		return
	}
	done := 0
	for batch := range slices.Chunk(requests, questionsAtOnce) {
		if !e.askTogether(ctx, batch, func(i int, r *sdk.AuthorizeResponse, err error) { answer(done+i, r, err) }) {
			break
		}
		done += len(batch)
	}
	flow.Spread(len(requests)-done, questionsAtOnce, func(i int) {
		response, err := e.Authorize(ctx, requests[done+i].CloneVT())
		answer(done+i, response, err)
	})
}

// askTogether spends one turn and one timer on all the requests. It returns false,
// and has asked nothing, if this version is not a batcher or has been replaced.
func (e *Extension) askTogether(caller context.Context, requests []*sdk.AuthorizeRequest, answer func(int, *sdk.AuthorizeResponse, error)) bool {
	const hook = sdk.Hook_AUTHORIZE
	target, ok := e.value.(batcher)
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(caller, e.timeout(hook))
	defer cancel()
	var (
		responses []sdk.AuthorizeResponse
		errs      []error
	)
	switch err := e.takeBatchTurn(ctx); {
	case errors.Is(err, errClosed):
		return false
	case err != nil:
		errs = slices.Repeat([]error{err}, len(requests))
	default:
		responses, errs = target.AuthorizeEach(ctx, requests)
		<-e.turns
		<-e.batches
	}
	e.record.calls[hook].Add(int64(len(requests)))
	for i, err := range errs {
		if err == nil {
			answer(i, &responses[i], nil)
			continue
		}
		if responses != nil && errors.Is(err, ctx.Err()) {
			err = late(ctx)
		}
		if caller.Err() == nil {
			e.Fault(hook, err)
		}
		answer(i, nil, err)
	}
	return true
}

func (e *Extension) takeBatchTurn(ctx context.Context) error {
	select {
	case e.batches <- struct{}{}:
	case <-ctx.Done():
		return fmt.Errorf("%d earlier batches of calls have not returned: %w", cap(e.batches), ctx.Err())
	}
	err := e.takeTurn(ctx)
	if err != nil {
		<-e.batches
	}
	return err
}

package opa

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// valueVar is where a prepared query leaves its result.
const valueVar = ast.Var("value")

// stepsPerClockReading keeps the clock out of short evaluations, which therefore
// never fail because the machine was busy.
const stepsPerClockReading = 1024

// evaluation asks a program about one input. Each rule is worked out once.
type evaluation struct {
	*program
	ctx     context.Context
	input   *ast.Term
	memo    memo
	started time.Time
	limit   time.Duration
	steps   int
	stopped bool
	// configure, if set, adjusts each query.
	configure func(*topdown.Query)
	// err is the first failure. Every later value is undefined.
	err error
}

func (p *program) evaluate(ctx context.Context, input *ast.Term, limit time.Duration) *evaluation {
	return &evaluation{program: p, ctx: ctx, input: input, started: time.Now(), limit: limit}
}

// value runs a prepared query. It returns nil if there is none, or no result.
func (e *evaluation) value(prepared ast.Body) (value ast.Value) {
	if prepared == nil || e.err != nil {
		return nil
	}
	query := topdown.NewQuery(prepared).
		WithCompiler(e.compiler).WithStore(e.store).WithTransaction(e.txn).WithBuiltins(natives()).
		WithInput(e.input).WithTime(e.started).WithVirtualCache(&e.memo).WithBaseCache(noBaseCache{}).
		WithMetrics(metrics.NoOp()).WithCancel(e).
		WithStrictBuiltinErrors(true) // else an error in a deny rule would lift the denial
	if e.configure != nil {
		e.configure(query)
	}
	err := query.Iter(e.ctx, func(result topdown.QueryResult) error {
		value = result[valueVar].Value
		return nil
	})
	if e.stopped {
		e.err = fmt.Errorf("the policy took too long: stopped after %v", time.Since(e.started).Round(time.Millisecond))
	} else if failure, ok := errors.AsType[*topdown.Error](err); ok {
		e.err = errors.New("the policy failed: " + located(failure.Location, failure.Message))
	} else if err != nil {
		e.err = fmt.Errorf("the policy failed: %w", err)
	} else {
		return value
	}
	return nil
}

// Cancelled is polled by the evaluator at every step, which spares a goroutine.
func (e *evaluation) Cancelled() bool {
	e.steps++
	if e.ctx.Err() != nil || e.steps%stepsPerClockReading == 0 && time.Since(e.started) > e.limit {
		e.Cancel()
	}
	return e.stopped
}

func (e *evaluation) Cancel() { e.stopped = true }

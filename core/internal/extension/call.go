package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/weirmq/weir/sdk"
)

const (
	defaultTimeout = 5 * time.Second
	// batchTimeout is longer, as a sink or a command may have thousands of items.
	batchTimeout = 30 * time.Second
	// mostCalls bounds the goroutines that one extension can hold on to. Further
	// callers wait for a turn until their time is up.
	mostCalls = 1024
)

var (
	errClosed = errors.New("the extension is closed")
	errExited = errors.New("the call ended its goroutine without an answer")
)

// Authenticate asks the extension. The caller owns the answer and logs a failure,
// whose text may repeat a password.
func (e *Extension) Authenticate(ctx context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	response, err := call(ctx, e, sdk.Hook_AUTHENTICATE, sdk.Authenticator.Authenticate, r)
	if !e.KeptNothing() { // an extension in this process may keep its answer
		response = response.CloneVT()
	}
	return response, err
}

// Authorize asks the extension. Like the calls below, it returns within the
// extension's time-out, and counts and logs a failure. The answer may be nil, and
// must not be changed.
func (e *Extension) Authorize(ctx context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
	return call(ctx, e, sdk.Hook_AUTHORIZE, sdk.Authorizer.Authorize, r)
}

// Intercept asks the extension.
func (e *Extension) Intercept(ctx context.Context, r *sdk.InterceptRequest) (*sdk.InterceptResponse, error) {
	return call(ctx, e, sdk.Hook_INTERCEPT, sdk.Interceptor.Intercept, r)
}

// KeptNothing reports whether the requests of the calls that have returned may be
// overwritten: its runtime sends copies, and no newer version has taken a call.
func (e *Extension) KeptNothing() bool { return implements[punctual](e.value) && e.life.Err() == nil }

// Deliver hands the extension a batch.
func (e *Extension) Deliver(ctx context.Context, r *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	return call(ctx, e, sdk.Hook_DELIVER, sdk.Sink.Deliver, r)
}

// Run runs a source until ctx ends or this version is replaced, and then returns
// nil once the source has, or has had its time-out to. Any other end is an error.
func (e *Extension) Run(ctx context.Context, r *sdk.RunRequest) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()
	if e.takeTurn(ctx) != nil {
		return nil
	}
	patience, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(e.timeout(sdk.Hook_RUN), giveUp) })()
	e.record.calls[sdk.Hook_RUN].Add(1)
	_, err := run(patience, e, func() { <-e.turns }, func(context.Context) (*sdk.RunResponse, error) {
		return e.value.(sdk.Source).Run(ctx, r)
	})
	if ctx.Err() != nil {
		return nil
	}
	err = cmp.Or(err, errors.New("it returned before it was told to stop"))
	e.Fault(sdk.Hook_RUN, err)
	return err
}

// DeliverTimeout returns how long a Deliver may take.
func (e *Extension) DeliverTimeout() time.Duration { return e.timeout(sdk.Hook_DELIVER) }

func (e *Extension) timeout(hook sdk.Hook) time.Duration {
	if hook == sdk.Hook_DELIVER || hook == sdk.Hook_COMMAND {
		return cmp.Or(e.config.Timeout, batchTimeout)
	}
	return cmp.Or(e.config.Timeout, defaultTimeout)
}

func call[I, Q, R any](caller context.Context, e *Extension, hook sdk.Hook, method func(I, context.Context, Q) (*R, error), request Q) (*R, error) {
	ctx, cancel := context.WithTimeout(caller, e.timeout(hook))
	defer cancel()
	e.record.calls[hook].Add(1)
	var response *R
	current, err := e.reach(ctx, hook)
	ask := func(ctx context.Context) (*R, error) { return method(current.value.(I), ctx, request) }
	switch {
	case err != nil:
	case implements[punctual](current.value):
		response, err = guard(ctx, current, ask)
		if <-current.turns; err != nil && ctx.Err() != nil {
			err = late(ctx)
		}
	default:
		response, err = run(ctx, current, func() { <-current.turns }, ask)
	}
	if err == nil {
		return response, nil
	}
	if caller.Err() == nil && !errors.Is(err, errClosed) {
		e.Fault(hook, err)
	}
	return nil, err
}

// reach takes a turn of this version or, if it has been replaced, of the newest.
func (e *Extension) reach(ctx context.Context, hook sdk.Hook) (*Extension, error) {
	for {
		if !e.Declares(hook) {
			return nil, fmt.Errorf("it does not declare the %v hook", hook)
		}
		err := e.takeTurn(ctx)
		next := e.set.View().Get(e.Name)
		if !errors.Is(err, errClosed) || next == nil || next == e {
			return e, err
		}
		e = next
	}
}

func (e *Extension) takeTurn(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case e.turns <- struct{}{}: // as nearly always, and much cheaper than the three below
	default:
		select {
		case e.turns <- struct{}{}:
		case <-e.life.Done():
			return errClosed
		case <-ctx.Done():
			return fmt.Errorf("%d earlier calls have not returned: %w", cap(e.turns), ctx.Err())
		}
	}
	if e.life.Err() != nil {
		<-e.turns
		return errClosed
	}
	return nil
}

// punctual is an extension whose calls return once their context ends, whatever
// its code does. The wasm and process runtimes are.
type punctual interface{ Punctual() }

// run returns when hook does or ctx ends, and calls release when hook does. Go
// cannot stop a call, so each gets a goroutine that can be walked away from.
func run[T any](ctx context.Context, e *Extension, release func(), hook func(context.Context) (T, error)) (T, error) {
	var answer, none T
	done := make(chan error, 1)
	go func() {
		err := errExited
		defer func() {
			release()
			done <- err
		}()
		answer, err = guard(ctx, e, hook)
	}()
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		return none, late(ctx)
	}
}

func late(ctx context.Context) error { return fmt.Errorf("no answer in time: %w", ctx.Err()) }

// guard turns a panic into an error.
func guard[T any](ctx context.Context, e *Extension, hook func(context.Context) (T, error)) (_ T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			// Clients may be able to cause it, and so to flood the log.
			e.record.stacks.Do(func() { e.record.log.Error("the extension panicked", "stack", string(debug.Stack())) })
		}
	}()
	return hook(ctx)
}

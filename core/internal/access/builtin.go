package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/sdk"
)

const (
	defaultTimeout = 5 * time.Second
	// mostCalls bounds the goroutines that one extension can hold on to. Further
	// callers wait for a turn until their time is up.
	mostCalls        = 1024
	stackLogInterval = 10 * time.Second
)

var (
	errClosed = errors.New("the extension is closed")
	errExited = errors.New("the call ended its goroutine without an answer")
)

// builtin is the runtime that calls an extension's Go value directly. It cannot
// stop a call, so it runs each on a goroutine that it can walk away from.
type builtin struct {
	Extension
	name string
	log  *slog.Logger
	// authenticator is nil unless the extension declared the hook.
	authenticator sdk.Authenticator
	initialized   bool

	// calls has an element for each call that has not returned, timed out or not.
	calls     chan struct{}
	closed    chan struct{}
	lastStack atomic.Int64
}

func newBuiltin(name string, e Extension, log *slog.Logger) *builtin {
	e.Timeout = cmp.Or(e.Timeout, defaultTimeout)
	return &builtin{
		Extension: e,
		name:      name,
		log:       log.With("extension", name),
		calls:     make(chan struct{}, mostCalls),
		closed:    make(chan struct{}),
	}
}

type host struct{ log *slog.Logger }

func (h host) Logger() *slog.Logger { return h.log }

func (b *builtin) start(ctx context.Context) error {
	request := &sdk.InitRequest{Name: b.name, Config: cmp.Or(string(b.Config), "{}")}
	switch {
	case b.Value == nil:
		return errors.New("has no value to run")
	case b.Timeout < 0:
		return fmt.Errorf("its time-out of %v is negative", b.Timeout)
	case !json.Valid([]byte(request.Config)):
		return errors.New("its configuration is not valid JSON")
	}
	declared, err := call(ctx, b, func(ctx context.Context) (*sdk.InitResponse, error) {
		return b.Value.Init(ctx, host{b.log}, request)
	})
	if err != nil {
		return fmt.Errorf("Init: %w", err)
	}
	b.initialized = true
	return b.resolveHooks(declared)
}

// resolveHooks refuses whatever the broker would not run: an extension that
// counts on authorizing or intercepting must not be passed over in silence.
func (b *builtin) resolveHooks(declared *sdk.InitResponse) error {
	for _, hook := range declared.GetHooks() {
		if hook != sdk.Hook_AUTHENTICATE {
			return fmt.Errorf("declares the %v hook, which this broker does not run", hook)
		}
		var ok bool
		if b.authenticator, ok = b.Value.(sdk.Authenticator); !ok {
			return fmt.Errorf("declares the %v hook, but %T does not implement sdk.Authenticator", hook, b.Value)
		}
	}
	understood := sdk.InitResponse{Hooks: declared.GetHooks(), Version: declared.GetVersion()}
	if declared.SizeVT() != understood.SizeVT() {
		return errors.New("declares filters, events, ticks or commands, which this broker does not run")
	}
	return nil
}

func (b *builtin) authenticate(ctx context.Context, request *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	return call(ctx, b, func(ctx context.Context) (*sdk.AuthenticateResponse, error) {
		response, err := b.authenticator.Authenticate(ctx, request)
		return response.CloneVT(), err
	})
}

func (b *builtin) close(ctx context.Context) error {
	close(b.closed)
	if !b.initialized {
		return nil
	}
	b.drain(ctx)
	closer, ok := b.Value.(sdk.Closer)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	_, err := run(ctx, b, func() {}, func(ctx context.Context) (struct{}, error) { return struct{}{}, closer.Close(ctx) })
	return err
}

// drain waits for the calls in progress by taking every turn.
func (b *builtin) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	for range cap(b.calls) {
		select {
		case b.calls <- struct{}{}:
		case <-ctx.Done():
			return
		}
	}
}

// call runs hook when it has a turn, within the extension's time-out.
func call[T any](ctx context.Context, b *builtin, hook func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	select {
	case b.calls <- struct{}{}:
	case <-b.closed:
		return none, errClosed
	case <-ctx.Done():
		return none, fmt.Errorf("%d earlier calls have not returned: %w", cap(b.calls), ctx.Err())
	}
	release := func() { <-b.calls }
	select {
	case <-b.closed:
		release()
		return none, errClosed
	default:
		return run(ctx, b, release, hook)
	}
}

// run returns when hook does or ctx ends, and calls release when hook does.
func run[T any](ctx context.Context, b *builtin, release func(), hook func(context.Context) (T, error)) (T, error) {
	var answer, none T
	done := make(chan error, 1)
	go func() {
		err := errExited
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v", cause)
				b.logStack()
			}
			release()
			done <- err
		}()
		answer, err = hook(ctx)
	}()
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		return none, fmt.Errorf("no answer in time: %w", ctx.Err())
	}
}

// logStack is rate-limited, since clients may be able to cause the panic.
func (b *builtin) logStack() {
	now, last := time.Now().UnixNano(), b.lastStack.Load()
	if now-last >= int64(stackLogInterval) && b.lastStack.CompareAndSwap(last, now) {
		b.log.Error("the extension panicked", "stack", string(debug.Stack()))
	}
}

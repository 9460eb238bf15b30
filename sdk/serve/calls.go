package serve

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"runtime"
	"strings"

	"github.com/weirmq/weir/sdk"
)

// message is any request or response of the contract.
type message interface {
	MarshalVT() ([]byte, error)
	UnmarshalVT([]byte) error
}

// answer makes one of the broker's calls on the extension.
func answer(ctx context.Context, e sdk.Extension, host sdk.Host, call sdk.Call, request []byte) (response []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			// Without the cause, which may repeat a password.
			host.Logger().Error("the extension panicked", "stack", panicStack())
		}
	}()
	switch call {
	case sdk.Call_CALL_INIT:
		return hook(ctx, e, request, func(e sdk.Extension, ctx context.Context, r *sdk.InitRequest) (*sdk.InitResponse, error) {
			return e.Init(ctx, host, r)
		})
	case sdk.Call_CALL_CLOSE:
		if closer, ok := e.(sdk.Closer); ok {
			return nil, closer.Close(ctx)
		}
		return nil, nil
	case sdk.Call_CALL_AUTHENTICATE:
		return hook(ctx, e, request, sdk.Authenticator.Authenticate)
	case sdk.Call_CALL_AUTHORIZE:
		return hook(ctx, e, request, sdk.Authorizer.Authorize)
	case sdk.Call_CALL_INTERCEPT:
		return hook(ctx, e, request, sdk.Interceptor.Intercept)
	case sdk.Call_CALL_DELIVER:
		return hook(ctx, e, request, sdk.Sink.Deliver)
	case sdk.Call_CALL_RUN:
		return hook(ctx, e, request, sdk.Source.Run)
	case sdk.Call_CALL_TICK:
		return hook(ctx, e, request, sdk.Ticker.Tick)
	case sdk.Call_CALL_COMMAND:
		return hook(ctx, e, request, sdk.Commander.Command)
	}
	return nil, fmt.Errorf("this extension's SDK does not know call %d", call)
}

// panicStack names the nearest callers of a panic that is being recovered.
func panicStack() string {
	var callers [12]uintptr
	// It skips Callers, itself, the deferred function and panic.
	frames := runtime.CallersFrames(callers[:runtime.Callers(4, callers[:])])
	var lines []string
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		lines = append(lines, fmt.Sprintf("%s %s:%d", path.Base(frame.Function), path.Base(frame.File), frame.Line))
	}
	return strings.Join(lines, "\n")
}

func hook[I, Q any, P interface {
	*Q
	message
}, R message](ctx context.Context, e sdk.Extension, data []byte, method func(I, context.Context, P) (R, error)) ([]byte, error) {
	implementation, ok := e.(I)
	if !ok {
		return nil, fmt.Errorf("%T has no method that takes a %T", e, P(nil))
	}
	request := P(new(Q))
	if err := request.UnmarshalVT(data); err != nil {
		return nil, err
	}
	response, err := method(implementation, ctx, request)
	if err != nil {
		return nil, err
	}
	return response.MarshalVT()
}

// remoteHost is the broker, on the far side of call.
type remoteHost struct {
	sdk.Host // nil
	log      *slog.Logger
	call     func(ctx context.Context, call sdk.Call, request []byte) ([]byte, error)
}

func ask[R any, P interface {
	*R
	message
}](ctx context.Context, h remoteHost, call sdk.Call, request message) (*R, error) {
	data, err := request.MarshalVT()
	if err == nil {
		data, err = h.call(ctx, call, data)
	}
	if err != nil {
		return nil, err
	}
	response := new(R)
	return response, P(response).UnmarshalVT(data)
}

func (h remoteHost) Logger() *slog.Logger { return h.log }

func (h remoteHost) Metric(ctx context.Context, r *sdk.MetricRequest) (*sdk.MetricResponse, error) {
	return ask[sdk.MetricResponse](ctx, h, sdk.Call_CALL_METRIC, r)
}

func (h remoteHost) Get(ctx context.Context, r *sdk.GetRequest) (*sdk.GetResponse, error) {
	return ask[sdk.GetResponse](ctx, h, sdk.Call_CALL_GET, r)
}

func (h remoteHost) Put(ctx context.Context, r *sdk.PutRequest) (*sdk.PutResponse, error) {
	return ask[sdk.PutResponse](ctx, h, sdk.Call_CALL_PUT, r)
}

func (h remoteHost) Delete(ctx context.Context, r *sdk.DeleteRequest) (*sdk.DeleteResponse, error) {
	return ask[sdk.DeleteResponse](ctx, h, sdk.Call_CALL_DELETE, r)
}

func (h remoteHost) List(ctx context.Context, r *sdk.ListRequest) (*sdk.ListResponse, error) {
	return ask[sdk.ListResponse](ctx, h, sdk.Call_CALL_LIST, r)
}

func (h remoteHost) HTTP(ctx context.Context, r *sdk.HttpRequest) (*sdk.HttpResponse, error) {
	return ask[sdk.HttpResponse](ctx, h, sdk.Call_CALL_HTTP, r)
}

func (h remoteHost) Recheck(ctx context.Context, r *sdk.RecheckRequest) (*sdk.RecheckResponse, error) {
	return ask[sdk.RecheckResponse](ctx, h, sdk.Call_CALL_RECHECK, r)
}

func (h remoteHost) Publish(ctx context.Context, r *sdk.PublishRequest) (*sdk.PublishResponse, error) {
	return ask[sdk.PublishResponse](ctx, h, sdk.Call_CALL_PUBLISH, r)
}

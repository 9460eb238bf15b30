// Package remote is what the wasm and process runtimes share: an extension whose
// calls go over a boundary, and the host services that come back over it.
package remote

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/weirmq/weir/sdk"
)

// Message is any request or response of the contract.
type Message interface {
	SizeVT() int
	MarshalVT() ([]byte, error)
	MarshalToSizedBufferVT([]byte) (int, error)
	UnmarshalVT([]byte) error
}

// Runtime carries calls to an extension's code. Its methods return soon after
// their context ends.
type Runtime interface {
	// Start loads the code and calls its Init. After an error nothing is left running.
	Start(ctx context.Context, host sdk.Host, request *sdk.InitRequest) (*sdk.InitResponse, error)
	Call(ctx context.Context, call sdk.Call, request, response Message) error
	// Close calls the extension's Close and releases everything.
	Close(ctx context.Context) error
}

// Batcher is a Runtime that asks many questions at once for less than a goroutine
// each. It neither keeps nor changes the requests, and has a response or an error
// for each.
type Batcher interface {
	AuthorizeEach(ctx context.Context, requests []*sdk.AuthorizeRequest) ([]sdk.AuthorizeResponse, []error)
}

// Extension gives a Runtime every hook of the sdk. The broker calls only those
// that Init declares.
func Extension(runtime Runtime) sdk.Extension {
	if batcher, ok := runtime.(Batcher); ok {
		return struct {
			extension
			Batcher
		}{extension{runtime}, batcher}
	}
	return extension{runtime}
}

type extension struct{ runtime Runtime }

func forward[R any, P interface {
	*R
	Message
}](ctx context.Context, e extension, call sdk.Call, request Message) (*R, error) {
	response := new(R)
	if err := e.runtime.Call(ctx, call, request, P(response)); err != nil {
		return nil, err
	}
	return response, nil
}

func (e extension) Init(ctx context.Context, host sdk.Host, r *sdk.InitRequest) (*sdk.InitResponse, error) {
	return e.runtime.Start(ctx, host, r)
}

// Punctual tells the broker that it need not be able to walk away from a call,
// and that nothing of a request is kept.
func (extension) Punctual() {}

func (e extension) Close(ctx context.Context) error { return e.runtime.Close(ctx) }

func (e extension) Authenticate(ctx context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	return forward[sdk.AuthenticateResponse](ctx, e, sdk.Call_CALL_AUTHENTICATE, r)
}

func (e extension) Authorize(ctx context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
	return forward[sdk.AuthorizeResponse](ctx, e, sdk.Call_CALL_AUTHORIZE, r)
}

func (e extension) Intercept(ctx context.Context, r *sdk.InterceptRequest) (*sdk.InterceptResponse, error) {
	return forward[sdk.InterceptResponse](ctx, e, sdk.Call_CALL_INTERCEPT, r)
}

func (e extension) Deliver(ctx context.Context, r *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	return forward[sdk.DeliverResponse](ctx, e, sdk.Call_CALL_DELIVER, r)
}

func (e extension) Run(ctx context.Context, r *sdk.RunRequest) (*sdk.RunResponse, error) {
	return forward[sdk.RunResponse](ctx, e, sdk.Call_CALL_RUN, r)
}

func (e extension) Tick(ctx context.Context, r *sdk.TickRequest) (*sdk.TickResponse, error) {
	return forward[sdk.TickResponse](ctx, e, sdk.Call_CALL_TICK, r)
}

func (e extension) Command(ctx context.Context, r *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	return forward[sdk.CommandResponse](ctx, e, sdk.Call_CALL_COMMAND, r)
}

// Serve answers one of an extension's calls to its host. decode fills in the
// request.
func Serve(ctx context.Context, host sdk.Host, call sdk.Call, decode func(Message) error) (Message, error) {
	switch call {
	case sdk.Call_CALL_LOG:
		return serve(ctx, decode, logTo(host.Logger()))
	case sdk.Call_CALL_METRIC:
		return serve(ctx, decode, host.Metric)
	case sdk.Call_CALL_GET:
		return serve(ctx, decode, host.Get)
	case sdk.Call_CALL_PUT:
		return serve(ctx, decode, host.Put)
	case sdk.Call_CALL_DELETE:
		return serve(ctx, decode, host.Delete)
	case sdk.Call_CALL_LIST:
		return serve(ctx, decode, host.List)
	case sdk.Call_CALL_HTTP:
		return serve(ctx, decode, host.HTTP)
	case sdk.Call_CALL_RECHECK:
		return serve(ctx, decode, host.Recheck)
	case sdk.Call_CALL_PUBLISH:
		return serve(ctx, decode, host.Publish)
	}
	return nil, fmt.Errorf("this broker has no host service %d", call)
}

func serve[Q any, P interface {
	*Q
	Message
}, R Message](ctx context.Context, decode func(Message) error, service func(context.Context, P) (R, error)) (Message, error) {
	request := P(new(Q))
	if err := decode(request); err != nil {
		return nil, fmt.Errorf("the request cannot be read: %w", err)
	}
	return service(ctx, request)
}

func logTo(log *slog.Logger) func(context.Context, *sdk.LogRequest) (*sdk.LogResponse, error) {
	return func(ctx context.Context, line *sdk.LogRequest) (*sdk.LogResponse, error) {
		attrs := make([]slog.Attr, len(line.Fields))
		for i, field := range line.Fields {
			attrs[i] = slog.String(field.GetName(), field.GetValue())
		}
		log.LogAttrs(ctx, slog.Level(line.Level), line.Message, attrs...)
		return &sdk.LogResponse{}, nil
	}
}

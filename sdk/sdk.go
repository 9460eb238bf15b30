// Package sdk is the contract between Weir and its extensions: the types of
// weir.sdk.v1, generated from sdk.proto, and the interfaces that a Go extension
// implements. It imports nothing of the broker.
package sdk

import (
	"context"
	"log/slog"
	"strings"
	"unicode/utf8"
)

//go:generate go run ./internal/generate

// Extension is the one interface that every extension implements. The others
// are optional. None of them will gain a method: a new hook is a new interface.
//
// Each call's context ends when the call returns or its time is up. The broker
// reads a response after the call returns and never changes it, so one may be
// shared between calls as long as the extension does not change it either.
type Extension interface {
	// Init is called once, before anything else. It checks the configuration and
	// declares the extension's hooks. An error stops the broker from starting.
	Init(ctx context.Context, host Host, request *InitRequest) (*InitResponse, error)
}

// Authenticator decides who may connect. Declare it as Hook_AUTHENTICATE.
type Authenticator interface {
	// Authenticate is called from many goroutines at once, and may block. An
	// error, a panic or a time-out refuses the client as "server unavailable".
	Authenticate(ctx context.Context, request *AuthenticateRequest) (*AuthenticateResponse, error)
}

// Authorizer decides who may publish and subscribe to what. Declare it as
// Hook_AUTHORIZE.
type Authorizer interface {
	// Authorize is called from many goroutines at once. An error, a panic or a
	// time-out refuses.
	Authorize(ctx context.Context, request *AuthorizeRequest) (*AuthorizeResponse, error)
}

// Interceptor rewrites or rejects messages before they are stored. Declare it as
// Hook_INTERCEPT, with InterceptFilters.
type Interceptor interface {
	// Intercept answers for each message. An error rejects them all.
	Intercept(ctx context.Context, request *InterceptRequest) (*InterceptResponse, error)
}

// Sink takes stored messages and client events. Declare it as Hook_DELIVER.
type Sink interface {
	// Deliver answers for each item. An error retries them all.
	Deliver(ctx context.Context, request *DeliverRequest) (*DeliverResponse, error)
}

// Source brings messages in with Host.Publish. Declare it as Hook_RUN. A WASM
// module cannot be one.
type Source interface {
	// Run works until ctx ends. If it returns sooner, it is called again after a
	// back-off.
	Run(ctx context.Context, request *RunRequest) (*RunResponse, error)
}

// Ticker has periodic work. Declare it as Hook_TICK, with TickIntervalMs.
type Ticker interface {
	// Tick does the work and reports the extension's health.
	Tick(ctx context.Context, request *TickRequest) (*TickResponse, error)
}

// Commander answers operators. Declare it as Hook_COMMAND, with Commands.
type Commander interface {
	// Command is called only with a declared name, and with valid JSON.
	Command(ctx context.Context, request *CommandRequest) (*CommandResponse, error)
}

// Closer is an extension with something to release. It needs no declaration.
type Closer interface {
	// Close is called once, if Init succeeded, after the other calls have
	// returned or run out of time.
	Close(ctx context.Context) error
}

// Host is what the broker offers an extension, from Init until Close. It is safe
// for concurrent use. Methods will be added, so an implementation must embed a
// Host, which may be nil. Package sdktest has one for tests.
type Host interface {
	// Logger writes to the broker's log, under the extension's name.
	Logger() *slog.Logger
	// Metric records a measurement.
	Metric(ctx context.Context, request *MetricRequest) (*MetricResponse, error)

	// Get, Put, Delete and List use the extension's own key-value spaces.
	Get(ctx context.Context, request *GetRequest) (*GetResponse, error)
	Put(ctx context.Context, request *PutRequest) (*PutResponse, error)
	Delete(ctx context.Context, request *DeleteRequest) (*DeleteResponse, error)
	List(ctx context.Context, request *ListRequest) (*ListResponse, error)

	// HTTP asks a host that the extension's configuration allows.
	HTTP(ctx context.Context, request *HttpRequest) (*HttpResponse, error)
	// Recheck authorizes matching clients again, by default on every node.
	Recheck(ctx context.Context, request *RecheckRequest) (*RecheckResponse, error)
	// Publish returns once the messages are stored. Their topics must lie within
	// the publish filters of the extension's configuration.
	Publish(ctx context.Context, request *PublishRequest) (*PublishResponse, error)

	mustEmbedHost()
}

// ValidLevel reports whether text can be put into a topic filter as exactly one
// literal level. Check a client ID, user name or claim with it first: a client
// named "+" would otherwise widen "devices/NAME/#" to every device.
func ValidLevel(text string) bool {
	return text != "" && text[0] != '$' && !strings.ContainsAny(text, "+#/\x00") && utf8.ValidString(text)
}

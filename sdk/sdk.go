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
// are optional.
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

// Closer is an extension with something to release. It needs no declaration.
type Closer interface {
	// Close is called once, if Init succeeded, after the other calls have
	// returned or run out of time.
	Close(ctx context.Context) error
}

// Host is what the broker offers an extension, from Init until Close. Methods
// will be added, so a test double should embed the interface.
type Host interface {
	// Logger writes to the broker's log, under the extension's name.
	Logger() *slog.Logger
}

// ValidLevel reports whether text can be put into a topic filter as exactly one
// literal level. Check a client ID, user name or claim with it first: a client
// named "+" would otherwise widen "devices/NAME/#" to every device.
func ValidLevel(text string) bool {
	return text != "" && text[0] != '$' && !strings.ContainsAny(text, "+#/\x00") && utf8.ValidString(text)
}

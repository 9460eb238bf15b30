// Package answer words the responses of the bundled authenticators. A reason goes
// to the broker's log, so it never holds a password, a token or a key.
package answer

import (
	"encoding/json"
	"fmt"

	"github.com/weirmq/weir/sdk"
)

// Allow lets the client in. With an error from working out its grant, it refuses
// the client as not authorized: its credentials were right.
func Allow(grant *sdk.Grant, err error) *sdk.AuthenticateResponse {
	if err != nil {
		return Refuse(sdk.Refusal_NOT_AUTHORIZED, err.Error())
	}
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW, Grant: grant}
}

// Deny refuses a client whose credentials are wrong.
func Deny(reason string) *sdk.AuthenticateResponse {
	return Refuse(sdk.Refusal_BAD_CREDENTIALS, reason)
}

// Refuse denies with a chosen reason code.
func Refuse(refusal sdk.Refusal, reason string) *sdk.AuthenticateResponse {
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_DENY, Refusal: refusal, Reason: reason}
}

// Next leaves the client to the rest of the chain.
func Next(reason string) *sdk.AuthenticateResponse {
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_NEXT, Reason: reason}
}

// OtherMethod passes on a client whose Authentication Method is not the
// authenticator's own.
func OtherMethod() *sdk.AuthenticateResponse { return Next("") }

// Unavailable tells the client to try again later.
func Unavailable(err error) *sdk.AuthenticateResponse {
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_UNAVAILABLE, Reason: err.Error()}
}

// Command returns a command's output, or its problem.
func Command(output any, problem error) (*sdk.CommandResponse, error) {
	if problem != nil {
		return &sdk.CommandResponse{Problem: problem.Error()}, nil
	}
	encoded, err := json.Marshal(output)
	if err != nil {
		return nil, fmt.Errorf("encoding the output: %w", err)
	}
	return &sdk.CommandResponse{Output: string(encoded)}, nil
}

// Package scram is the authenticator for SCRAM-SHA-256 and SCRAM-SHA-512 (RFC 5802
// and 7677) over MQTT 5 AUTH: the password never crosses the wire, and the broker
// proves itself too. docs/authentication.md describes its configuration.
package scram

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	sasl "github.com/xdg-go/scram"

	"github.com/weirmq/weir/plugins/internal/answer"
	"github.com/weirmq/weir/plugins/internal/credential"
	"github.com/weirmq/weir/plugins/internal/password"
	"github.com/weirmq/weir/sdk"
)

const (
	sha256Method = "SCRAM-SHA-256"
	sha512Method = "SCRAM-SHA-512"
	// longestMessage has room for the longest user name with every byte escaped.
	longestMessage = 8 << 10
)

type authenticator struct{ *credential.Store }

// New returns the extension.
func New() sdk.Extension { return &authenticator{} }

func (a *authenticator) Init(_ context.Context, host sdk.Host, request *sdk.InitRequest) (declared *sdk.InitResponse, err error) {
	c := credential.DefaultConfig()
	if err := sdk.DecodeConfig(request.Config, &c); err != nil {
		return nil, err
	}
	if a.Store, err = credential.Open(host, c, request.Files, usable); err != nil {
		return nil, err
	}
	return a.Declare(), nil
}

func usable(hash string) error {
	if !strings.HasPrefix(hash, "$scram$") {
		return errors.New("SCRAM needs a $scram$ hash; set the password again")
	}
	return nil
}

// Authenticate keeps nothing between steps. A challenge's state is the server's
// nonce and the client's first message, from which the second step replays the first.
func (a *authenticator) Authenticate(ctx context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	switch {
	case r.AuthMethod != sha256Method && r.AuthMethod != sha512Method:
		return answer.OtherMethod(), nil
	case len(r.AuthData) > longestMessage:
		return answer.Deny(fmt.Sprintf("a SCRAM message may have %d bytes", longestMessage)), nil
	case len(r.AuthData) == 0 && r.Step == 0: // RFC 4422, 5: the client waits to be asked
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_CHALLENGE}, nil
	}
	nonce, first, replies := strings.Cut(string(r.State), " ")
	if !replies {
		nonce, first = rand.Text(), string(r.AuthData)
	}
	e := &exchange{store: a.Store, request: r}
	challenge, err := e.begin(ctx, nonce, first)
	switch {
	case e.failure != nil:
		return answer.Unavailable(e.failure), nil
	case err != nil:
		return answer.Deny(err.Error()), nil
	case !replies:
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_CHALLENGE, AuthData: []byte(challenge), State: []byte(nonce + " " + first)}, nil
	}
	return e.finish(), nil
}

// exchange is one call's part of a conversation.
type exchange struct {
	store        *credential.Store
	request      *sdk.AuthenticateRequest
	conversation *sasl.ServerConversation
	// found is nil if the client is talking to a decoy.
	found *credential.Credential
	// failure is why the credentials could not be read.
	failure error
}

// begin returns the server's first message. The library's errors quote the
// client's messages, so none is passed on.
func (e *exchange) begin(ctx context.Context, nonce, first string) (string, error) {
	function := sasl.SHA256
	if e.request.AuthMethod == sha512Method {
		function = sasl.SHA512
	}
	server, err := function.NewServer(func(username string) (keys sasl.StoredCredentials, _ error) {
		keys, e.failure = e.lookUp(ctx, username)
		return keys, e.failure
	})
	if err != nil {
		return "", err
	}
	e.conversation = server.WithNonceGenerator(func() string { return nonce }).NewConversation()
	challenge, err := e.conversation.Step(first)
	username := e.conversation.Username()
	switch {
	case challenge == sasl.ErrChannelBindingNotSupported:
		return "", errors.New("the client insists on channel binding, which is not supported")
	case err != nil:
		return "", errors.New("the client's first SCRAM message is malformed")
	case cmp.Or(e.conversation.AuthzID(), username) != username:
		return "", errors.New("the client asks to act as another user")
	case cmp.Or(e.request.Client.GetUsername(), username) != username:
		// Policies see the one in CONNECT.
		return "", errors.New("the user names in CONNECT and in SCRAM differ")
	}
	return challenge, nil
}

// lookUp makes up keys for an unknown user, who then fails like a wrong password.
func (e *exchange) lookUp(ctx context.Context, username string) (keys sasl.StoredCredentials, err error) {
	if username != "" {
		e.found, err = e.store.Find(ctx, credential.Name{Username: username, ClientID: e.request.Client.GetId()}, credential.Name{Username: username})
		if err != nil {
			return keys, err
		}
	}
	encoded, noise := e.store.Decoy(ctx, username)
	if e.found != nil && usable(e.found.Hash) == nil {
		encoded = e.found.Hash
	} else {
		e.found = nil
	}
	hash, err := password.Parse(encoded)
	verifier, ok := hash.(password.Verifier)
	if !ok {
		return keys, cmp.Or(err, usable(""))
	}
	if keys = verifier.SHA256; e.request.AuthMethod == sha512Method {
		keys = verifier.SHA512
	}
	if e.found == nil {
		keys.Salt = string(slices.Repeat(noise, len(keys.Salt)/len(noise)+1)[:len(keys.Salt)])
	}
	return keys, nil
}

func (e *exchange) finish() *sdk.AuthenticateResponse {
	signature, err := e.conversation.Step(string(e.request.AuthData))
	switch {
	case e.found == nil:
		return answer.Deny(fmt.Sprintf("there is no SCRAM credential for user %.200q", e.conversation.Username()))
	case signature == sasl.ErrInvalidProof:
		return answer.Deny(fmt.Sprintf("the password of %v is wrong", e.found.Name))
	case err != nil || !e.conversation.Valid():
		return answer.Deny("the client's final SCRAM message is malformed, or belongs to another exchange")
	}
	response := answer.Allow(e.store.GrantFor(e.request.Client, e.found))
	if response.Decision == sdk.Decision_ALLOW {
		response.AuthData = []byte(signature)
	}
	return response
}

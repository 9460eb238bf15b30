// Package jwt is the authenticator that takes a JSON Web Token as the password, or
// as the data of an MQTT 5 Authentication Method, which lets a connected client
// renew it. docs/authentication.md describes its configuration.
package jwt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jose "github.com/golang-jwt/jwt/v5"

	"github.com/weirmq/weir/plugins/internal/answer"
	"github.com/weirmq/weir/sdk"
)

const (
	// shortestSafeSecret is what RFC 7518 asks of an HS256 key.
	shortestSafeSecret = 32
	// noSubject is the identity of a token that names nobody. Left empty, it would
	// become whatever user name the client sends. The slash keeps it out of topic rules.
	noSubject = "jwt/anonymous"
)

type authenticator struct {
	config config
	tokens *reader
	keys   []key
	// provider is nil without a JWKS to fetch.
	provider *provider
}

// New returns the extension.
func New() sdk.Extension {
	return &authenticator{config: defaults(), tokens: newReader()}
}

func (a *authenticator) Init(_ context.Context, host sdk.Host, request *sdk.InitRequest) (declared *sdk.InitResponse, err error) {
	c := &a.config
	if err := sdk.DecodeConfig(request.Config, c); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	if a.keys, err = c.fixedKeys(request.Files); err != nil {
		return nil, err
	}
	if len(c.Algorithms) == 0 {
		c.Algorithms = algorithms
	}
	if slices.ContainsFunc(a.keys, func(k key) bool { secret, ok := k.value.([]byte); return ok && len(secret) < shortestSafeSecret }) {
		host.Logger().Warn("a secret is shorter than 32 bytes, so whoever sees a token may guess it; make one with `openssl rand -hex 32`")
	}
	if c.JWKSURL == "" && !c.discovers() {
		if !slices.ContainsFunc(c.Algorithms, func(name string) bool { return candidates(a.keys, name, "") != nil }) {
			return nil, errors.New("config: no configured key suits any of the algorithms, so no token could pass")
		}
		return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE}}, nil
	}
	if len(c.Audience) == 0 {
		host.Logger().Warn("no audience is set, so a token that the issuer made for any other service is accepted")
	}
	a.provider = newProvider(host, c)
	return &sdk.InitResponse{
		Hooks:          []sdk.Hook{sdk.Hook_AUTHENTICATE, sdk.Hook_TICK, sdk.Hook_COMMAND},
		TickIntervalMs: uint32(a.provider.tickInterval().Milliseconds()),
		Commands:       []*sdk.CommandInfo{{Name: "check", Summary: "Fetch the JWKS and list its keys", ReadOnly: true}},
	}, nil
}

func (a *authenticator) Authenticate(ctx context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	if r.AuthMethod != "" && r.AuthMethod != a.config.AuthMethod {
		return answer.OtherMethod(), nil
	}
	text := string(r.AuthData)
	if text == "" && !r.Reauthentication {
		text = string(r.Password)
	}
	token, err := a.tokens.read(strings.TrimPrefix(strings.TrimSpace(text), "Bearer "))
	// The library's errors can quote the token, so none is passed on.
	switch {
	case (token.Token == nil || token.Header == nil) && r.AuthMethod == "":
		return answer.Next("the password is not a JWT"), nil
	case errors.Is(err, jose.ErrTokenMalformed):
		return answer.Deny("the token is malformed"), nil
	case a.config.Issuer != "" && !a.fromIssuer(token.claims):
		return answer.Next(fmt.Sprintf("the token's issuer is %.200q", strings.Join(token.claims.texts("iss"), ","))), nil
	case err != nil || !slices.Contains(a.config.Algorithms, token.Method.Alg()):
		return answer.Deny("the token's algorithm is not one of " + strings.Join(a.config.Algorithms, ", ")), nil
	case token.Header["crit"] != nil: // RFC 7515, 4.1.11
		return answer.Deny("the token has critical header parameters"), nil
	}
	if refusal := a.verify(ctx, token); refusal != nil {
		return refusal, nil
	}
	if !bytes.HasPrefix(bytes.TrimSpace(token.payload), []byte("{")) || !json.Valid(token.payload) {
		return answer.Deny("the token's claims are not a JSON object"), nil
	}
	return a.admit(r.Client, token.claims, strings.ToValidUTF8(string(token.payload), "\ufffd")), nil
}

func (a *authenticator) fromIssuer(c claims) bool {
	issuer, _ := c["iss"].(string)
	return issuer != "" && sameIssuer(issuer, a.config.Issuer)
}

// verify returns nil if one of the keys made the token's signature.
func (a *authenticator) verify(ctx context.Context, token token) *sdk.AuthenticateResponse {
	algorithm := token.Method.Alg()
	id, _ := token.Header["kid"].(string)
	made := func(k key) bool { return token.Method.Verify(token.signed, token.Signature, k.value) == nil }
	keys := candidates(a.keys, algorithm, id)
	if slices.ContainsFunc(keys, made) {
		return nil
	}
	if a.provider != nil && !strings.HasPrefix(algorithm, "HS") {
		fetched, err := a.provider.candidates(ctx, algorithm, id)
		if err != nil {
			return answer.Unavailable(err)
		}
		if slices.ContainsFunc(fetched, made) {
			return nil
		}
		keys = append(keys, fetched...)
	}
	if keys == nil {
		return answer.Deny(fmt.Sprintf("there is no key for the token's algorithm %s and key ID %.100q", algorithm, id))
	}
	return answer.Deny("the token's signature is wrong")
}

// admit judges the claims of a token that is known to be genuine.
func (a *authenticator) admit(client *sdk.Client, c claims, encoded string) *sdk.AuthenticateResponse {
	expires, err := c.expiry(a.config.Leeway)
	if err != nil {
		return answer.Deny(err.Error())
	}
	if len(a.config.Audience) > 0 && !overlap(a.config.Audience, c.texts("aud")) {
		return answer.Deny(fmt.Sprintf("the token is for the audience %.200q", strings.Join(c.texts("aud"), ",")))
	}
	if path, found := a.config.RequiredClaims.unmet(c, client); found {
		return answer.Deny(fmt.Sprintf("the token's claim %q is missing or has the wrong value", path))
	}
	terms := a.config.Grant
	for _, r := range a.config.Rules {
		if _, found := r.Claims.unmet(c, client); !found {
			terms = r.Grant.Over(terms)
			break
		}
	}
	if terms, err = c.terms(a.config.GrantClaims, terms); err != nil {
		return answer.Allow(nil, err)
	}
	identity := noSubject
	if subject := c.texts("sub"); len(subject) == 1 && subject[0] != "" {
		identity = subject[0]
	}
	granted, err := terms.For(client, identity, c.facts)
	if err == nil {
		if granted.Claims = encoded; !expires.IsZero() {
			granted.ExpiresUnixMs = expires.UnixMilli()
		}
	}
	return answer.Allow(granted, err)
}

func (a *authenticator) Tick(ctx context.Context, _ *sdk.TickRequest) (*sdk.TickResponse, error) {
	if err := a.provider.tick(ctx); err != nil {
		return &sdk.TickResponse{Problem: err.Error()}, nil
	}
	return &sdk.TickResponse{}, nil
}

// Command answers check, the only one.
func (a *authenticator) Command(ctx context.Context, _ *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	document, err := a.provider.fetch(ctx, 0)
	if err != nil {
		return answer.Command(nil, err)
	}
	keys, _ := parseJWKS(document) // fetch has done so once
	var ids []string
	for _, k := range keys {
		if slices.ContainsFunc(a.config.Algorithms, k.suits) {
			ids = append(ids, k.id)
		}
	}
	if ids == nil {
		err = errors.New("the JWKS has no key for the configured algorithms")
	}
	return answer.Command(map[string]any{"key_ids": ids}, err)
}

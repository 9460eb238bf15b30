package conformance

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// authenticator is a builtin extension. It is asked only about clients that
// give a user name or an authentication method; the rest are anonymous.
type authenticator func(context.Context, *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error)

func (authenticator) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE}}, nil
}

func (a authenticator) Authenticate(ctx context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	if r.Client.Username == "" && r.AuthMethod == "" {
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_NEXT}, nil
	}
	return a(ctx, r)
}

func allow(grant *sdk.Grant) (*sdk.AuthenticateResponse, error) {
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW, Grant: grant}, nil
}

func deny() (*sdk.AuthenticateResponse, error) {
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_DENY}, nil
}

// granting allows the users that it has a grant for.
func granting(grants map[string]*sdk.Grant) authenticator {
	return func(_ context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
		if grant, ok := grants[r.Client.Username]; ok {
			return allow(grant)
		}
		return deny()
	}
}

func (b *broker) accessConfig(log *slog.Logger) access.Config {
	c := access.Config{Applications: []string{application.id + "*"}, Logger: log}
	policy := access.Policy{Anonymous: true}
	if b.authenticator != nil {
		policy.Chain = []string{"test"}
		c.Extensions = map[string]access.Extension{
			"test": {Value: b.authenticator, Timeout: cmp.Or(b.authTimeout, 2*wire.Timeout)},
		}
	}
	c.Listeners = map[string]access.Policy{overTCP: policy, overWebSocket: policy, overProxy: policy}
	return c
}

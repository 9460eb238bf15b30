package conformance

import (
	"cmp"
	"context"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/extension"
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

func (b *broker) extensionConfigs() map[string]extension.Config {
	configs := map[string]extension.Config{}
	if b.authenticator != nil {
		configs["test"] = extension.Config{
			New: func() sdk.Extension { return b.authenticator }, Timeout: cmp.Or(b.authTimeout, 2*wire.Timeout),
		}
	}
	b.addHooks(configs)
	return configs
}

func (b *broker) newGate() *access.Gate {
	policy := access.Policy{Anonymous: true}
	if b.authenticator != nil {
		policy.Chain = []string{"test"}
	}
	extensions := extension.NewSet("", b.logger)
	b.must("load the extensions", extensions.Apply(context.Background(), b.extensionConfigs(), nil))
	return access.NewGate(access.Config{
		Listeners:    map[string]access.Policy{overTCP: policy, overWebSocket: policy, overProxy: policy},
		Applications: []string{application.id + "*"}, AllowIdentityChange: b.allowIdentityChange,
	}, extensions)
}

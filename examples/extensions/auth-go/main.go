// An authenticator for Weir that admits the users in its configuration.
package main

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"

	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/serve"
)

func init() { serve.Register(&passwords{}) }

func main() { serve.Main() }

type passwords struct {
	Users map[string]string `json:"users"`
}

func (p *passwords) Init(_ context.Context, _ sdk.Host, request *sdk.InitRequest) (*sdk.InitResponse, error) {
	if err := sdk.DecodeConfig(request.Config, p); err != nil {
		return nil, err
	}
	if len(p.Users) == 0 {
		return nil, errors.New("config.users: name at least one, as {NAME: PASSWORD}")
	}
	for name, password := range p.Users {
		if password == "" {
			return nil, fmt.Errorf("config.users.%s: the password is empty", name)
		}
	}
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE}}, nil
}

func (p *passwords) Authenticate(_ context.Context, request *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	password, known := p.Users[request.Client.GetUsername()]
	if !known || request.AuthMethod != "" {
		// Not one of ours: a later authenticator in the chain may know it.
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_NEXT}, nil
	}
	if subtle.ConstantTimeCompare([]byte(password), request.Password) != 1 {
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_DENY, Reason: "wrong password"}, nil
	}
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW}, nil
}

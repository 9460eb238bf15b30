package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"

	"github.com/weirmq/weir/sdk"
)

type fleetConfig struct {
	Secret string `json:"secret"`
}

// fleet admits a device whose password is the HMAC of its user name, in hex.
type fleet struct{ config fleetConfig }

func (f *fleet) Init(_ context.Context, _ sdk.Host, request *sdk.InitRequest) (*sdk.InitResponse, error) {
	if err := json.Unmarshal([]byte(request.Config), &f.config); err != nil {
		return nil, err
	}
	if f.config.Secret == "" {
		return nil, errors.New("the secret is empty; set FLEET_SECRET")
	}
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE}}, nil
}

func (f *fleet) Authenticate(_ context.Context, request *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	name := request.Client.Username
	if name == "" {
		// Not one of ours: a later authenticator in the chain may know it.
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_NEXT}, nil
	}
	mac := hmac.New(sha256.New, []byte(f.config.Secret))
	mac.Write([]byte(name))
	if !hmac.Equal(request.Password, hex.AppendEncode(nil, mac.Sum(nil))) {
		return deny(sdk.Refusal_BAD_CREDENTIALS, "wrong password"), nil
	}
	// Under another's client ID a device could take over that session, and one
	// named "+" would be granted every device's topics.
	if request.Client.Id != name || !sdk.ValidLevel(name) {
		return deny(sdk.Refusal_BAD_CLIENT_ID, "the client ID must be the user name, and one topic level"), nil
	}
	own := &sdk.TopicRules{Allow: []string{"devices/" + name + "/#"}}
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW, Grant: &sdk.Grant{Publish: own, Subscribe: own}}, nil
}

func deny(refusal sdk.Refusal, reason string) *sdk.AuthenticateResponse {
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_DENY, Refusal: refusal, Reason: reason}
}

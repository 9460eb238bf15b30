package sdk_test

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"

	"github.com/weirmq/weir/sdk"
)

// devices lets each device in by its key, and confines it to its own topics.
type devices struct{ keys map[string]string }

func (d *devices) Init(_ context.Context, _ sdk.Host, r *sdk.InitRequest) (*sdk.InitResponse, error) {
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE}}, json.Unmarshal([]byte(r.Config), &d.keys)
}

func (d *devices) Authenticate(_ context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	key, known := d.keys[r.Client.Id]
	if !known || r.AuthMethod != "" {
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_NEXT}, nil
	}
	if subtle.ConstantTimeCompare(r.Password, []byte(key)) != 1 || !sdk.ValidLevel(r.Client.Id) {
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_DENY}, nil
	}
	own := &sdk.TopicRules{Allow: []string{"devices/" + r.Client.Id + "/#"}}
	return &sdk.AuthenticateResponse{
		Decision: sdk.Decision_ALLOW,
		Grant:    &sdk.Grant{Identity: r.Client.Id, Publish: own, Subscribe: own},
	}, nil
}

func ExampleAuthenticator() {
	ctx, extension := context.Background(), &devices{}
	if _, err := extension.Init(ctx, nil, &sdk.InitRequest{Config: `{"pump": "secret", "+": "secret"}`}); err != nil {
		panic(err)
	}
	for _, id := range []string{"pump", "+", "stranger"} {
		answer, _ := extension.Authenticate(ctx, &sdk.AuthenticateRequest{Client: &sdk.Client{Id: id}, Password: []byte("secret")})
		fmt.Println(id, answer.Decision, answer.GetGrant().GetPublish().GetAllow())
	}
	// Output:
	// pump ALLOW [devices/pump/#]
	// + DENY []
	// stranger NEXT []
}

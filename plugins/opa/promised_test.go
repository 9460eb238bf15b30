package opa

import (
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/weirmq/weir/internal/testrig/compat"
	"github.com/weirmq/weir/sdk"
)

func listInput(listing *compat.Listing, place string, term *ast.Term) {
	if object, ok := term.Value.(ast.Object); ok {
		object.Foreach(func(key, value *ast.Term) { listInput(listing, place+"."+string(key.Value.(ast.String)), value) })
	} else if array, ok := term.Value.(*ast.Array); ok && array.Len() > 0 && ast.ValueName(array.Elem(0).Value) == "object" {
		listInput(listing, place+"[0]", array.Elem(0))
	} else {
		listing.Offer("%s == %s", place, term)
	}
}

func TestPromisedInput(t *testing.T) {
	var listing compat.Listing
	client := &sdk.Client{
		Id: "pump-7", Username: "pump", Ip: "192.0.2.7", Listener: "fleet",
		Cert: &sdk.Certificate{
			Cn: "leaf", Fingerprint: "01", Sans: []string{"pump.example.com"},
			Issuers: []*sdk.Certificate{{Cn: "authority", Fingerprint: "02", Sans: []string{"example.com"}}},
		},
		Grant: &sdk.Grant{Identity: "seven", Type: sdk.ClientType_APPLICATION, Claims: `{"level": 3}`, Attributes: map[string]string{"site": "north"}},
	}
	for _, action := range []sdk.Action{sdk.Action_PUBLISH, sdk.Action_SUBSCRIBE} {
		input, err := newInputs().of(&sdk.AuthorizeRequest{Client: client, Action: action, Topic: "pumps/7", Qos: 1, Retain: true}, true)
		check(t, err)
		listInput(&listing, "input", input)
	}
	listing.Check(t, "policy-input")
}

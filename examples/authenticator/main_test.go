package main

import (
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func TestMain(m *testing.M) { weir.ExampleMain(m, main) }

// The passwords that openssl derives from the secret "change-me".
const (
	pumpPassword = "406f6c23620256885d6f1b6c6998e884f18ea819d41ad27ddcb7bb0e789cbad0"
	plusPassword = "f405bcf36a561c96f05c5c64e86c6209a4a993a3516a1b706e74904b9f8a4210"
)

func login(id, name, password string) codec.Connect {
	return codec.Connect{
		Version: codec.V5, CleanStart: true, ClientID: id,
		HasUsername: name != "", Username: name, HasPassword: password != "", Password: []byte(password),
	}
}

func TestDeviceIsKeptToItsTopics(t *testing.T) {
	client := wire.Dial(t, weir.StartExample(t, "FLEET_SECRET=change-me"), codec.V5)
	client.Connect(login("pump-1", "pump-1", pumpPassword))
	for topic, want := range map[string]bool{"devices/pump-1/state": false, "devices/pump-2/state": true} {
		if reason := client.Offer(&codec.Publish{Topic: []byte(topic), QoS: 1}); reason.Failed() != want {
			t.Errorf("publishing to %s: %v", topic, reason)
		}
	}
}

func TestOthersAreRefused(t *testing.T) {
	address := weir.StartExample(t, "FLEET_SECRET=change-me")
	for name, c := range map[string]struct {
		connect codec.Connect
		want    codec.Reason
	}{
		"no user name":     {login("pump-1", "", ""), codec.NotAuthorized},
		"wrong password":   {login("pump-2", "pump-2", pumpPassword), codec.BadUsernameOrPassword},
		"another's ID":     {login("pump-2", "pump-1", pumpPassword), codec.ClientIdentifierNotValid},
		"wildcard as name": {login("+", "+", plusPassword), codec.ClientIdentifierNotValid},
	} {
		client := wire.Dial(t, address, codec.V5)
		client.Send(&c.connect)
		if got := wire.Expect[*codec.Connack](client).Reason; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

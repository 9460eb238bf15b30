//go:build unix

package e2e

import (
	"net"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/golang-jwt/jwt/v5"
	"github.com/xdg-go/scram"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// scramHandler answers the broker's challenges for Paho.
type scramHandler struct {
	method       string
	conversation *scram.ClientConversation
}

// begin returns the first message of a new exchange.
func (a *scramHandler) begin(t *testing.T, username, password string) []byte {
	t.Helper()
	function := map[string]scram.HashGeneratorFcn{"SCRAM-SHA-256": scram.SHA256, "SCRAM-SHA-512": scram.SHA512}[a.method]
	client, err := function.NewClient(username, password, "")
	check(t, err)
	a.conversation = client.NewConversation()
	first, err := a.conversation.Step("")
	check(t, err)
	return []byte(first)
}

func (a *scramHandler) Authenticate(challenge *paho.Auth) *paho.Auth {
	proof, _ := a.conversation.Step(string(challenge.Properties.AuthData)) // without one, the broker refuses
	return authPacket(packets.AuthContinueAuthentication, a.method, []byte(proof))
}

func (*scramHandler) Authenticated() {}

// trusts reports whether the broker's last message shows that it has the user's keys.
func (a *scramHandler) trusts(signature []byte) bool {
	_, err := a.conversation.Step(string(signature))
	return err == nil && a.conversation.Valid()
}

func authPacket(reason byte, method string, data []byte) *paho.Auth {
	return &paho.Auth{ReasonCode: reason, Properties: &paho.AuthProperties{AuthMethod: method, AuthData: data}}
}

// authPaho connects by an Authentication Method, and requires that reason code.
func authPaho(t *testing.T, address, method string, data []byte, handler paho.Auther, want codec.Reason) (*paho.Client, *paho.Connack) {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	client := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), PacketTimeout: weir.Patience, AuthHandler: handler})
	connack, err := client.Connect(t.Context(), &paho.Connect{CleanStart: true, Properties: &paho.ConnectProperties{AuthMethod: method, AuthData: data}})
	if connack == nil || codec.Reason(connack.ReasonCode) != want {
		t.Fatalf("%s gets %v, %v; want %v", method, connack, err, want)
	}
	return client, connack
}

func authAgain(t *testing.T, client *paho.Client, method string, data []byte, want codec.Reason) {
	t.Helper()
	response, err := client.Authenticate(t.Context(), authPacket(packets.AuthReauthenticate, method, data))
	check(t, err)
	if codec.Reason(response.ReasonCode) != want {
		t.Fatalf("re-authentication by %s gets %#x, want %v", method, response.ReasonCode, want)
	}
}

func authTrySCRAM(t *testing.T, b *weir.Broker) {
	for method, listener := range map[string]string{"SCRAM-SHA-256": "challenges", "SCRAM-SHA-512": "all"} {
		handler, address := &scramHandler{method: method}, b.Addr(listener)
		authPaho(t, address, method, handler.begin(t, "bob", "guess"), handler, codec.BadUsernameOrPassword)
		authPaho(t, address, method, handler.begin(t, "mallory", authPassword), handler, codec.BadUsernameOrPassword)
		client, connack := authPaho(t, address, method, handler.begin(t, "bob", authPassword), handler, codec.Success)
		if !handler.trusts(connack.Properties.AuthData) {
			t.Errorf("%s: the broker has not proved itself", method)
		}
		authAgain(t, client, method, handler.begin(t, "bob", authPassword), codec.Success)
		authAgain(t, client, method, handler.begin(t, "bob", "guess"), codec.NotAuthorized)
	}
	authPaho(t, b.Addr("all"), "SCRAM-SHA-1", []byte("n,,n=bob,r=abc"), nil, codec.BadAuthenticationMethod)
}

func (w *authWorld) tryRenewal(t *testing.T, b *weir.Broker) {
	lasting := func(subject string, life time.Duration) []byte {
		return []byte(w.token(t, jwt.MapClaims{"sub": subject, "exp": time.Now().Add(life).Unix()}))
	}
	idle := &scramHandler{} // Paho wants a handler, although a token draws no challenge
	authPaho(t, b.Addr("tokens"), "JWT", lasting("pump", -time.Minute), idle, codec.BadUsernameOrPassword)
	client, _ := authPaho(t, b.Addr("tokens"), "JWT", lasting("pump", time.Hour), idle, codec.Success)
	authAgain(t, client, "JWT", lasting("pump", 2*time.Hour), codec.Success)
	authAgain(t, client, "JWT", lasting("valve", 2*time.Hour), codec.NotAuthorized)
}

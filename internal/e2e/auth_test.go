//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func TestAuthRecipesOnOneNode(t *testing.T) {
	w := newAuthWorld(t)
	b := w.prepare(t, "", "")
	b.Restart()
	w.passAndFail(t, b, b)

	t.Run("a token's end", func(t *testing.T) {
		watcher := authLogin(t, b.Addr("users"), codec.Connect{Username: "alice"}, authPassword, codec.Success)
		watcher.Subscribe("gone", 1)
		// However slow the machine, some token is still valid when it is checked.
		for life := 250 * time.Millisecond; ; life *= 2 {
			token := w.token(t, jwt.MapClaims{"sub": "pump", "exp": float64(time.Now().Add(life).UnixMilli()) / 1000})
			client, reason := authTry(t, b.Addr("tokens"), codec.Connect{Will: &codec.Will{Topic: "gone", Payload: []byte("pump"), QoS: 1}}, token)
			if reason == codec.Success {
				client.ExpectDisconnect(codec.MaximumConnectTime)
				break
			} else if life > weir.Patience {
				t.Fatalf("the token is refused with %v", reason)
			}
		}
		expectMessage(t, watcher, message("gone", "pump", false))
	})

	t.Run("an edit of the file", func(t *testing.T) {
		w.shell(t, fmt.Sprintf("echo changed | %q passwd change passwords alice", weir.Binary(t)))
		eventually(t, "the new password works", func() bool {
			_, reason := authTry(t, b.Addr("users"), codec.Connect{Username: "alice"}, "changed")
			return reason == codec.Success
		})
		authLogin(t, b.Addr("users"), codec.Connect{Username: "alice"}, authPassword, codec.BadUsernameOrPassword)
	})
}

func TestAuthRecipesInACluster(t *testing.T) {
	w, c := newAuthWorld(t), sharedCluster(t, longLease, redis.Start(t))
	// The test above has run them as processes, of which there would be 18 here.
	a := w.prepare(t, "builtin", strings.TrimPrefix(c.node("a").Config, weir.Listeners))
	b := w.prepare(t, "builtin", strings.TrimPrefix(c.node("b").Config, weir.Listeners))
	weir.RestartTogether(a, b)
	awaitReady(t, a, b)
	w.passAndFail(t, a, b)
}

// passAndFail has clients try every recipe on served, whose credentials are edited through operated.
func (w *authWorld) passAndFail(t *testing.T, operated, served *weir.Broker) {
	for name, r := range w.recipes {
		if r.after != "" {
			t.Run("the commands for "+name, func(t *testing.T) { w.follow(t, name, operated, served) })
		}
	}
	t.Run("mosquitto_pub", func(t *testing.T) { w.tryMosquitto(t, served) })
	t.Run("SCRAM with Paho", func(t *testing.T) { authTrySCRAM(t, served) })
	t.Run("renewal with Paho", func(t *testing.T) { w.tryRenewal(t, served) })
	t.Run("grants", func(t *testing.T) { authTryGrants(t, served.Addr("limited")) })

	t.Run("credentials in the broker", func(t *testing.T) {
		const commands = "POST /extensions/devices/commands/"
		try := func(username, password string, want codec.Reason) {
			t.Helper()
			authLogin(t, served.Addr("devices"), codec.Connect{Username: username}, password, want)
		}
		operated.Call(commands+"import", `{"credentials":[{"username":"pump","password":"changed"},{"username":"valve","password":"s3cret"}]}`, nil)
		try("pump", authPassword, codec.BadUsernameOrPassword)
		try("pump", "changed", codec.Success)
		try("valve", authPassword, codec.Success)
		operated.Call(commands+"delete", `{"username":"valve"}`, nil)
		try("valve", authPassword, codec.BadUsernameOrPassword)
	})

	served.AwaitLog("rules[0] denies the certificate")
	served.AwaitLog("no rule matches the certificate")
	for _, secret := range []string{authPassword, w.secret, "eyJ", "$scram$10000"} {
		if strings.Contains(served.Process.Stderr.String()+operated.Process.Stderr.String(), secret) {
			t.Errorf("the log has %q", secret)
		}
	}
}

func (w *authWorld) tryMosquitto(t *testing.T, b *weir.Broker) {
	as := func(username, password string) []string { return []string{"-u", username, "-P", password} }
	holding := func(name, id string) []string {
		path := filepath.Join(w.dir, name)
		return []string{"--cafile", filepath.Join(w.dir, "ca.pem"), "--cert", path + ".pem", "--key", path + ".key", "-i", id}
	}
	token := w.token(t, jwt.MapClaims{"sub": 7})
	issued := func(audience ...string) []string {
		return as("any", w.token(t, jwt.MapClaims{"iss": w.issuer, "aud": audience, "sub": "pump"}))
	}
	// mosquitto_pub exits with the CONNACK's code.
	const bad, forbidden = codec.BadUsernameOrPassword, codec.NotAuthorized
	for _, try := range []struct {
		listener string
		args     []string
		want     codec.Reason
	}{
		{"users", as("alice", "guess"), bad},
		{"users", as("mallory", authPassword), bad},
		{"users", nil, forbidden},
		{"users", append(as("alice", "guess"), "-V", "mqttv311"), 4},
		{"devices", as("pump", "guess"), bad},
		{"certificates", holding("old", "any"), codec.Success},
		{"pumps", holding("pump-7", "pump-9"), codec.ClientIdentifierNotValid},
		{"pumps", holding("pump-13", "pump-13"), forbidden},
		{"pumps", holding("direct", "pump-8"), forbidden},
		{"tokens", as("any", token[:len(token)-8]), bad},
		{"tokens", as("any", w.token(t, jwt.MapClaims{"exp": 1000})), bad},
		{"provider", issued("web", "weir"), codec.Success},
		{"provider", issued("web"), bad},
		{"provider", as("any", token), bad},
		{"registry", as("carol", "guess"), bad},
		{"registry", as("outage", authPassword), codec.ServerUnavailable},
		{"registry", as("moved", authPassword), codec.ServerUnavailable},
		{"all", issued("weir"), codec.Success},
		{"all", as("any", token), codec.Success},
		{"all", as("alice", authPassword), codec.Success},
		{"all", as("pump", authPassword), codec.Success},
		{"all", as("carol", authPassword), codec.Success},
		{"all", as("mallory", authPassword), bad},
	} {
		p := tool(t, "mosquitto_pub", b.Addr(try.listener), append([]string{"-V", "mqttv5", "-t", "devices/pump/a", "-n"}, try.args...)...)
		if code := p.Wait(); code != int(try.want) {
			t.Errorf("%s with %q: exit code %d, want %d: %s", try.listener, try.args, code, try.want, p.Stderr)
		}
	}
	// At QoS 1, since a TLS 1.3 client learns of its refusal only when it reads.
	if tool(t, "mosquitto_pub", b.Addr("certificates"), append(holding("foreign", "any"), "-q", "1", "-t", "a", "-n")...).Wait() == 0 {
		t.Error("a certificate from another authority passes")
	}
}

func authTryGrants(t *testing.T, address string) {
	backend := authLogin(t, address, codec.Connect{Username: "backend"}, authPassword, codec.Success)
	backend.Subscribe("devices/#", 1)
	dave := authLogin(t, address, codec.Connect{Username: "dave"}, authPassword, codec.Success)
	aliased := message("devices/erin/flow", "by alias", false)
	aliased.Properties = aliased.Properties.AddNumber(codec.PropTopicAlias, 1)
	for _, forbidden := range []*codec.Publish{message("devices/dave/config", "denied", false), message("devices/erin/flow", "retained", true), aliased} {
		if reason := dave.Offer(forbidden); reason != codec.NotAuthorized {
			t.Errorf("%s gets %v", wire.Describe(forbidden), reason)
		}
	}
	for _, filter := range []string{"commands/+/#", "$share/g/commands/erin/#"} {
		if reason := dave.Request(codec.Subscribe{Subscriptions: []codec.Subscription{{Filter: filter}}})[0]; reason != codec.NotAuthorized {
			t.Errorf("%s gets %v", filter, reason)
		}
	}
	authLogin(t, address, codec.Connect{Username: "dave", Will: &codec.Will{Topic: "devices/erin/flow"}}, authPassword, codec.NotAuthorized)
	dave.Subscribe("commands/dave/#", 1)
	dave.Publish(message("devices/dave/flow", "allowed", false))
	expectMessage(t, backend, message("devices/dave/flow", "allowed", false))
}

func authTry(t *testing.T, address string, hello codec.Connect, password string) (*wire.Client, codec.Reason) {
	t.Helper()
	client := wire.Dial(t, address, codec.V5)
	hello.Version, hello.CleanStart = codec.V5, true
	hello.HasUsername, hello.HasPassword, hello.Password = hello.Username != "", true, []byte(password)
	client.Send(&hello)
	return client, wire.Expect[*codec.Connack](client).Reason
}

func authLogin(t *testing.T, address string, hello codec.Connect, password string, want codec.Reason) *wire.Client {
	t.Helper()
	client, reason := authTry(t, address, hello, password)
	if reason != want {
		t.Fatalf("%q gets %v, want %v", hello.Username, reason, want)
	}
	return client
}

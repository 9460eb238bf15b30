package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

var examplesLanguages = []string{"go", "rust", "assemblyscript", "c"}

func examplesLogin(t *testing.T, address, user, password string) (*wire.Client, codec.Reason) {
	t.Helper()
	client := wire.Dial(t, address, codec.V5)
	client.Send(&codec.Connect{
		Version: codec.V5, CleanStart: true,
		HasUsername: user != "", Username: user, HasPassword: password != "", Password: []byte(password),
	})
	return client, wire.Expect[*codec.Connack](client).Reason
}

func examplesInspect(t *testing.T, language, config string) (string, error) {
	t.Helper()
	inspect := exec.Command(weir.Binary(t), "plugin", "inspect", examplesFile(t, "auth-"+language+".wasm"), "--config", config)
	inspect.Env = weir.Environ()
	output, err := inspect.CombinedOutput()
	return string(output), err
}

func TestExampleAuthenticatorsAgree(t *testing.T) {
	t.Parallel()
	const odd = "\"}, <é\\😀\u2028"
	long := strings.Repeat("long", 16000)
	users := fmt.Sprintf(`{pump: secret, digits: 1234, %q: %q, long: %s}`, odd, odd+"\n\x01", long)
	listeners, extensions := "listeners:\n", "extensions:\n"
	for _, language := range examplesLanguages {
		listeners += fmt.Sprintf("  %s: {type: tcp, address: '127.0.0.1:0', auth: {chain: [%[1]s]}}\n", language)
		extensions += fmt.Sprintf("  %s: {wasm: %q, config: {users: %s}}\n", language, examplesFile(t, "auth-"+language+".wasm"), users)
	}
	// Under the race detector Go's module may take longer to compile than a broker
	// is given to start. This leaves it in the cache.
	if output, err := examplesInspect(t, "go", `{"users": {"pump": "secret"}}`); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	broker := weir.Start(t, weir.Options{Config: listeners + extensions})

	for _, language := range examplesLanguages {
		for _, c := range []struct {
			user, password string
			allowed        bool
		}{
			{"pump", "secret", true},
			{"digits", "1234", true},
			{odd, odd + "\n\x01", true},
			{"long", long, true},
			{"pump", "Secret", false},
			{"pump", "secre", false},
			{"pump", "secret\x00", false},
			{"pump", "\xff", false},
			{"pump", "", false},
			{"pump", "1234", false},
			{"pum", "secret", false},
			{"", "", false},
		} {
			_, reason := examplesLogin(t, broker.Addr(language), c.user, c.password)
			if reason.Failed() == c.allowed || reason == codec.ServerUnavailable {
				t.Errorf("%s: %q with %.20q got %v", language, c.user, c.password, reason)
			}
		}
	}
}

func TestExampleAuthenticatorsExplainABadConfig(t *testing.T) {
	t.Parallel()
	// Go's are mostly those of sdk.DecodeConfig, and its module is slow to load.
	for _, language := range examplesLanguages[1:] {
		for config, want := range map[string]string{
			`{"usres": {"pump": "hunter2"}}`:   `config: unknown key "usres"`,
			`{"users": {"pump": ["hunter2"]}}`: "config.users.pump: ",
			`{"users": {"pump": ""}}`:          "config.users.pump: the password is empty",
			`{"users": {}}`:                    "config.users: name at least one",
		} {
			output, err := examplesInspect(t, language, config)
			if err == nil || !strings.Contains(output, want) || strings.Contains(output, "hunter2") {
				t.Errorf("%s with %s: got %v and %s, want %q", language, config, err, output, want)
			}
		}
	}
}

func TestExampleRegistry(t *testing.T) {
	t.Parallel()
	const password = `a"&b`
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Username, Password string }
		switch err := json.NewDecoder(r.Body).Decode(&asked); {
		case err != nil || asked.Username == "outage":
			w.WriteHeader(http.StatusInternalServerError)
		case asked.Username == "moved" && r.URL.Path == "/":
			http.Redirect(w, r, "/welcome", http.StatusTemporaryRedirect)
		case asked.Password != password:
			w.WriteHeader(http.StatusForbidden)
		default:
			_, _ = io.WriteString(w, `{"publish": ["devices/pump/#"]}`)
		}
	}))
	defer registry.Close()
	broker := weir.Start(t, weir.Options{Config: weir.Listeners + fmt.Sprintf(`
auth: {chain: [devices]}
extensions:
  devices: {wasm: %q, config: {url: %q}, http: {allow: [%q]}}
`, examplesFile(t, "registry.wasm"), registry.URL, registry.Listener.Addr())})
	login := func(user, password string, want codec.Reason) *wire.Client {
		t.Helper()
		client, reason := examplesLogin(t, broker.Addr("mqtt"), user, password)
		if reason != want {
			t.Fatalf("%s with %s: got %v, want %v", user, password, reason, want)
		}
		return client
	}

	pump := login("pump", password, codec.Success)
	pump.Publish(message("devices/pump/state", "on", false))
	if reason := pump.Offer(message("devices/valve/state", "on", false)); reason != codec.NotAuthorized {
		t.Errorf("publishing beyond the grant: %v", reason)
	}
	login("pump", "guess", codec.BadUsernameOrPassword)
	login("outage", password, codec.ServerUnavailable)
	login("moved", password, codec.ServerUnavailable)
	registry.Close()
	login("pump", password, codec.ServerUnavailable)
}

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// awaitLogged waits until the broker has logged text that many times.
func awaitLogged(t *testing.T, b *weir.Broker, text string, times int) {
	t.Helper()
	eventually(t, fmt.Sprintf("%q is logged %d times", text, times), func() bool { return strings.Count(b.Process.Stderr.String(), text) >= times })
}

func TestReloadSwitchesAuthenticatorsAndDropsNobody(t *testing.T) {
	first, second := strings.Repeat("1", 32), strings.Repeat("2", 32)
	config := func(secret, more string) string {
		return weir.Listeners + "auth: {chain: [tokens]}\nextensions: {tokens: {use: jwt, config: {secret: '" + secret + "'" + more + "}}}\n"
	}
	b := weir.Start(t, weir.Options{Config: config(first, "")})
	rewrite := func(text string) { replaceFile(t, filepath.Join(b.Dir, "weir.yaml"), text) }
	login := func(secret string, want codec.Reason) *wire.Client {
		t.Helper()
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "pump", "exp": time.Now().Add(time.Hour).Unix()}).SignedString([]byte(secret))
		check(t, err)
		client := wire.Dial(t, b.Addr("mqtt"), codec.V5)
		client.Send(&codec.Connect{Version: codec.V5, CleanStart: true, HasPassword: true, Password: []byte(token)})
		if got := wire.Expect[*codec.Connack](client).Reason; got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
		return client
	}
	early := login(first, codec.Success)
	early.Subscribe("a", 1)

	rewrite(config(second, ", audiense: x"))
	b.AwaitLog(`the old one keeps running" error="` + filepath.Join(b.Dir, "weir.yaml") + ":5: extensions.tokens: ")
	login(first, codec.Success)

	rewrite(config(second, "") + "limits: {inflight: 5}\n")
	b.AwaitLog("the configuration is reloaded")
	b.AwaitLog(`only at the next start" sections=limits`)
	login(first, codec.BadUsernameOrPassword)

	b.Process.Signal(syscall.SIGHUP)
	awaitLogged(t, b, "the extension is reloaded", 2)
	login(second, codec.Success).Publish(message("a", "still here", false))
	expectMessage(t, early, message("a", "still here", false))
	if _, metrics := b.Get("/metrics"); !strings.Contains(metrics, `weir_extension_reloads_total{extension="tokens",result="done"} 2`) {
		t.Error(metrics)
	}
	if table := ctl(t, b, "extensions", "list"); !strings.Contains(table, "\ntokens ") {
		t.Error(table)
	}
}

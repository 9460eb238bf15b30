package wasm

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/guest"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// loaded is a started runtime with its host.
type loaded struct {
	*extension
	*sdktest.Host
}

func tryStart(t testing.TB, binary []byte, c Config) (loaded, error) {
	if c.File == "" {
		c.File = guest.Save(t, binary)
	}
	l := loaded{&extension{config: c}, &sdktest.Host{}}
	t.Cleanup(func() { _ = l.Close(context.Background()) })
	_, err := l.Start(t.Context(), l.Host, &sdk.InitRequest{Name: "test"})
	return l, err
}

func start(t testing.TB, m *guest.Module, c Config) loaded {
	t.Helper()
	l, err := tryStart(t, m.Binary(), c)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func (l loaded) authenticate(ctx context.Context, password []byte) (*sdk.AuthenticateResponse, error) {
	response := &sdk.AuthenticateResponse{}
	return response, l.Call(ctx, sdk.Call_CALL_AUTHENTICATE, &sdk.AuthenticateRequest{Password: password}, response)
}

func (l loaded) provoke(ctx context.Context) error {
	_, err := l.authenticate(ctx, guest.Provocation)
	return err
}

func (l loaded) expectAllow(t testing.TB, password []byte) {
	t.Helper()
	if response, err := l.authenticate(t.Context(), password); err != nil || response.Decision != sdk.Decision_ALLOW {
		t.Errorf("got %v, %v", response.Decision, err)
	}
}

func (l loaded) expectLogged(t *testing.T, text string, times int) {
	t.Helper()
	if got := strings.Count(l.Log(), text); got != times {
		t.Errorf("%q is logged %d times, want %d:\n%.2000s", text, got, times, l.Log())
	}
}

// silence drops the log, which a guest may flood.
func (l loaded) silence() { l.pool.module.host = silent{l.Host} }

type silent struct{ sdk.Host }

func (silent) Logger() *slog.Logger { return slog.New(slog.DiscardHandler) }

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got the error %v, want one line with %q", err, part)
		}
	}
}

// fetch waits for the host's Web.
var fetch = guest.Ask(sdk.Call_CALL_HTTP, &sdk.HttpRequest{Url: "http://registry.test/"})

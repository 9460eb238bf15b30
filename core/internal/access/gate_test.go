package access

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

func TestAClientThatMeetsAReloadGetsTheNewChain(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		gate := start(t, chainOf(next, deny))
		after := map[string]extension.Config{"other": chainOf(allow)["link0"]}
		if err := gate.Extensions().Apply(t.Context(), after, nil); err != nil {
			t.Fatal(err)
		}
		go func() {
			synctest.Wait()
			gate.Configure(Config{Listeners: map[string]Policy{"closed": {Chain: []string{"other"}}}})
		}()
		ask(t, gate, connecting("closed"), codec.Success)
	})
}

func TestEachFailingAuthenticatorHasOneLineWithoutSecrets(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		careless := hook(func(_ context.Context, q *question) (*answer, error) {
			return nil, errors.New("bad " + string(q.Password))
		})
		var log strings.Builder
		extensions := extension.NewSet("", slog.New(slog.NewTextHandler(&log, nil)))
		defer extensions.Close()
		if err := extensions.Apply(t.Context(), chainOf(careless, decides(99)), nil); err != nil {
			t.Fatal(err)
		}
		gate := NewGate(Config{Listeners: map[string]Policy{"noisy": {Chain: []string{"link0"}}, "quiet": {Chain: []string{"link1"}}}}, extensions)
		for range 100 {
			ask(t, gate, connecting("noisy").as("ann", "hunter2"), codec.ServerUnavailable)
		}
		ask(t, gate, connecting("quiet"), codec.ServerUnavailable)
		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		if len(lines) != 2 || !strings.Contains(lines[0], `extension=link0 hook=authenticate error="bad [hidden]"`) ||
			!strings.Contains(lines[1], `extension=link1 hook=authenticate error="99 is not a decision"`) {
			t.Errorf("the log is:\n%s", &log)
		}
	})
}

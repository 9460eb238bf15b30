package api

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

func (settingsOnly) Ask(context.Context, string, []byte, ...string) []control.Reply { return nil }

// hanging is a broker whose storage does not answer.
type hanging struct{ settingsOnly }

func (hanging) ReadSettings(ctx context.Context, _ string, _ func(key, value []byte) bool) error {
	<-ctx.Done()
	return ctx.Err()
}

func (h hanging) WriteSetting(ctx context.Context, _ string, _ []byte) error {
	return h.ReadSettings(ctx, "", nil)
}

// secretFrom posts to a route that makes a token, a login or a link.
func secretFrom(t *testing.T, a *api, route, token, body string) string {
	t.Helper()
	request, reply := httptest.NewRequest(http.MethodPost, Prefix+route, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	a.ServeHTTP(reply, request)
	var made struct{ Token, Secret, URL string }
	if err := json.Unmarshal(reply.Body.Bytes(), &made); err != nil || reply.Code != http.StatusOK {
		t.Fatalf("%s: %d %s", route, reply.Code, reply.Body)
	}
	return path.Base(made.Token + made.Secret + made.URL)
}

func expectStatus(t *testing.T, a *api, route, token string, want int) {
	t.Helper()
	if got := statusOf(a, route, "192.0.2.1", token); got != want {
		t.Errorf("%s: got %d, want %d", route, got, want)
	}
}

func TestLoginsAndLinksExpireAndCannotBeRenewed(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		a, stored := newGuarded()
		early, late := secretFrom(t, a, "/login/link", "right", ""), secretFrom(t, a, "/login/link", "right", "")
		time.Sleep(LinkTime - time.Second)
		secret := secretFrom(t, a, "/login", early, "")
		time.Sleep(time.Second)
		expectStatus(t, a, "POST /login", late, http.StatusUnauthorized)
		expectStatus(t, a, "POST /login", secret, http.StatusForbidden)
		expectStatus(t, a, "POST /login/link", secret, http.StatusForbidden)
		if strings.Contains(fmt.Sprintf("%s", stored), strings.TrimPrefix(secret, loginPrefix)) {
			t.Error("the secret is stored")
		}

		time.Sleep(loginTime - 2*time.Second)
		expectStatus(t, a, "GET /whoami", secret, http.StatusOK)
		time.Sleep(time.Second)
		expectStatus(t, a, "GET /whoami", secret, http.StatusUnauthorized)
		if secretFrom(t, a, "/login", "right", ""); stored["login/"+keyOf(secret)] != nil {
			t.Error("the expired login is kept")
		}
	})
}

func TestALoginHasItsTokensRightsAndEndsWithIt(t *testing.T) {
	a, _ := newGuarded()
	named := secretFrom(t, a, "/login", secretFrom(t, a, "/tokens", "right", `{"name": "ops"}`), "")
	expectStatus(t, a, "DELETE /tokens/ops", named, http.StatusForbidden)
	expectStatus(t, a, "DELETE /tokens/ops", "right", http.StatusNoContent)
	secretFrom(t, a, "/tokens", "right", `{"name": "ops", "role": "admin"}`)
	expectStatus(t, a, "GET /whoami", named, http.StatusUnauthorized)

	root := secretFrom(t, a, "/login", "right", "")
	for token, want := range map[string]int{"right": http.StatusOK, "replaced": http.StatusUnauthorized} {
		expectStatus(t, build(Config{Broker: a.Broker, Token: token, Log: slog.New(slog.DiscardHandler)}), "GET /whoami", root, want)
	}
}

func TestATokensOldestLoginMakesRoom(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		a, _ := newGuarded()
		var secrets []string
		for range mostLogins + 1 {
			secrets = append(secrets, secretFrom(t, a, "/login", "right", ""))
			time.Sleep(time.Second)
		}
		expectStatus(t, a, "GET /whoami", secrets[0], http.StatusUnauthorized)
		expectStatus(t, a, "GET /whoami", secrets[1], http.StatusOK)
	})
}

func TestRootLogsInWhileStorageIsDown(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		a, _ := newGuarded()
		before := secretFrom(t, a, "/login", "right", "")
		working := a.Broker
		a.Broker = hanging{}
		during := secretFrom(t, a, "/login", "right", "")
		expectStatus(t, a, "GET /whoami", before, http.StatusOK)
		expectStatus(t, a, "GET /whoami", during, http.StatusOK)
		a.Broker = working
		expectStatus(t, a, "DELETE /login", during, http.StatusNoContent)
		expectStatus(t, a, "GET /whoami", during, http.StatusUnauthorized)
	})
}

package api

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

// settingsOnly is a broker that has nothing but settings.
type settingsOnly struct {
	control.Broker
	stored map[string][]byte
}

func (s settingsOnly) ReadSettings(_ context.Context, from string, visit func(key, value []byte) bool) error {
	for _, key := range slices.Sorted(maps.Keys(s.stored)) {
		if key >= from && !visit([]byte(key), s.stored[key]) {
			break
		}
	}
	return nil
}

func (s settingsOnly) WriteSetting(_ context.Context, key string, value []byte) error {
	if s.stored[key] = value; len(value) == 0 {
		delete(s.stored, key)
	}
	return nil
}

func (settingsOnly) Observe(func(control.Event)) func() { return nil }

func (settingsOnly) Answer(string, func(context.Context, []byte) ([]byte, error)) {}

func newGuarded() (*api, map[string][]byte) {
	stored := map[string][]byte{}
	return build(Config{Broker: settingsOnly{stored: stored}, Token: "right", Log: slog.New(slog.DiscardHandler)}), stored
}

func statusOf(a *api, route, from, token string, headers ...string) int {
	method, path, _ := strings.Cut(route, " ")
	request, reply := httptest.NewRequest(method, Prefix+path, nil), httptest.NewRecorder()
	request.RemoteAddr = from + ":1"
	request.Header.Set("Authorization", "bearer "+token)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	a.ServeHTTP(reply, request)
	return reply.Code
}

func TestGuessingIsLimitedForEachSource(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		a, _ := newGuarded()
		expect := func(from, token string, want int) {
			t.Helper()
			if got := statusOf(a, "GET /whoami", from, token); got != want {
				t.Fatalf("%s from %s: got %d, want %d", token, from, got, want)
			}
		}
		for range attemptsAtOnce {
			expect("[2001:db8::1]", "", http.StatusUnauthorized) // no guess
			expect("[2001:db8::1]", "weir_wrong", http.StatusUnauthorized)
		}
		expect("[2001:db8::2]", "right", http.StatusTooManyRequests)
		expect("[2001:db8:0:1::2]", "right", http.StatusOK)
		time.Sleep(attemptInterval)
		expect("[2001:db8::1]", "right", http.StatusOK)
		expect("[2001:db8::1]", "wrong", http.StatusUnauthorized)
		expect("[2001:db8::1]", "wrong", http.StatusTooManyRequests)
	})
}

func TestAPageOfAnotherSiteIsRefusedEvenWithAToken(t *testing.T) {
	a, _ := newGuarded()
	for site, want := range map[string]int{"cross-site": 403, "same-site": 403, "same-origin": 200, "none": 200} {
		if got := statusOf(a, "GET /whoami", "192.0.2.1", "right", "Sec-Fetch-Site", site); got != want {
			t.Errorf("%s: got %d, want %d", site, got, want)
		}
	}
}

func TestAuditLogLosesOnlyItsOldest(t *testing.T) {
	a, stored := newGuarded()
	for i := range keptChanges {
		stored["audit/f"+string(rune(0x100+i))] = []byte("\x01{}")
	}
	statusOf(a, "DELETE /tokens/absent", "192.0.2.1", "right")
	keys := slices.Sorted(maps.Keys(stored))
	if len(keys) != keptChanges || !strings.Contains(string(stored[keys[0]]), `"status":404`) || keys[1] != "audit/f\u0100" {
		t.Errorf("%d entries, from %q", len(keys), keys[:2])
	}
}

func TestAReadOnlyTokenPushesOutOnlyItsLikeFromTheAuditLog(t *testing.T) {
	a, stored := newGuarded()
	create := httptest.NewRequest(http.MethodPost, Prefix+"/tokens", strings.NewReader(`{"name": "viewer"}`))
	create.Header.Set("Authorization", "Bearer right")
	reply := httptest.NewRecorder()
	a.ServeHTTP(reply, create)
	var viewer struct{ Token string }
	if err := json.Unmarshal(reply.Body.Bytes(), &viewer); err != nil || viewer.Token == "" {
		t.Fatal(reply.Body, err)
	}
	// Both parts are now full, and the admins' entries are the oldest.
	for i := range keptReadOnly {
		stored[fmt.Sprintf("audit/e%05d", i)] = []byte("\x01" + `{"role":"read-only"}`)
	}
	for i := range keptChanges - 1 {
		stored[fmt.Sprintf("audit/f%05d", i)] = []byte("\x01" + `{"role":"admin"}`)
	}
	a.audit.written.Store(0) // so that the next entry trims
	if status := statusOf(a, "DELETE /tokens/viewer", "192.0.2.1", viewer.Token); status != http.StatusForbidden {
		t.Fatalf("got %d", status)
	}
	byRole, refusals := map[string]int{}, 0
	err := a.changes().scan(t.Context(), "", func(_ string, c change) bool {
		if byRole[c.Role]++; c.Status == http.StatusForbidden {
			refusals++
		}
		return true
	})
	if err != nil || byRole[roleAdmin] != keptChanges || byRole[roleReadOnly] != keptReadOnly || refusals != 1 {
		t.Errorf("kept %v, with %d refusals: %v", byRole, refusals, err)
	}
}

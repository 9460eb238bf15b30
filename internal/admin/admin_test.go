package admin

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weirmq/weir/internal/admin/api"
	"github.com/weirmq/weir/internal/control"
)

type engine struct {
	control.Broker
	waiting error
}

func (e engine) Ready() error { return e.waiting }

func (engine) Observe(func(control.Event)) func() { return nil }

func (engine) Answer(string, func(context.Context, []byte) ([]byte, error)) {}

func TestHealthAndReadinessThroughABrokersLife(t *testing.T) {
	server, err := Start(Config{Address: "127.0.0.1:0", Metrics: prometheus.NewRegistry(), Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	expect := func(path string, status int, line string) {
		t.Helper()
		response, err := http.Get(server.URL() + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != status || string(body) != line+"\n" {
			t.Errorf("%s: got %d %q, want %d %q", path, response.StatusCode, body, status, line)
		}
	}

	expect("/healthz", 200, "ok")
	expect("/readyz", 503, "not ready: recovering the data folder")
	expect("/api/v1/whoami", 503, `{"title":"Service Unavailable","status":503,"detail":"not ready: recovering the data folder"}`)
	server.Attach(api.Config{Broker: engine{waiting: errors.New("the disk is full")}})
	expect("/healthz", 200, "ok")
	expect("/readyz", 503, "not ready: the disk is full")
	server.Attach(api.Config{Broker: engine{}})
	expect("/readyz", 200, "ready")
	server.Drain()
	expect("/healthz", 200, "ok")
	expect("/readyz", 503, "not ready: shutting down")
	expect("/other", 404, "404 page not found")
}

func TestARebindingPageReadsNothingAndUsesUpNoAttempts(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	server, err := Start(Config{Address: "127.0.0.1:0", Metrics: prometheus.NewRegistry(), Log: log})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	server.Attach(api.Config{Broker: engine{}, Token: "right", Log: log})
	expect := func(host, path, token string, want int) {
		t.Helper()
		request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Host = host
		request.Header.Set("Authorization", "Bearer "+token)
		if server.server.Handler.ServeHTTP(reply, request); reply.Code != want {
			t.Errorf("%s%s: got %d, want %d", host, path, reply.Code, want)
		}
	}
	for _, host := range []string{"page.example:8083", "localhost.example", "127.0.0.1.example:8083"} {
		expect(host, "/metrics", "", http.StatusForbidden)
		expect(host, "/readyz", "", http.StatusOK)
		for range 25 {
			expect(host, "/api/v1/whoami", "wrong", http.StatusForbidden)
		}
	}
	for _, host := range []string{"127.0.0.1:8083", "[::1]:8083", "[::1]", "LocalHost.:8083", "weir.localhost"} {
		expect(host, "/metrics", "", http.StatusOK)
		expect(host, "/api/v1/whoami", "right", http.StatusOK)
	}
}

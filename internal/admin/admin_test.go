package admin

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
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
	expect("/api/v1/whoami", 503, "not ready: recovering the data folder")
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

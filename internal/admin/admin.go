// Package admin is the HTTP server for operators: health, readiness and metrics.
// It sees the broker only through package control.
package admin

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weirmq/weir/internal/control"
)

var errStopping = errors.New("shutting down")

// Server answers from before the broker exists, so that a long recovery is not
// mistaken for a dead process.
type Server struct {
	listener net.Listener
	server   *http.Server
	awaited  atomic.Pointer[string]
	engine   atomic.Pointer[control.Engine]
	stopping atomic.Bool
}

// Start binds address and serves until Close.
func Start(address string, metrics prometheus.Gatherer, log *slog.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener}
	s.Await("recovering the data folder")
	errorLog := slog.NewLogLogger(log.With("server", "admin").Handler(), slog.LevelWarn)

	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", text("Weir's admin server: /healthz /readyz /metrics"))
	routes.HandleFunc("GET /healthz", text("ok"))
	routes.HandleFunc("GET /readyz", s.serveReady)
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{ErrorLog: errorLog, ErrorHandling: promhttp.ContinueOnError}))
	s.server = &http.Server{
		Handler:        routes,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   30 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       errorLog,
	}
	go func() {
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the admin server stopped", "error", err)
		}
	}()
	return s, nil
}

// Addr returns the address that was bound.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Await makes /readyz say what the broker is doing until Attach.
func (s *Server) Await(activity string) { s.awaited.Store(&activity) }

// Attach makes /readyz report on engine.
func (s *Server) Attach(engine control.Engine) { s.engine.Store(&engine) }

// Drain makes /readyz fail for good, so that load balancers turn away.
func (s *Server) Drain() { s.stopping.Store(true) }

// Close stops the server and closes its connections.
func (s *Server) Close() error { return s.server.Close() }

func (s *Server) ready() error {
	if s.stopping.Load() {
		return errStopping
	}
	engine := s.engine.Load()
	if engine == nil {
		return errors.New(*s.awaited.Load())
	}
	return (*engine).Ready()
}

func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	if err := s.ready(); err != nil {
		http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	text("ready")(w, r)
}

func text(line string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, line)
	}
}

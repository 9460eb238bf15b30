// Package admin is the HTTP server for operators: health, readiness, metrics,
// the REST API and the console. It sees the broker only through package control.
package admin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weirmq/weir/internal/admin/api"
	"github.com/weirmq/weir/internal/console"
)

// largestHeader has room for a URL with several of the longest names that MQTT allows, escaped.
const largestHeader = 1 << 20

var errStopping = errors.New("shutting down")

// Server answers from before the broker exists, so that a long recovery is not
// mistaken for a dead process.
type Server struct {
	listener net.Listener
	scheme   string
	server   *http.Server
	awaited  atomic.Pointer[string]
	attached atomic.Pointer[attached]
	stopping atomic.Bool
}

// attached is what needs the broker.
type attached struct {
	ready func() error
	api   http.Handler
}

// Config says how to serve.
type Config struct {
	Address string
	// CertFile and KeyFile, if set, make it speak only HTTPS.
	CertFile, KeyFile string
	Metrics           prometheus.Gatherer
	Log               *slog.Logger
}

// Start binds the address and serves until Close.
func Start(c Config) (*Server, error) {
	listener, err := net.Listen("tcp", c.Address)
	if err != nil {
		return nil, err
	}
	s, log := &Server{listener: listener, scheme: "http"}, c.Log
	if c.CertFile != "" {
		own := &certificate{certFile: c.CertFile, keyFile: c.KeyFile}
		listener, s.scheme = tls.NewListener(listener, &tls.Config{GetCertificate: own.get, MinVersion: tls.VersionTLS12}), "https"
	}
	s.Await("recovering the data folder")
	errorLog := slog.NewLogLogger(log.With("server", "admin").Handler(), slog.LevelWarn)

	routes := http.NewServeMux()
	for _, pattern := range []string{"GET /{$}", "GET /{file}", "GET /assets/{file}"} {
		routes.Handle(pattern, console.Handler())
	}
	routes.Handle(api.Prefix+"/", s.ownNamesOnly(c.Address, http.HandlerFunc(s.serveAPI)))
	routes.HandleFunc("GET /healthz", text("ok"))
	routes.HandleFunc("GET /readyz", s.serveReady)
	metrics := promhttp.HandlerFor(c.Metrics, promhttp.HandlerOpts{ErrorLog: errorLog, ErrorHandling: promhttp.ContinueOnError})
	routes.Handle("GET /metrics", s.ownNamesOnly(c.Address, metrics))
	s.server = &http.Server{
		Handler:        routes,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   time.Minute,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: largestHeader,
		ErrorLog:       errorLog,
	}
	go func() {
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the admin server stopped", "error", err)
		}
	}()
	return s, nil
}

// URL is where a program on this machine finds the server.
func (s *Server) URL() string {
	return s.scheme + "://" + net.JoinHostPort(Reachable(s.listener.Addr()))
}

// Reachable returns where a program on this machine finds a bound address.
func Reachable(bound net.Addr) (host, port string) {
	host, port, _ = net.SplitHostPort(bound.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return host, port
}

// OnLoopback reports whether only this machine can reach the server.
func (s *Server) OnLoopback() bool {
	bound, ok := s.listener.Addr().(*net.TCPAddr)
	return ok && bound.IP.IsLoopback()
}

// Await makes /readyz say what the broker is doing until Attach.
func (s *Server) Await(activity string) { s.awaited.Store(&activity) }

// Attach makes /readyz report on the broker, and opens the API.
func (s *Server) Attach(c api.Config) {
	s.attached.Store(&attached{c.Broker.Ready, api.New(c)})
}

// Drain makes /readyz fail for good, so that load balancers turn away.
func (s *Server) Drain() { s.stopping.Store(true) }

// Close stops the server and closes its connections.
func (s *Server) Close() error { return s.server.Close() }

func (s *Server) ready() error {
	if s.stopping.Load() {
		return errStopping
	}
	broker := s.attached.Load()
	if broker == nil {
		return errors.New(*s.awaited.Load())
	}
	return broker.ready()
}

func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	if err := s.ready(); err != nil {
		http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	text("ready")(w, r)
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	if broker := s.attached.Load(); broker != nil {
		broker.api.ServeHTTP(w, r)
		return
	}
	api.Refuse(w, http.StatusServiceUnavailable, "not ready: "+*s.awaited.Load())
}

func text(line string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, line)
	}
}

package http

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// server notes each request, and lets a test answer it.
type server struct {
	*httptest.Server
	mu   sync.Mutex
	seen []request
}

type request struct {
	*http.Request
	body string
}

func newServer(t *testing.T, answer func(http.ResponseWriter, request)) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.seen = append(s.seen, request{r, string(body)})
		s.mu.Unlock()
		if answer != nil {
			answer(w, request{r, string(body)})
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, answer func(http.ResponseWriter, request)) *server {
	s := newServer(t, answer)
	s.Start()
	return s
}

func (s *server) requests() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *server) bodies() (all []string) {
	for _, r := range s.requests() {
		all = append(all, r.body)
	}
	return all
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

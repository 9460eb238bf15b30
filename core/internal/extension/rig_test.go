package extension

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weirmq/weir/sdk"
)

// scripted is an authorizer whose calls a test supplies.
type scripted struct {
	init      func(sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error)
	authorize func(context.Context) string
	tick      func() string
	close     func()
}

func (s scripted) Init(_ context.Context, host sdk.Host, r *sdk.InitRequest) (*sdk.InitResponse, error) {
	if s.init == nil {
		return declaring(sdk.Hook_AUTHORIZE), nil
	}
	return s.init(host, r)
}

func (s scripted) Authorize(ctx context.Context, _ *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
	return &sdk.AuthorizeResponse{Reason: s.authorize(ctx)}, nil
}

func (s scripted) Tick(context.Context, *sdk.TickRequest) (*sdk.TickResponse, error) {
	return &sdk.TickResponse{Problem: s.tick()}, nil
}

func (s scripted) Close(context.Context) error {
	if s.close != nil {
		s.close()
	}
	return nil
}

func (s scripted) New() sdk.Extension { return s }

func declaring(hooks ...sdk.Hook) *sdk.InitResponse { return &sdk.InitResponse{Hooks: hooks} }

func saying(reason string) scripted {
	return scripted{authorize: func(context.Context) string { return reason }}
}

// rig is a Set with its log and its broker.
type rig struct {
	*Set
	noBroker
	t *testing.T

	mu       sync.Mutex
	lines    strings.Builder
	settings map[string][]byte
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, settings: map[string][]byte{}}
	r.Set = NewSet("", slog.New(slog.NewTextHandler(r, nil)))
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lines.Write(line)
}

func (r *rig) logged(part string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.lines.String(), part)
}

func (r *rig) ReadSettings(_ context.Context, from string, visit func(key, value []byte) bool) error {
	for _, key := range slices.Sorted(maps.Keys(r.settings)) {
		if key >= from && !visit([]byte(key), r.settings[key]) {
			break
		}
	}
	return nil
}

func (r *rig) WriteSetting(_ context.Context, key string, value []byte) error {
	if r.settings[key] = value; len(value) == 0 {
		delete(r.settings, key)
	}
	return nil
}

func (r *rig) apply(configs map[string]Config) {
	r.t.Helper()
	if err := r.Apply(r.t.Context(), configs, r); err != nil {
		r.t.Fatal(err)
	}
}

// only runs one extension, named x.
func (r *rig) only(c Config) *Extension {
	r.t.Helper()
	if c.New == nil {
		c.New = scripted{}.New
	}
	r.apply(map[string]Config{"x": c})
	return r.View().Get("x")
}

// ask returns the extension's reason, or the call's error.
func ask(e *Extension) string {
	response, err := e.Authorize(context.Background(), &sdk.AuthorizeRequest{})
	if err != nil {
		return err.Error()
	}
	return response.Reason
}

func expectError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error that says %q", err, part)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failure[R any](_ R, err error) error { return err }

package access

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/sdk"
)

// lifecycle is an extension whose Init and Close a test supplies.
type lifecycle struct {
	hook
	init  func(sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error)
	close func() error
}

func (l lifecycle) Init(ctx context.Context, host sdk.Host, r *sdk.InitRequest) (*sdk.InitResponse, error) {
	if l.init == nil {
		return l.hook.Init(ctx, host, r)
	}
	return l.init(host, r)
}

func (l lifecycle) Close(context.Context) error {
	if l.close == nil {
		return nil
	}
	return l.close()
}

func declares(r *sdk.InitResponse) lifecycle {
	return lifecycle{init: func(sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) { return r, nil }}
}

func TestInitGetsItsNameConfigurationAndLog(t *testing.T) {
	var log bytes.Buffer
	greeter := lifecycle{init: func(host sdk.Host, r *sdk.InitRequest) (*sdk.InitResponse, error) {
		host.Logger().Info(r.Name + r.Config)
		return nil, nil
	}}
	start(t, Config{
		Extensions: map[string]Extension{"a": {Value: greeter, Config: []byte("[1]")}, "b": {Value: greeter}, "idle": {Value: allow}},
		Logger:     slog.New(slog.NewTextHandler(&log, nil)),
	})
	for _, want := range []string{"msg=a[1] extension=a", "msg=b{} extension=b", `never asked" extension=idle`} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q:\n%s", want, &log)
		}
	}
}

func TestFailedStartSaysWhyAndClosesWhatItStarted(t *testing.T) {
	authenticate := []sdk.Hook{sdk.Hook_AUTHENTICATE}
	failing := lifecycle{
		init:  func(sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) { return nil, errors.New("no users") },
		close: func() error { t.Error("Close was called after a failed Init"); return nil },
	}
	panicking := lifecycle{init: func(sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) { panic("oops") }}
	for hint, bad := range map[string]Extension{
		"no users":           {Value: failing},
		"panic: oops":        {Value: panicking},
		"no value":           {},
		"not valid JSON":     {Value: allow, Config: []byte("{")},
		"negative":           {Value: allow, Timeout: -time.Second},
		"AUTHORIZE hook":     {Value: declares(&sdk.InitResponse{Hooks: append(authenticate, sdk.Hook_AUTHORIZE)})},
		"99 hook":            {Value: declares(&sdk.InitResponse{Hooks: []sdk.Hook{99}})},
		"declares filters":   {Value: declares(&sdk.InitResponse{Hooks: authenticate, InterceptFilters: []string{"#"}})},
		"does not implement": {Value: struct{ sdk.Extension }{allow}},
		"does not declare":   {Value: declares(nil)},
	} {
		closed := 0
		c := chainOf(lifecycle{close: func() error { closed++; return nil }}, nil)
		c.Extensions["link1"] = bad
		_, err := Start(t.Context(), c)
		if err == nil || !strings.Contains(err.Error(), hint) || !strings.Contains(err.Error(), `"link1"`) || closed != 1 {
			t.Errorf("Start = %v after %d calls of Close, want one and %q", err, closed, hint)
		}
	}
	if _, err := Start(t.Context(), Config{Listeners: map[string]Policy{"l": {Chain: []string{"typo"}}}}); err == nil {
		t.Error("a chain may name an extension that does not exist")
	}
}

// hanging ignores its context, and allows once release is closed.
func hanging(calls *atomic.Int32, release <-chan struct{}) hook {
	return func(ctx context.Context, q *question) (*answer, error) {
		calls.Add(1)
		<-release
		return allow(ctx, q)
	}
}

func TestHangingExtensionIsLeftAtItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		for timeout, want := range map[time.Duration]time.Duration{0: 5 * time.Second, time.Minute: time.Minute} {
			c := chainOf(nil)
			c.Extensions["link0"] = Extension{Value: hanging(new(atomic.Int32), release), Timeout: timeout}
			gate, began := start(t, c), time.Now()
			ask(t, gate, connecting("open"), codec.ServerUnavailable)
			if took := time.Since(began); took != want {
				t.Errorf("gave up after %v of fake time, want %v", took, want)
			}

			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			began = time.Now()
			if v := gate.Authenticate(ctx, connecting("open")); v.Reason != codec.ServerUnavailable || time.Since(began) != time.Second {
				t.Errorf("the caller's deadline gave %+v after %v", v, time.Since(began))
			}
			cancel()
		}
	})
}

func TestCallsInProgressAreBoundedForEachExtension(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		release := make(chan struct{})
		c := chainOf(hanging(&calls, release), allow)
		c.Listeners["other"] = Policy{Chain: []string{"link1"}}
		gate := start(t, c)
		var clients sync.WaitGroup
		for range mostCalls + 10 {
			clients.Go(func() { gate.Authenticate(t.Context(), connecting("closed")) })
		}
		clients.Wait()
		ask(t, gate, connecting("closed"), codec.ServerUnavailable)
		if calls.Load() != mostCalls {
			t.Errorf("%d calls are in progress", calls.Load())
		}
		ask(t, gate, connecting("other"), codec.Success)
		close(release)
		ask(t, gate, connecting("closed"), codec.Success)
	})
}

func TestCloseWaitsForCallsAndRefusesNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		closed := make(chan string, 2)
		errFlush := errors.New("cannot flush")
		gate := start(t, chainOf(
			lifecycle{hook: next, close: func() error { closed <- "first"; return nil }},
			lifecycle{hook: hanging(new(atomic.Int32), release), close: func() error { closed <- "last"; return errFlush }},
		))
		verdict, result := make(chan Verdict, 1), make(chan error, 1)
		go func() { verdict <- gate.Authenticate(t.Context(), connecting("closed")) }()
		synctest.Wait()
		go func() { result <- gate.Close(t.Context()) }()
		synctest.Wait()
		ask(t, gate, connecting("open"), codec.ServerUnavailable)
		if len(closed) > 0 {
			t.Error("Close overtook a call")
		}
		close(release)
		if v, err := <-verdict, <-result; v.Reason != codec.Success || !errors.Is(err, errFlush) {
			t.Errorf("the call got %+v, and Close %v", v, err)
		}
		if order := []string{<-closed, <-closed}; !slices.Equal(order, []string{"last", "first"}) {
			t.Errorf("closed in the order %q", order)
		}
	})
}

func TestCloseReturnsAlthoughTheExtensionHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		gate := start(t, chainOf(lifecycle{hook: hanging(new(atomic.Int32), release), close: func() error { <-release; return nil }}))
		ask(t, gate, connecting("closed"), codec.ServerUnavailable)
		if err := gate.Close(t.Context()); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Close = %v", err)
		}
	})
}

func TestRepeatedPanicsLogOneStack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		c := chainOf(hook(func(_ context.Context, q *question) (*answer, error) { panic(string(q.Password)) }))
		c.Logger = slog.New(slog.NewTextHandler(&log, nil))
		gate := start(t, c)
		for range 3 {
			ask(t, gate, connecting("closed").as("ann", "hunter2"), codec.ServerUnavailable)
		}
		if strings.Count(log.String(), "panicked") != 1 || strings.Contains(log.String(), "hunter2") {
			t.Errorf("the log is:\n%s", &log)
		}
	})
}

//go:build unix

package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/probe"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// Started as a plugin, this test program is the probe.
func init() { probe.ServeIfPlugin() }

const (
	// patience is only ever used up by a test that fails.
	patience = time.Minute
	// never is a beat that leaves the pings to the test.
	never = time.Hour
)

func self(t testing.TB) Program {
	path, err := os.Executable()
	check(t, err)
	return Program{Command: []string{path}, Env: []string{"GORACE=halt_on_error=1 atexit_sleep_ms=0"}}
}

// script returns a shell script as a program, in which "$PROBE" is the probe.
func script(t *testing.T, text string) Program {
	p := self(t)
	p.Dir, p.Env, p.Command = t.TempDir(), append(p.Env, "PROBE="+p.Command[0]), []string{"./plugin"}
	rewrite(t, p, text)
	return p
}

func rewrite(t *testing.T, p Program, text string) { put(t, p, "#!/bin/sh\n"+text, 0o700) }

func put(t *testing.T, p Program, content string, mode os.FileMode) {
	// A fork by another test would inherit the open file, and make it busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(t, os.WriteFile(filepath.Join(p.Dir, "next"), []byte(content), mode))
	check(t, os.Rename(filepath.Join(p.Dir, "next"), filepath.Join(p.Dir, "plugin")))
}

type rig struct {
	*supervisor
	t        testing.TB
	recorder *sdktest.Host
}

func start(t testing.TB, p Program, request *sdk.InitRequest) rig {
	t.Helper()
	r := rig{newSupervisor(p, never), t, &sdktest.Host{}}
	_, err := r.Start(t.Context(), r.recorder, request)
	check(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), exitTime)
		defer cancel()
		_ = r.Close(ctx) // tests that care have closed it
		if t.Failed() {
			t.Log(r.recorder.Log())
		}
	})
	return r
}

// ask has the probe authenticate a user, whose name may make it misbehave.
func (r rig) ask(ctx context.Context, username string) error {
	var answer sdk.AuthenticateResponse
	err := r.Call(ctx, sdk.Call_CALL_AUTHENTICATE, &sdk.AuthenticateRequest{Client: &sdk.Client{Username: username}, Password: []byte("secret")}, &answer)
	if err == nil && answer.Grant.GetIdentity() != username {
		return fmt.Errorf("%s got the answer for %s", username, answer.Grant.GetIdentity())
	}
	return err
}

// askAside returns once the probe has logged that it misbehaves.
func (r rig) askAside(ctx context.Context, username, logged string) <-chan error {
	result := make(chan error, 1)
	go func() { result <- r.ask(ctx, username) }()
	r.awaitLog(logged)
	return result
}

func (r rig) command(ctx context.Context, name string, output any) {
	r.t.Helper()
	var answer sdk.CommandResponse
	check(r.t, r.Call(ctx, sdk.Call_CALL_COMMAND, &sdk.CommandRequest{Name: name, Input: `""`}, &answer))
	check(r.t, json.Unmarshal([]byte(answer.Output), output))
}

func (r rig) surroundings() (s probe.Surroundings) {
	r.t.Helper()
	r.command(r.t.Context(), "surroundings", &s)
	return s
}

func (r rig) awaitLog(text string) {
	r.t.Helper()
	eventually(r.t, "the log has "+text, func() bool { return strings.Contains(r.recorder.Log(), text) })
}

func (r rig) awaitService() {
	r.t.Helper()
	eventually(r.t, "it answers", func() bool { return r.ask(r.t.Context(), "alice") == nil })
}

func isGone(pid int) bool {
	// Nothing may be there to reap a process whose parent has died.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) || strings.Contains(string(status), "(zombie)")
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); !holds(); <-ticker.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %v, want %q in it", got, part)
		}
	}
}

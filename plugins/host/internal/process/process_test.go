//go:build unix

package process

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/probe"
	"github.com/weirmq/weir/sdk"
)

func TestADeathFailsItsCallsAndIsFollowedByInit(t *testing.T) {
	t.Parallel()
	r := start(t, self(t), &sdk.InitRequest{Files: map[string][]byte{"users": []byte("alice")}})
	bystander := r.askAside(t.Context(), "wait", "probe waits")
	contains(t, r.ask(t.Context(), "exit"), "exit status 3")
	contains(t, <-bystander, "exit status 3")
	r.awaitService()
	contains(t, r.ask(t.Context(), "crash"), "exit status 2")
	r.awaitService()

	log := r.recorder.Log()
	contains(t, log, `level=WARN msg="the probe's last words" from=stderr`, "panic: the probe crashed", "level=ERROR msg=\"the plugin is down")
	if count := strings.Count(log, "name=users sha256="+probe.Digest([]byte("alice"))); count != 3 {
		t.Errorf("Init got the file %d times", count)
	}
}

func TestCallsFailAtOnceWhileRestartsBackOff(t *testing.T) {
	t.Parallel()
	p := script(t, `exec "$PROBE"`)
	r := start(t, p, &sdk.InitRequest{})
	rewrite(t, p, "echo broken >&2; exit 9")
	contains(t, r.ask(t.Context(), "exit"), "exit status 3")
	r.awaitLog("wait=400ms")
	contains(t, r.ask(t.Context(), "alice"), "being started again", "exit status 9", "broken")
	rewrite(t, p, `exec "$PROBE"`)
	r.awaitService()
}

func TestARestartMayNotChangeTheHooks(t *testing.T) {
	t.Parallel()
	r := start(t, self(t), &sdk.InitRequest{})
	r.declared.Hooks = []sdk.Hook{sdk.Hook_AUTHENTICATE, sdk.Hook_AUTHORIZE}
	contains(t, r.ask(t.Context(), "exit"), "exit status 3")
	r.awaitLog("other hooks")
	contains(t, r.ask(t.Context(), "alice"), "reload the broker")
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	r := start(t, self(t), &sdk.InitRequest{})
	before := r.surroundings().PID
	contains(t, r.ask(t.Context(), "panic"), "panic: the probe panicked")
	contains(t, r.recorder.Log(), `stack="probe.(*Probe).misbehave probe.go:`)
	if after := r.surroundings().PID; after != before {
		t.Error("the plugin was started again")
	}
}

func TestDeadlinesAndCancellationCross(t *testing.T) {
	t.Parallel()
	r := start(t, self(t), &sdk.InitRequest{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	var left int64
	if r.command(ctx, "deadline", &left); (time.Duration(left)*time.Millisecond - time.Hour).Abs() > patience {
		t.Errorf("the plugin has %d ms of an hour", left)
	}
	waiting := r.askAside(ctx, "wait", "probe waits")
	cancel()
	if err := <-waiting; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	r.awaitLog("probe stopped waiting")
}

func TestOnlyAHungPluginIsKilled(t *testing.T) {
	t.Parallel()
	r := start(t, self(t), &sdk.InitRequest{})
	// Each beat is followed by an answer, however busy the machine is.
	beats := func(count int) (err error) {
		for c := r.now.Load().child; count > 0 && err == nil; count-- {
			c.beat(time.Second)
			err = r.ask(t.Context(), "alice")
		}
		return err
	}

	ctx, cancel := context.WithCancel(t.Context())
	hung := r.askAside(ctx, "hang", "probe hangs")
	check(t, beats(2*overdueBeats)) // it has not been cancelled
	cancel()
	<-hung
	check(t, beats(overdueBeats))
	r.now.Load().child.beat(time.Second)
	r.awaitLog("a call was still running 30s after it was cancelled")
	r.awaitService()

	pid, c := r.surroundings().PID, r.now.Load().child
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	eventually(t, "it is killed", func() bool {
		c.beat(time.Second)
		return isGone(pid)
	})
	r.awaitLog("it answered nothing for 10s")
	r.awaitService()
}

func TestCloseLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"", "hang"} {
		p := script(t, `sleep 3600 >/dev/null 2>&1 & HELPER=$! exec "$PROBE"`)
		r := start(t, p, &sdk.InitRequest{Config: `{"on_close": "` + how + `"}`})
		s := r.surroundings()
		ctx, cancel := context.WithCancel(t.Context())
		closed := make(chan error)
		go func() { closed <- r.Close(ctx) }()
		if how != "" {
			r.awaitLog("probe hangs")
			cancel()
		}
		if err := <-closed; (err != nil) != (how != "") || !isGone(s.PID) {
			t.Errorf("on_close %q: got %v, and it is gone: %v", how, err, isGone(s.PID))
		}
		cancel()
		contains(t, r.ask(t.Context(), "alice"), "not running")
		for _, variable := range s.Env {
			if helper, ok := strings.CutPrefix(variable, "HELPER="); ok {
				pid, err := strconv.Atoi(helper)
				check(t, err)
				eventually(t, "what it started is gone", func() bool { return isGone(pid) })
			}
		}
		contains(t, s.Env, "HELPER=")
	}
}

func TestSignalsForTheBrokerLeaveThePluginRunning(t *testing.T) {
	t.Parallel()
	r := start(t, self(t), &sdk.InitRequest{})
	pid := r.surroundings().PID
	if group, _ := syscall.Getpgid(pid); group == syscall.Getpgrp() {
		t.Error("it is in the group that Ctrl-C reaches")
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		check(t, syscall.Kill(pid, signal))
		check(t, r.ask(t.Context(), "alice"))
	}
	check(t, r.Close(t.Context()))
}

func TestAPluginExitsWhenItsInputCloses(t *testing.T) {
	t.Parallel()
	r := start(t, self(t), &sdk.InitRequest{})
	r.now.Load().child.process.closeInput()
	r.awaitLog("the plugin ended with exit status 0")
}

func TestOutputGoesToTheLog(t *testing.T) {
	t.Parallel()
	r := start(t, script(t, `printf 'before the greeting\r\n\n%09000d\n' 7; exec "$PROBE"`), &sdk.InitRequest{})
	check(t, r.ask(t.Context(), "print"))
	r.awaitLog(`level=INFO msg="a line on stdout" from=stdout`)
	r.awaitLog(`level=WARN msg="a line on stderr" from=stderr`)
	contains(t, r.recorder.Log(), `msg="before the greeting" `, "msg="+strings.Repeat("0", longestLine)+" ")
}

func BenchmarkCall(b *testing.B) {
	r := start(b, self(b), &sdk.InitRequest{})
	request := &sdk.AuthorizeRequest{Client: &sdk.Client{Id: "sensor-1", Username: "sensor", Ip: "10.0.0.7"}, Topic: "sensor-1"}
	for _, callers := range []int{1, 64} {
		b.Run(fmt.Sprint(callers, " callers"), func(b *testing.B) {
			b.ReportAllocs()
			var all sync.WaitGroup
			for range callers {
				all.Go(func() {
					for range b.N/callers + 1 {
						ctx, cancel := context.WithTimeout(b.Context(), patience)
						if err := r.Call(ctx, sdk.Call_CALL_AUTHORIZE, request, &sdk.AuthorizeResponse{}); err != nil {
							b.Error(err)
						}
						cancel()
					}
				})
			}
			all.Wait()
		})
	}
}

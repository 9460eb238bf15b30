package wasm

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/internal/testrig/guest"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// narrated is an authenticator that logs its Init, Tick and Close.
func narrated(code ...guest.Code) *guest.Module {
	return before(guest.Authenticator(code...),
		guest.On(sdk.Call_CALL_INIT, guest.Say("got-init")),
		guest.On(sdk.Call_CALL_TICK, guest.Say("got-tick")),
		guest.On(sdk.Call_CALL_CLOSE, guest.Say("got-close")))
}

func before(m *guest.Module, code ...guest.Code) *guest.Module {
	m.Functions[0].Body = guest.Do(guest.Do(code...), m.Functions[0].Body)
	return m
}

// burst makes calls at once that wait a second each, and returns how long it took.
func (l loaded) burst(t *testing.T, calls int) time.Duration {
	l.Web = slowly
	began := time.Now()
	var group sync.WaitGroup
	for range calls {
		group.Go(func() { l.expectAllow(t, guest.Provocation) })
	}
	group.Wait()
	synctest.Wait()
	return time.Since(began)
}

func (l loaded) tick(t *testing.T) {
	t.Helper()
	if err := l.Call(t.Context(), sdk.Call_CALL_TICK, &sdk.TickRequest{}, &sdk.TickResponse{}); err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
}

func TestThePoolGrowsToItsLimitAndShrinksAgain(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := start(t, narrated(fetch), Config{Instances: 120})
		for range 10 {
			l.expectAllow(t, nil)
		}
		l.expectLogged(t, "got-init", 1)
		if took := l.burst(t, 240); took != 2*time.Second {
			t.Errorf("two rounds took %v", took)
		}
		l.expectLogged(t, "got-init", 120)

		// Neither Ticks nor a trickle of calls keep the others.
		for range 12 {
			l.tick(t)
			l.expectAllow(t, nil)
			time.Sleep(idleTime / 5)
		}
		l.expectLogged(t, "got-close", 119)
		if got := l.pool.module.memoryInUse.Load(); got != 2*pageSize {
			t.Errorf("%d bytes are in use", got)
		}
	})
}

func TestEveryInstanceGetsTickAndClose(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := start(t, narrated(fetch), Config{Instances: 10})
		l.tick(t)
		l.burst(t, 10)
		l.expectLogged(t, "got-tick", 10)

		go l.expectAllow(t, guest.Provocation)
		synctest.Wait()
		l.tick(t)
		l.expectLogged(t, "got-tick", 19)
		time.Sleep(2 * time.Second)
		l.expectLogged(t, "got-tick", 20)

		go l.expectAllow(t, guest.Provocation)
		synctest.Wait()
		if err := l.Close(t.Context()); err != nil {
			t.Error(err)
		}
		l.expectLogged(t, "got-close", 10)
		if err := l.provoke(t.Context()); !errors.Is(err, errClosed) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestAFullPoolFailsACallAtItsDeadline(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := start(t, narrated(guest.Sleep(time.Second)), Config{Instances: 1})
		go l.expectAllow(t, guest.Provocation)
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		expectError(t, l.provoke(ctx), "all 1 instances of the module were busy")
		l.expectAllow(t, nil)
	})
}

func TestInstancesShareALimitOnMemory(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		// Memory that is never touched costs the test nothing.
		m := narrated(fetch)
		m.Pages = 32 << 20 / pageSize
		l := start(t, m, Config{})
		l.burst(t, 100)
		if got := l.pool.module.memoryInUse.Load(); got > defaultTotalMemory/4*3 || got < defaultTotalMemory/2 {
			t.Errorf("the pool has %s", size(got))
		}

		l = start(t, narrated(fetch, guest.If(guest.Grow(60<<20/pageSize), guest.Trap), fetch), Config{})
		l.Web = slowly
		problems := make([]error, 18)
		var group sync.WaitGroup
		for n := range problems {
			group.Go(func() { problems[n] = l.provoke(t.Context()) })
		}
		group.Wait()
		if problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil }); len(problems) != 1 {
			t.Fatalf("of 18 calls that take 60MiB each, these failed: %v", problems)
		}
		expectError(t, problems[0], "together ran out of their 1024MiB")
	})
}

func TestAPoolWhoseInitFailsRecovers(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := loaded{&extension{}, &sdktest.Host{Web: sdktest.Reply(200, "")}}
		l.config.File = guest.Save(t, before(narrated(guest.Trap), guest.On(sdk.Call_CALL_INIT, fetch)).Binary())
		if _, err := l.Start(t.Context(), l.Host, &sdk.InitRequest{}); err != nil {
			t.Fatal(err)
		}
		defer l.Close(t.Context())
		l.Web = nil
		expectError(t, l.provoke(t.Context()), "trapped")
		synctest.Wait()
		for range 5 {
			expectError(t, l.provoke(t.Context()), "another instance of the module cannot be started")
		}
		l.expectLogged(t, "cannot grow", 1)
		l.Web = sdktest.Reply(200, "")
		time.Sleep(2 * restTime)
		l.expectAllow(t, nil)
		l.expectLogged(t, "got-close", 0)
	})
}

func TestATickThatTrapsLeavesThePoolUsable(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := start(t, before(narrated(), guest.On(sdk.Call_CALL_TICK, guest.Trap)), Config{})
		expectError(t, l.Call(t.Context(), sdk.Call_CALL_TICK, &sdk.TickRequest{}, &sdk.TickResponse{}), "trapped")
		l.expectAllow(t, nil)
		l.expectLogged(t, "got-init", 3)
	})
}

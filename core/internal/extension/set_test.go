package extension

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/sdk"
)

func TestFailedLoadSaysWhyAndChangesNothing(t *testing.T) {
	answering := func(r *sdk.InitResponse, err error) func() sdk.Extension {
		return scripted{init: func(sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) { return r, err }}.New
	}
	for hint, bad := range map[string]Config{
		"no users":             {New: answering(nil, errors.New("no users"))},
		"panic: oops":          {New: scripted{init: func(sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) { panic("oops") }}.New},
		"nothing to run":       {},
		"not valid JSON":       {New: scripted{}.New, Config: []byte("{")},
		"hook 99":              {New: answering(declaring(99), nil)},
		"implement sdk.Sink":   {New: answering(declaring(sdk.Hook_DELIVER), nil)},
		"filters together":     {New: answering(&sdk.InitResponse{InterceptFilters: []string{"#"}}, nil)},
		"an auth.chain":        {New: scripted{}.New, Authenticates: true},
		"the DELIVER hook":     {New: scripted{}.New, Topics: []string{"#"}},
		"not a plain topic":    {New: scripted{}.New, Publish: []string{"$share/g/a"}},
		"absent: no such file": {New: scripted{}.New, Files: map[string]string{"a": "absent"}},
		"in brackets":          {New: scripted{}.New, HTTP: HTTP{Allow: []string{"2001:db8::1"}}},
		"is not a host":        {New: scripted{}.New, HTTP: HTTP{Allow: []string{"*"}}},
	} {
		r := newRig(t)
		old := r.only(Config{New: saying("old").New})
		var closed atomic.Bool
		expectError(t, r.Apply(t.Context(), map[string]Config{"x": {New: scripted{close: func() { closed.Store(true) }}.New}, "bad": bad}, r), hint)
		equal(t, closed.Load(), true)
		equal(t, r.View().Get("x"), old)
		equal(t, ask(old), "old")
	}
}

func TestReloadSwitchesAtOnceAndDrainsTheOld(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		r := newRig(t)
		var closed atomic.Bool
		finish, answer := make(chan string), make(chan string)
		slow := Config{New: scripted{authorize: func(context.Context) string { return <-finish }, close: func() { closed.Store(true) }}.New, Revision: "1"}
		old := r.only(slow)
		equal(t, r.only(slow), old)
		go func() { answer <- ask(old) }()
		synctest.Wait()

		r.only(Config{New: saying("new").New, Revision: "2"})
		equal(t, ask(old), "new")
		synctest.Wait()
		equal(t, closed.Load(), false)
		finish <- "old"
		equal(t, <-answer, "old")
		synctest.Wait()
		equal(t, closed.Load(), true)
		equal(t, r.Extensions()[0].Reloads, 1)

		current := r.View().Get("x")
		check(t, r.Close())
		equal(t, ask(current), errClosed.Error())
	})
}

func TestHungCallsTimeOutAndHoldBoundedGoroutines(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		r := newRig(t)
		var entered atomic.Int64
		never := make(chan string)
		defer close(never)
		e := r.only(Config{Timeout: time.Second, New: scripted{authorize: func(context.Context) string { entered.Add(1); return <-never }}.New})
		const calls = mostCalls + 10
		start, answers := time.Now(), make(chan string)
		for range calls {
			go func() { answers <- ask(e) }()
		}
		for range calls {
			if answer := <-answers; !strings.Contains(answer, "deadline exceeded") {
				t.Fatal(answer)
			}
		}
		equal(t, time.Since(start), time.Second)
		equal(t, entered.Load(), mostCalls)
		equal(t, r.Extensions()[0].Hooks[0].Failures, calls)
		equal(t, r.logged("a call to the extension failed"), 1)
		check(t, r.Close())
		equal(t, time.Since(start), 2*time.Second)
	})
}

func TestPanicIsAnErrorWithOneStackInTheLog(t *testing.T) {
	r := newRig(t)
	e := r.only(Config{New: scripted{authorize: func(context.Context) string { panic("oops") }}.New})
	equal(t, ask(e)+ask(e), "panic: oopspanic: oops")
	equal(t, r.logged("the extension panicked"), 1)
}

func TestTickReportsHealthAndLogsItsChanges(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		r, start := newRig(t), time.Now()
		r.only(Config{New: scripted{
			init: func(sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
				return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_TICK}, TickIntervalMs: 1000}, nil
			},
			tick: func() string { return map[bool]string{true: "no keys"}[time.Since(start) < 3*time.Second] },
		}.New})
		time.Sleep(2500 * time.Millisecond)
		equal(t, r.Extensions()[0].Problem, "no keys")
		time.Sleep(time.Second)
		equal(t, r.Extensions()[0].Problem, "")
		equal(t, r.logged("reports a problem")+r.logged("healthy again"), 2)
	})
}

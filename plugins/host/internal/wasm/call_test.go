package wasm

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/internal/testrig/guest"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

func TestAMisdeedFailsOneCall(t *testing.T) {
	t.Setenv("A_SECRET", "1")
	for _, misdeed := range guest.Misdeeds(guest.Save(t, nil), "http://unlisted.test/") {
		t.Run(misdeed.Name, func(t *testing.T) {
			l := start(t, guest.Authenticator(misdeed.Code), Config{Memory: 4 << 20, Instances: 1, CPUTime: patience(misdeed)})
			l.silence()
			l.Web = func(context.Context, *sdk.HttpRequest) (*sdk.HttpResponse, error) {
				return nil, errors.New("not in http.allow")
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			expectError(t, l.provoke(ctx), misdeed.Cause)
			l.expectAllow(t, nil)
			if err := l.Close(ctx); err != nil || l.pool.module.memoryInUse.Load() != 0 {
				t.Errorf("after Close: %v, and %d bytes in use", err, l.pool.module.memoryInUse.Load())
			}
		})
	}
}

func patience(m guest.Misdeed) time.Duration {
	if m.Endless() {
		return 20 * time.Millisecond
	}
	return time.Minute
}

func TestEndlessCallsHoldUpNeitherTheCollectorNorOtherCalls(t *testing.T) {
	const spinners = 8
	for name, code := range map[string]guest.Code{"loop": guest.Forever(), "calls": guest.Call(guest.Helper, guest.Const(100))} {
		t.Run(name, func(t *testing.T) {
			l := start(t, guest.Authenticator(fetch, code), Config{CPUTime: time.Hour})
			var spinning, stopped sync.WaitGroup
			l.Web = func(context.Context, *sdk.HttpRequest) (*sdk.HttpResponse, error) {
				spinning.Done()
				return &sdk.HttpResponse{}, nil
			}
			ctx, cancel := context.WithCancel(t.Context())
			spinning.Add(spinners)
			for range spinners {
				stopped.Go(func() { expectError(t, l.provoke(ctx), "stopped in mid-call: context canceled") })
			}
			spinning.Wait()
			for range 3 {
				runtime.GC()
				l.expectAllow(t, nil)
			}
			cancel()
			stopped.Wait()
			if held := len(l.pool.module.cores.all) + len(l.pool.module.cores.old); held != 0 {
				t.Errorf("%d cores are still held", held)
			}
		})
	}
}

func TestALongCallNeedsACoreAndAYoungOneGoesFirst(t *testing.T) {
	l := start(t, guest.Authenticator(guest.Forever()), Config{CPUTime: youth / 2})
	fill := func(queue chan struct{}) {
		for range cap(queue) {
			queue <- struct{}{}
			t.Cleanup(func() { <-queue })
		}
	}
	fill(l.pool.module.cores.old)
	expectError(t, l.provoke(t.Context()), "it computed for more than")

	fill(l.pool.module.cores.all)
	ctx, cancel := context.WithTimeout(t.Context(), 10*youth)
	defer cancel()
	if err := l.provoke(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

// slowly answers after a second, or fails with its context.
func slowly(ctx context.Context, _ *sdk.HttpRequest) (*sdk.HttpResponse, error) {
	select {
	case <-time.After(time.Second):
		return &sdk.HttpResponse{Status: 200}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestWaitingIsNotCPUTime(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := start(t, guest.Authenticator(fetch, guest.Sleep(time.Minute)), Config{CPUTime: time.Microsecond})
		l.Web = slowly
		began := time.Now()
		l.expectAllow(t, guest.Provocation)
		if took := time.Since(began); took != time.Minute+time.Second {
			t.Errorf("it took %v", took)
		}
	})
}

func TestACallThatEndsInAWait(t *testing.T) {
	for name, c := range map[string]struct {
		wait   guest.Code
		starts int
	}{"HTTP keeps its instance": {fetch, 1}, "sleep does not": {guest.Sleep(time.Hour), 2}} {
		t.Run(name, func(t *testing.T) {
			bubble.Test(t, func(t *testing.T) {
				l := start(t, narrated(c.wait), Config{})
				l.Web = slowly
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(time.Millisecond, cancel)
				if err := l.provoke(ctx); !errors.Is(err, context.Canceled) {
					t.Errorf("got %v", err)
				}
				l.expectAllow(t, nil)
				l.expectLogged(t, "got-init", c.starts)
			})
		})
	}
}

func TestClockAndRandomnessAreReal(t *testing.T) {
	const header = "\x2a\x18" // auth_data, of 24 bytes
	m := guest.Authenticator(guest.Store(6, header),
		guest.Call(guest.ClockTimeGet, guest.Const(0), guest.Code{0x42, 0}, guest.Const(8)), guest.Drop,
		guest.Call(guest.RandomGet, guest.Const(16), guest.Const(16)), guest.Drop,
		guest.Call(guest.Write, guest.Const(6), guest.Const(26)))
	var random [2][]byte
	for n := range random {
		before := time.Now().UnixNano()
		response, err := start(t, m, Config{}).authenticate(t.Context(), guest.Provocation)
		if err != nil {
			t.Fatal(err)
		}
		if told := int64(binary.LittleEndian.Uint64(response.AuthData)); told < before || told > time.Now().UnixNano() {
			t.Errorf("the guest's time is %v", time.Unix(0, told))
		}
		random[n] = response.AuthData[8:]
	}
	if bytes.Equal(random[0], random[1]) {
		t.Errorf("two guests both drew %x", random[0])
	}
}

func TestOutputGoesToTheLog(t *testing.T) {
	l := start(t, guest.Authenticator(
		guest.Print(1, guest.Bytes("one\r\n\ntw")), guest.Print(1, guest.Bytes("o")), guest.Print(2, guest.Bytes("three\xff\n")),
		guest.Print(2, guest.Do(guest.Const(2048), guest.Const(consoleSize))),
		guest.Call(guest.Log, guest.Const(-4), guest.Bytes("four"))), Config{})
	l.expectAllow(t, guest.Provocation)
	for _, line := range []string{"INFO msg=one\n", "INFO msg=two\n", "WARN msg=\"three\uFFFD\"\n", "dropped_bytes=7\n", "DEBUG msg=four\n"} {
		l.expectLogged(t, line, 1)
	}
}

func TestAJSONGuest(t *testing.T) {
	echo := guest.Do(guest.Call(guest.Read, guest.Const(0), guest.Local(1)), guest.Call(guest.Log, guest.Const(0), guest.Const(0), guest.Local(1)))
	m := guest.New(guest.On(sdk.Call_CALL_AUTHENTICATE, echo,
		guest.Call(guest.Service, guest.Const(int(sdk.Call_CALL_HTTP)), guest.Bytes(`{"url":"http://registry.test/"}`)), guest.SetGlobal,
		guest.Call(guest.Read, guest.Const(0), guest.GetGlobal), guest.Call(guest.Log, guest.Const(0), guest.Const(0), guest.GetGlobal),
		guest.Call(guest.Write, guest.Bytes(`{"decision":`)), guest.Call(guest.Write, guest.Bytes(`"ALLOW"}`))))
	m.Functions[2].Name = "weir_abi_1_json"
	l := start(t, m, Config{})
	l.Web = sdktest.Reply(200, "ok")
	l.expectAllow(t, []byte("pw"))
	l.expectLogged(t, `{\"password\":\"cHc=\"}`, 1)
	l.expectLogged(t, `\"body\":\"b2s=\"}`, 1)
}

func TestManyEmptyValuesAreRefusedBeforeTheyAreMade(t *testing.T) {
	const values = 100
	for name, e := range encodings {
		for count, want := range map[int]error{values / 3: nil, values: errTooManyValues} {
			// A payload is no values, whatever it looks like.
			m := &sdk.Message{Topic: strings.Repeat(`",{`, values), Payload: bytes.Repeat([]byte{0x52, 0}, values)}
			for range count {
				m.UserProperties = append(m.UserProperties, &sdk.Pair{})
			}
			data, _ := e.marshal(&sdk.PublishRequest{Messages: []*sdk.Message{m}}, nil)
			if err := e.unmarshal(data, &sdk.PublishRequest{}, values); !errors.Is(err, want) {
				t.Errorf("%s, with %d: got %v", name, count, err)
			}
		}
	}
}

func TestInterceptionsKeepTheirOrder(t *testing.T) {
	keep, reject := &sdk.Interception{Outcome: sdk.Interception_KEEP}, &sdk.Interception{Outcome: sdk.Interception_REJECT}
	for _, want := range [][]*sdk.Interception{{keep, keep}, {reject, keep}, {keep, {Outcome: keep.Outcome, Reason: "why"}, reject, keep}} {
		data, _ := protobufEncoding{}.marshal(&sdk.InterceptResponse{Results: want}, []byte("used before"))
		var got sdk.InterceptResponse
		if err := (protobufEncoding{}).unmarshal(data, &got, baseValues); err != nil || !reflect.DeepEqual(got.Results, want) {
			t.Errorf("got %v and %v, want %v", got.Results, err, want)
		}
	}
}

// Each field differs in turn, so that one which alike does not know fails the test.
func TestABurstIsEncodedAsSingleMessagesAre(t *testing.T) {
	others := map[reflect.Type]any{
		reflect.TypeFor[string](): strings.Repeat("x", 200), reflect.TypeFor[[]byte](): make([]byte, 200), reflect.TypeFor[bool](): true,
		reflect.TypeFor[uint32](): uint32(2), reflect.TypeFor[int64](): int64(7), reflect.TypeFor[*uint32](): new(uint32),
		reflect.TypeFor[[]*sdk.Pair](): []*sdk.Pair{{Name: "k", Value: "w"}},
	}
	var request sdk.InterceptRequest
	for _, usual := range []*sdk.Message{{}, {Topic: "a", Payload: []byte("1"), ClientId: "c", UserProperties: []*sdk.Pair{{Name: "k", Value: "v"}}}} {
		for field := range reflect.TypeFor[sdk.Message]().Fields() {
			if field.IsExported() {
				other := usual.CloneVT()
				reflect.ValueOf(other).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(others[field.Type]))
				request.Messages = append(request.Messages, usual, other, other, usual)
			}
		}
	}
	want, _ := request.MarshalVT()
	if got, err := (protobufEncoding{}).marshal(&request, []byte("used before")); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v and\n%q, want\n%q", err, got, want)
	}
}

func BenchmarkCall(b *testing.B) {
	l := start(b, guest.Authenticator(), Config{})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := l.authenticate(b.Context(), nil); err != nil {
			b.Fatal(err)
		}
	}
}

package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/probe"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// TestContract holds every runtime to the same behaviour, with the same extension.
func TestContract(t *testing.T) {
	for _, name := range []string{"builtin", "process", "wasm"} {
		t.Run(name, func(t *testing.T) {
			r := newRuntime(t, name)
			const file = "any\x00bytes\xff"
			p := r.start(t, &sdktest.Host{Web: contractWeb()}, `{"hooks": ["AUTHENTICATE", "AUTHORIZE", "INTERCEPT", "DELIVER", "TICK", "COMMAND"]}`, map[string]string{"keys/a": file})
			t.Run("Init", func(t *testing.T) {
				same(t, p.declared.Hooks, []sdk.Hook{1, 2, 3, 4, 6, 7})
				same(t, p.declared.InterceptFilters, []string{"probe/#"})
				contains(t, p.host.Log(), "name=keys/a sha256="+probe.Digest([]byte(file)))
			})
			t.Run("Authenticate", p.testAuthenticate)
			t.Run("Authorize", p.testAuthorize)
			t.Run("Intercept", p.testIntercept)
			t.Run("Deliver", p.testDeliver)
			t.Run("Tick", p.testTick)
			t.Run("host services", p.testServices)
			t.Run("HTTP", p.testHTTP)
			t.Run("many calls at once", p.testConcurrency)
			t.Run("a call that waits holds up no other", p.testWaiting)
			t.Run("Close", func(t *testing.T) {
				check(t, p.Close(t.Context()))
				contains(t, p.host.Log(), "probe closed")
			})
			t.Run("errors of Init and Close", r.testLifecycleErrors)
			t.Run("Run", r.testRun)
			t.Run("failures refuse a client", r.testFailures)
		})
	}
}

func contractWeb() sdktest.Web {
	echo := sdktest.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprint(w, r.Method, " ", r.URL.Path, " ", r.Header.Get("X-Probe"), " ", string(body))
	}))
	return func(ctx context.Context, r *sdk.HttpRequest) (*sdk.HttpResponse, error) {
		switch r.Url {
		case "https://down.test":
			return nil, errors.New("connection refused")
		case "https://slow.test":
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return echo(ctx, r)
	}
}

func (p running) testAuthenticate(t *testing.T) {
	request := &sdk.AuthenticateRequest{
		Client:   &sdk.Client{Id: "größe", Ip: "::1", Port: 65535, Cert: &sdk.Certificate{Issuers: []*sdk.Certificate{{Cn: "root"}, {}}}},
		Password: []byte{0, 0xff}, AuthMethod: "echo", Step: 3, CleanStart: true, UserProperties: []*sdk.Pair{{Name: "a"}, {Name: "a", Value: "b"}},
	}
	encoded, _ := request.MarshalVT()
	got, err := p.Authenticate(t.Context(), request)
	check(t, err)
	same(t, got, &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW, AuthData: encoded, Grant: &sdk.Grant{Publish: &sdk.TopicRules{}}})

	got, err = p.Authenticate(t.Context(), &sdk.AuthenticateRequest{AuthMethod: "riddle"})
	check(t, err)
	got, err = p.Authenticate(t.Context(), &sdk.AuthenticateRequest{AuthMethod: "riddle", Step: 1, State: got.State, AuthData: []byte("42")})
	check(t, err)
	same(t, got.Decision, sdk.Decision_ALLOW)
}

func (p running) testAuthorize(t *testing.T) {
	got, err := p.Authorize(t.Context(), &sdk.AuthorizeRequest{Client: &sdk.Client{Id: "a"}, Topic: "a"})
	check(t, err)
	same(t, got, &sdk.AuthorizeResponse{Decision: sdk.Decision_ALLOW, CacheMs: new(uint32(0))})
	_, err = p.Authorize(t.Context(), &sdk.AuthorizeRequest{Topic: "error"})
	contains(t, err, "the probe failed, as asked")
}

func (p running) testIntercept(t *testing.T) {
	// The first is larger than gRPC's default limit and the stream's window.
	messages := []*sdk.Message{{Topic: "large", Payload: bytes.Repeat([]byte("0123456789"), 500_000)}, {Topic: "empty"}}
	got, err := p.Intercept(t.Context(), &sdk.InterceptRequest{Messages: messages})
	check(t, err)
	if len(got.Results) != len(messages) {
		t.Fatalf("got %d results", len(got.Results))
	}
	for i, m := range messages {
		if changed := got.Results[i].Replacement; changed.Topic != m.Topic || string(changed.Payload) != string(m.Payload)+"!" {
			t.Errorf("%s came back as %s, with %d bytes", m.Topic, changed.Topic, len(changed.Payload))
		}
	}
}

func (p running) testDeliver(t *testing.T) {
	got, err := p.Deliver(t.Context(), &sdk.DeliverRequest{Deliveries: []*sdk.Delivery{{Message: &sdk.Message{Id: "m"}}, {Event: &sdk.Event{Id: "e"}}}})
	check(t, err)
	same(t, got.Receipts, []*sdk.Receipt{{Outcome: sdk.Receipt_DONE, Reason: "m"}, {Outcome: sdk.Receipt_DONE, Reason: "e"}})
}

func (p running) testTick(t *testing.T) {
	for _, problem := range []string{"", "no keys"} {
		_, err := p.host.Put(t.Context(), &sdk.PutRequest{Space: sdk.Space_REPLICATED, Entry: &sdk.Entry{Key: "problem", Value: []byte(problem)}})
		check(t, err)
		got, err := p.Tick(t.Context(), &sdk.TickRequest{})
		check(t, err)
		same(t, got, &sdk.TickResponse{Problem: problem})
	}
}

func (p running) testServices(t *testing.T) {
	same(t, p.command(t.Context(), "services", "word"), `["word","kept=word"]`)
	contains(t, p.host.Log(), `level=WARN msg="using services" probe.word=word`)
	same(t, p.host.Value("uses", map[string]string{"word": "word"}), 1.5)
	same(t, p.host.Rechecks(), []*sdk.RecheckRequest{{Identities: []string{"word"}}})
	same(t, p.host.Published(), []*sdk.Message{{Topic: "probe/word", Payload: []byte("word"), Qos: 1}})
}

func (p running) testHTTP(t *testing.T) {
	same(t, p.command(t.Context(), "fetch", "https://up.test/path"), `{"body":"POST /path yes ping","status":418}`)
	same(t, p.command(t.Context(), "fetch", "https://down.test"), "connection refused")
}

func (p running) testConcurrency(t *testing.T) {
	var callers sync.WaitGroup
	for caller := range 32 {
		callers.Go(func() {
			for call := range 10 {
				path := "/" + strconv.Itoa(caller*100+call)
				contains(t, p.command(t.Context(), "fetch", "https://up.test"+path), "POST "+path+" ")
			}
		})
	}
	callers.Wait()
}

func (p running) testWaiting(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	before, result := len(p.host.Requests()), make(chan string)
	go func() { result <- p.command(ctx, "fetch", "https://slow.test") }()
	eventually(t, func() bool { return len(p.host.Requests()) > before })
	p.testAuthorize(t)
	cancel()
	contains(t, <-result, "context canceled")
	p.testAuthorize(t)
}

func (r runtimeUnderTest) testLifecycleErrors(t *testing.T) {
	h := &sdktest.Host{}
	_, err := h.Init(t.Context(), r.new(), `{"hoks": []}`, nil)
	contains(t, err, `unknown key "hoks"`)
	if strings.Contains(h.Log(), "probe closed") {
		t.Error("Close followed an Init that failed")
	}
	contains(t, r.start(t, h, `{"on_close": "error"}`, nil).Close(t.Context()), "the probe failed, as asked")
}

func (r runtimeUnderTest) testRun(t *testing.T) {
	const config = `{"hooks": ["RUN"]}`
	if r.name == "wasm" {
		_, err := (&sdktest.Host{}).Init(t.Context(), r.new(), config, nil)
		contains(t, err, "RUN")
		return
	}
	p := r.start(t, &sdktest.Host{}, config, nil)
	ctx, cancel := context.WithCancel(t.Context())
	var source sync.WaitGroup
	source.Go(func() { _, _ = p.Run(ctx, &sdk.RunRequest{LeaseEpoch: 1 << 60}) })
	eventually(t, func() bool { return len(p.host.Published()) > 0 })
	same(t, string(p.host.Published()[0].Payload), strconv.Itoa(1<<60))
	if strings.Contains(p.host.Log(), "probe stopped running") {
		t.Error("it stopped by itself")
	}
	cancel()
	source.Wait()
	// Only then may the lease go to another node.
	contains(t, p.host.Log(), "probe stopped running")
	check(t, p.Close(t.Context()))
}

// eventually polls for what another process or goroutine gives no notice of.
func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); !holds(); <-ticker.C {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}

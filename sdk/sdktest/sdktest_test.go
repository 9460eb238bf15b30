package sdktest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// registry allows the clients that a web service knows.
type registry struct{ host sdk.Host }

func (r *registry) Init(_ context.Context, host sdk.Host, _ *sdk.InitRequest) (*sdk.InitResponse, error) {
	r.host = host
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE}}, nil
}

func (r *registry) Authenticate(ctx context.Context, request *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	reply, err := r.host.HTTP(ctx, &sdk.HttpRequest{Url: "https://registry.example.com/" + url.PathEscape(request.Client.Id)})
	if err != nil {
		return nil, err
	}
	if reply.Status != http.StatusOK {
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_DENY}, nil
	}
	return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW}, nil
}

func Example() {
	ctx, mine := context.Background(), &registry{}
	host := &sdktest.Host{Web: sdktest.Reply(http.StatusNotFound, "")}
	if _, err := host.Init(ctx, mine, "{}", nil); err != nil {
		panic(err)
	}
	answer, err := mine.Authenticate(ctx, &sdk.AuthenticateRequest{Client: &sdk.Client{Id: "pump"}})
	fmt.Println(answer.Decision, err, host.Requests()[0].Url)
	// Output: DENY <nil> https://registry.example.com/pump
}

func TestSpacesAreApartListedInPagesAndExpire(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		h := &sdktest.Host{}
		put := func(space sdk.Space, key string, ttlMs uint64) error {
			_, err := h.Put(t.Context(), &sdk.PutRequest{Space: space, Entry: &sdk.Entry{Key: key}, TtlMs: ttlMs})
			return err
		}
		if err := errors.Join(put(sdk.Space_CACHE, "a0", 1000), put(sdk.Space_REPLICATED, "a3", 0), put(sdk.Space_REPLICATED, "a1", 0),
			put(sdk.Space_REPLICATED, "a2", 0), put(sdk.Space_REPLICATED, "b", 0)); err != nil {
			t.Fatal(err)
		}
		if put(sdk.Space_REPLICATED, "a", 1) == nil || put(sdk.Space_CACHE, "", 0) == nil || put(0, "a", 0) == nil {
			t.Error("it takes what the broker refuses")
		}
		for after, want := range map[string]string{"": "a1 a2 true", "a1": "a2 a3 false", "a3": "false"} {
			page, _ := h.List(t.Context(), &sdk.ListRequest{Prefix: "a", After: after, Limit: 2})
			got := ""
			for _, entry := range page.Entries {
				got += entry.Key + " "
			}
			if got += fmt.Sprint(page.More); got != want {
				t.Errorf("after %q: got %s", after, got)
			}
		}
		for _, want := range []bool{true, false} {
			if got, _ := h.Get(t.Context(), &sdk.GetRequest{Space: sdk.Space_CACHE, Key: "a0"}); (got.Entry != nil) != want {
				t.Errorf("got %v", got.Entry)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestHandlerKeepsTheTimeOutAndRedirects(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		h := &sdktest.Host{Web: sdktest.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/old" {
				http.Redirect(w, r, "/slow", http.StatusFound)
				return
			}
			<-r.Context().Done()
		}))}
		_, err := h.HTTP(t.Context(), &sdk.HttpRequest{Url: "https://a.test/old?token=hush", TimeoutMs: 10})
		if !errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "a.test") {
			t.Errorf("got %v", err)
		}
		if reply, err := h.HTTP(t.Context(), &sdk.HttpRequest{Url: "https://a.test/old", NoRedirects: true}); reply.GetStatus() != http.StatusFound {
			t.Errorf("got %v, %v", reply, err)
		}
	})
}

func TestAnInvalidMessageFailsTheCallOrIsSkipped(t *testing.T) {
	host := &sdktest.Host{}
	request := &sdk.PublishRequest{Messages: []*sdk.Message{
		{Topic: "a"}, {Topic: "a/#"}, {Topic: "a", Qos: 3}, {Topic: "a", PayloadIsUtf8: true, Payload: []byte{0xff}}, nil,
	}}
	if _, err := host.Publish(t.Context(), request); err == nil || len(host.Published()) > 0 {
		t.Errorf("got %v, and %v published", err, host.Published())
	}
	request.SkipInvalid = true
	response, err := host.Publish(t.Context(), request)
	if err != nil || len(response.Skipped) != 4 || response.Skipped[0].Index != 1 || len(host.Published()) != 1 {
		t.Errorf("got %v and %v, and %v published", response, err, host.Published())
	}
}

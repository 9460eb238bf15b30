package sdktest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/weirmq/weir/sdk"
)

// Web answers an extension's HTTP requests. There is no allow-list.
type Web func(ctx context.Context, request *sdk.HttpRequest) (*sdk.HttpResponse, error)

// Reply answers every request alike.
func Reply(status int, body string) Web {
	return func(context.Context, *sdk.HttpRequest) (*sdk.HttpResponse, error) {
		return &sdk.HttpResponse{Status: uint32(status), Body: []byte(body)}, nil
	}
}

// Handler answers with handler, whatever the URL's host, and opens no socket.
func Handler(handler http.Handler) Web {
	return Client(&http.Client{Transport: handlerTransport{handler}})
}

type handlerTransport struct{ handler http.Handler }

func (t handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	t.handler.ServeHTTP(reply, request.Clone(request.Context()))
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	return reply.Result(), nil
}

// Client really sends the requests, say with the client of an httptest.Server.
func Client(client *http.Client) Web {
	return func(ctx context.Context, r *sdk.HttpRequest) (*sdk.HttpResponse, error) {
		request, err := http.NewRequestWithContext(ctx, r.Method, r.Url, bytes.NewReader(r.Body))
		if err != nil {
			return nil, err
		}
		for _, header := range r.Headers {
			request.Header.Add(header.GetName(), header.GetValue())
		}
		sender := *client
		if r.NoRedirects {
			sender.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		}
		reply, err := sender.Do(request)
		if err != nil {
			// Like the broker's, the error leaves out the URL.
			return nil, errors.Unwrap(err)
		}
		defer reply.Body.Close()
		response := &sdk.HttpResponse{Status: uint32(reply.StatusCode)}
		for _, name := range slices.Sorted(maps.Keys(reply.Header)) {
			for _, value := range reply.Header.Values(name) {
				response.Headers = append(response.Headers, &sdk.Pair{Name: name, Value: value})
			}
		}
		if response.Body, err = io.ReadAll(reply.Body); err != nil {
			return nil, err
		}
		return response, nil
	}
}

// HTTP records the request for Requests, and asks Web.
func (h *Host) HTTP(ctx context.Context, r *sdk.HttpRequest) (*sdk.HttpResponse, error) {
	if r.GetUrl() == "" {
		return nil, errors.New("the request has no URL")
	}
	record(h, &h.requests, r)
	if h.Web == nil {
		return nil, errors.New("this test answers no HTTP request; set the Host's Web")
	}
	if r.TimeoutMs > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(r.TimeoutMs)*time.Millisecond)
		defer cancel()
	}
	return h.Web(ctx, r)
}

// Requests returns every HTTP request so far.
func (h *Host) Requests() []*sdk.HttpRequest { return recorded(h, &h.requests) }

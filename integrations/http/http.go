// Package http is the integration that sends messages and client events to a web
// server.
package http

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weirmq/weir/integrations/internal/relay"
	"github.com/weirmq/weir/sdk"
)

// New returns the integration, to be configured by Init.
func New() sdk.Extension { return &webhook{} }

type webhook struct {
	config  config
	shape   *shape
	secrets secrets
	// client is not the host's, which follows redirects: one that turns a POST into
	// a GET would lose the message and report success.
	client *http.Client
	// slots has an element for each request under way, whichever call made it.
	slots chan struct{}
}

func (w *webhook) Init(_ context.Context, _ sdk.Host, init *sdk.InitRequest) (_ *sdk.InitResponse, err error) {
	if w.config, err = readConfig(init.Config); err != nil {
		return nil, err
	}
	if w.shape, err = newShape(w.config, init); err != nil {
		return nil, err
	}
	security, err := w.config.TLS.Load(init.Files)
	if err != nil {
		return nil, err
	}
	if w.config.RejectStatuses == nil {
		w.config.RejectStatuses = defaultRejections(w.shape)
	}
	w.secrets, w.slots = w.config.secrets(), make(chan struct{}, w.config.Concurrency)
	w.client = &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: security, ForceAttemptHTTP2: true, DisableCompression: true,
			MaxIdleConnsPerHost: w.config.Concurrency, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: longestReply,
			TLSHandshakeTimeout: w.config.Timeout, HTTP2: &http.HTTP2Config{SendPingTimeout: w.config.Timeout},
		},
	}
	return relay.Declare(init, false)
}

func (w *webhook) Deliver(ctx context.Context, r *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	return relay.Deliver(ctx, r, w.deliver)
}

func (w *webhook) Command(ctx context.Context, _ *sdk.CommandRequest) (*sdk.CommandResponse, error) {
	return relay.Check(ctx, w.probe)
}

// probe asks with HEAD, which changes nothing. Few receivers implement it, so
// only an answer that would hold for any method is a failure.
func (w *webhook) probe(ctx context.Context) (string, error) {
	err := w.send(ctx, w.shape.probe(), nil)
	refused, answered := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		return "the server answered HEAD with success", nil
	case !answered || refused.status == http.StatusUnauthorized || refused.status == http.StatusProxyAuthRequired,
		refused.status/100 == 5 && refused.status != http.StatusNotImplemented,
		refused.status/100 == 3 && w.shape.fixed():
		return "", err
	}
	return fmt.Sprintf("the server is reachable; it answered HEAD with %d, which says nothing of a real request", refused.status), nil
}

func (w *webhook) Close(context.Context) error {
	w.client.CloseIdleConnections()
	return nil
}

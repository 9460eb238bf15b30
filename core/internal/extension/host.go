package extension

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/sdk"
)

// host is the services of one version of one extension.
type host struct {
	broker  Broker
	record  *record
	publish []string
	log     *slog.Logger
	web     *web
	cache   *cache
	closed  atomic.Bool
}

func newHost(c Config, broker Broker, r *record) (*host, error) {
	web, err := newWeb(c.HTTP)
	return &host{broker: broker, record: r, publish: c.Publish, log: newLogger(r), web: web, cache: newCache()}, err
}

func (h *host) close() {
	h.closed.Store(true)
	h.web.client.CloseIdleConnections()
}

func (h *host) Logger() *slog.Logger { return h.log }

func (h *host) Metric(_ context.Context, r *sdk.MetricRequest) (*sdk.MetricResponse, error) {
	return &sdk.MetricResponse{}, h.record.metrics.record(r)
}

func (h *host) HTTP(ctx context.Context, r *sdk.HttpRequest) (*sdk.HttpResponse, error) {
	if h.closed.Load() {
		return nil, errClosed
	}
	return h.web.do(ctx, r)
}

func (h *host) Recheck(ctx context.Context, r *sdk.RecheckRequest) (*sdk.RecheckResponse, error) {
	switch {
	case h.closed.Load():
		return nil, errClosed
	case r.SizeVT() > largestValue:
		return nil, fmt.Errorf("a recheck may take %d bytes; split it, or match by an attribute", largestValue)
	case r == nil:
		r = &sdk.RecheckRequest{}
	}
	return &sdk.RecheckResponse{}, h.broker.Recheck(ctx, r.CloneVT())
}

func (h *host) Publish(ctx context.Context, r *sdk.PublishRequest) (*sdk.PublishResponse, error) {
	if h.closed.Load() {
		return nil, errClosed
	}
	for _, m := range r.GetMessages() {
		if !slices.ContainsFunc(h.publish, func(filter string) bool { return trie.Matches(filter, m.GetTopic()) }) {
			return nil, fmt.Errorf("the topic %.200q is not within the extension's publish filters", m.GetTopic())
		}
	}
	return &sdk.PublishResponse{}, h.broker.Publish(ctx, h.record.name, r.GetMessages())
}

// noBroker serves extensions that are loaded only to be checked.
type noBroker struct{}

var errNoBroker = errors.New("no broker is running")

func (noBroker) Publish(context.Context, string, []*sdk.Message) error { return errNoBroker }

func (noBroker) Recheck(context.Context, *sdk.RecheckRequest) error { return nil }

func (noBroker) ReadSettings(context.Context, string, func(_, _ []byte) bool) error { return nil }

func (noBroker) WriteSetting(context.Context, string, []byte) error { return errNoBroker }

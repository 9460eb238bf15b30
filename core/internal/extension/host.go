package extension

import (
	"cmp"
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
	sdk.Host // nil
	broker   Broker
	record   *record
	publish  []string
	log      *slog.Logger
	web      *web
	cache    *cache
	closed   atomic.Bool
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

// InvalidMessages is the error of a Broker that will never take some of the
// messages, and has therefore published none. It lists them all, in order.
type InvalidMessages []InvalidMessage

// InvalidMessage is one of them.
type InvalidMessage struct {
	Index int
	Topic string
	Err   error
}

func (e InvalidMessages) Error() string {
	return fmt.Sprintf("message %d, to %q: %v", e[0].Index, e[0].Topic, e[0].Err)
}

func (e InvalidMessages) Unwrap() error { return e[0].Err }

func (h *host) Publish(ctx context.Context, r *sdk.PublishRequest) (*sdk.PublishResponse, error) {
	if h.closed.Load() {
		return nil, errClosed
	}
	response := &sdk.PublishResponse{}
	var kept []*sdk.Message
	var places []uint32
	for i, m := range r.GetMessages() {
		if slices.ContainsFunc(h.publish, func(filter string) bool { return trie.Matches(filter, m.GetTopic()) }) {
			kept, places = append(kept, m), append(places, uint32(i))
			continue
		}
		err := fmt.Errorf("the topic %.200q is not within the extension's publish filters", m.GetTopic())
		if !r.SkipInvalid {
			return nil, err
		}
		response.Skipped = append(response.Skipped, &sdk.Skipped{Index: uint32(i), Reason: err.Error()})
	}
	err := h.broker.Publish(ctx, h.record.name, kept)
	invalid, ok := errors.AsType[InvalidMessages](err)
	if !ok || !r.GetSkipInvalid() {
		return response, err
	}
	for _, m := range invalid {
		response.Skipped = append(response.Skipped, &sdk.Skipped{Index: places[m.Index], Reason: m.Err.Error()})
		kept[m.Index] = nil
	}
	slices.SortFunc(response.Skipped, func(a, b *sdk.Skipped) int { return cmp.Compare(a.Index, b.Index) })
	return response, h.broker.Publish(ctx, h.record.name, slices.DeleteFunc(kept, func(m *sdk.Message) bool { return m == nil }))
}

// noBroker serves extensions that are loaded only to be checked.
type noBroker struct{}

var errNoBroker = errors.New("no broker is running")

func (noBroker) Publish(context.Context, string, []*sdk.Message) error { return errNoBroker }

func (noBroker) Recheck(context.Context, *sdk.RecheckRequest) error { return nil }

func (noBroker) ReadSettings(context.Context, string, func(_, _ []byte) bool) error { return nil }

func (noBroker) WriteSetting(context.Context, string, []byte) error { return errNoBroker }

// Package sdktest runs an extension without a broker. Its Host keeps everything
// in memory and records what the extension asked of it:
//
//	host := &sdktest.Host{Web: sdktest.Reply(200, `{"active": true}`)}
//	mine := &myExtension{}
//	_, err := host.Init(ctx, mine, `{"url": "https://registry.example.com"}`, nil)
//	answer, err := mine.Authenticate(ctx, request)
package sdktest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weirmq/weir/sdk"
)

// Host is an sdk.Host in memory. The zero value is ready. It is safe for
// concurrent use once its fields are set.
type Host struct {
	// Web answers HTTP. Without it every request fails.
	Web Web
	// OnPublish sees each batch before it is recorded. An error fails the call.
	OnPublish func(ctx context.Context, messages []*sdk.Message) error

	nilHost   //nolint:unused // every sdk.Host embeds one
	mu        sync.Mutex
	entries   map[place]stored
	log       strings.Builder
	metrics   []*sdk.MetricRequest
	requests  []*sdk.HttpRequest
	rechecks  []*sdk.RecheckRequest
	published []*sdk.Message
}

// nilHost is embedded under a name that is not exported.
type nilHost = sdk.Host //nolint:unused // see Host

// Init starts an extension under the name "test", with its configuration as JSON
// and its files by name. For other fields of the request, call its Init yourself.
func (h *Host) Init(ctx context.Context, extension sdk.Extension, config string, files map[string]string) (*sdk.InitResponse, error) {
	request := &sdk.InitRequest{Name: "test", Config: cmp.Or(config, "{}"), Files: map[string][]byte{}}
	for name, content := range files {
		request.Files[name] = []byte(content)
	}
	return extension.Init(ctx, h, request)
}

// Logger writes lines of every level to Log.
func (h *Host) Logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(logWriter{h}, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: withoutTime}))
}

func withoutTime(groups []string, attr slog.Attr) slog.Attr {
	if len(groups) == 0 && attr.Key == slog.TimeKey && attr.Value.Kind() == slog.KindTime {
		return slog.Attr{}
	}
	return attr
}

type logWriter struct{ *Host }

func (w logWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(line)
}

// Log returns what has been logged, in lines like `level=INFO msg=started keys=2`.
func (h *Host) Log() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.String()
}

// Metric records a measurement for Metrics and Value.
func (h *Host) Metric(_ context.Context, r *sdk.MetricRequest) (*sdk.MetricResponse, error) {
	if r.GetKind() == sdk.MetricRequest_UNSPECIFIED || r.GetName() == "" {
		return nil, fmt.Errorf("the metric %q needs a kind and a name", r.GetName())
	}
	record(h, &h.metrics, r)
	return &sdk.MetricResponse{}, nil
}

// Metrics returns every measurement so far.
func (h *Host) Metrics() []*sdk.MetricRequest { return recorded(h, &h.metrics) }

// Value returns the last value of the gauge, or the sum of the counter or
// histogram, that has this name and exactly these labels.
func (h *Host) Value(name string, labels map[string]string) (value float64) {
	for _, m := range h.Metrics() {
		if m.Name != name || !maps.Equal(m.Labels, labels) {
			continue
		}
		if m.Kind == sdk.MetricRequest_GAUGE {
			value = 0
		}
		value += m.Value
	}
	return value
}

// Recheck records the request for Rechecks.
func (h *Host) Recheck(_ context.Context, r *sdk.RecheckRequest) (*sdk.RecheckResponse, error) {
	record(h, &h.rechecks, cmp.Or(r, &sdk.RecheckRequest{}))
	return &sdk.RecheckResponse{}, nil
}

// Rechecks returns every recheck so far.
func (h *Host) Rechecks() []*sdk.RecheckRequest { return recorded(h, &h.rechecks) }

// Publish records the messages for Published. One that no broker would take, for
// its topic, QoS or payload format, fails the call or, with SkipInvalid, is skipped.
// There are no publish filters and no limits.
func (h *Host) Publish(ctx context.Context, r *sdk.PublishRequest) (*sdk.PublishResponse, error) {
	response := &sdk.PublishResponse{}
	var kept []*sdk.Message
	for i, m := range r.GetMessages() {
		switch reason := flaw(m); {
		case reason == "":
			kept = append(kept, m)
		case r.SkipInvalid:
			response.Skipped = append(response.Skipped, &sdk.Skipped{Index: uint32(i), Reason: reason})
		default:
			return nil, fmt.Errorf("message %d, to %q: %s", i, m.GetTopic(), reason)
		}
	}
	if h.OnPublish != nil {
		if err := h.OnPublish(ctx, kept); err != nil {
			return nil, err
		}
	}
	record(h, &h.published, kept...)
	return response, nil
}

func flaw(m *sdk.Message) string {
	switch topic := m.GetTopic(); {
	case topic == "" || len(topic) > math.MaxUint16 || !utf8.ValidString(topic) || strings.ContainsAny(topic, "+#\x00"):
		return "the topic must be UTF-8 of 1 to 65,535 bytes, without + and #"
	case m.Qos > 2:
		return fmt.Sprintf("QoS %d is not 0, 1 or 2", m.Qos)
	case m.PayloadIsUtf8 && !utf8.Valid(m.Payload):
		return "the payload is marked as UTF-8 and is not"
	}
	return ""
}

// Published returns every message so far, in order.
func (h *Host) Published() []*sdk.Message { return recorded(h, &h.published) }

func record[M interface{ CloneVT() M }](h *Host, list *[]M, items ...M) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, item := range items {
		*list = append(*list, item.CloneVT())
	}
}

func recorded[M any](h *Host, list *[]M) []M {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(*list)
}

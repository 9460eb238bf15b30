package serve

import (
	"context"
	"log/slog"
	"slices"

	"github.com/weirmq/weir/sdk"
)

// newHost returns the Host whose every service, the log included, is call.
func newHost(call func(ctx context.Context, call sdk.Call, request []byte) ([]byte, error), level slog.Leveler) sdk.Host {
	host := remoteHost{call: call}
	host.log = slog.New(logHandler{host: host, level: level})
	return host
}

// logHandler sends lines to the broker.
type logHandler struct {
	host remoteHost
	// level is the broker's. Without it every line is sent.
	level  slog.Leveler
	prefix string
	fields []*sdk.Pair
}

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return h.level == nil || level >= h.level.Level()
}

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	fields := slices.Clip(h.fields)
	for attr := range record.Attrs {
		fields = appendField(fields, h.prefix, attr)
	}
	line := &sdk.LogRequest{Level: int32(record.Level), Message: record.Message, Fields: fields}
	_, err := ask[sdk.LogResponse](context.WithoutCancel(ctx), h.host, sdk.Call_CALL_LOG, line)
	return err
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.fields = slices.Clip(h.fields)
	for _, attr := range attrs {
		h.fields = appendField(h.fields, h.prefix, attr)
	}
	return h
}

func (h logHandler) WithGroup(name string) slog.Handler {
	h.prefix += name + "."
	return h
}

func appendField(fields []*sdk.Pair, prefix string, attr slog.Attr) []*sdk.Pair {
	return append(fields, &sdk.Pair{Name: prefix + attr.Key, Value: attr.Value.Resolve().String()})
}

package serve

import (
	"context"
	"log/slog"
	"slices"

	"github.com/weirmq/weir/sdk"
)

// newHost returns the Host whose every service, the log included, is call.
func newHost(call func(ctx context.Context, call sdk.Call, request []byte) ([]byte, error)) sdk.Host {
	host := remoteHost{call: call}
	host.log = slog.New(logHandler{host: host})
	return host
}

// logHandler sends every line to the broker, which knows the level.
type logHandler struct {
	host   remoteHost
	prefix string
	fields []*sdk.Pair
}

func (logHandler) Enabled(context.Context, slog.Level) bool { return true }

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

package extension

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"golang.org/x/time/rate"
)

// The bounds on what one extension logs.
const (
	linesPerSecond = 20
	linesAtOnce    = 100
	longestLine    = 2 << 10
	longestField   = 1 << 10
	mostFields     = 32
)

// guarded keeps an extension from flooding the log.
type guarded struct {
	slog.Handler
	record  *record
	lines   *rate.Limiter
	warning *rate.Sometimes
}

func newLogger(r *record) *slog.Logger {
	return slog.New(guarded{r.log.Handler(), r, rate.NewLimiter(linesPerSecond, linesAtOnce), &rate.Sometimes{Interval: complaintInterval}})
}

func (g guarded) Handle(ctx context.Context, line slog.Record) error {
	if !g.lines.Allow() {
		dropped := g.record.droppedLines.Add(1)
		g.warning.Do(func() {
			g.record.log.Warn("the extension logs too much, and lines are dropped", "lines_a_second", linesPerSecond, "dropped", dropped)
		})
		return nil
	}
	short := slog.NewRecord(line.Time, min(line.Level, slog.LevelError), shorten(line.Message, longestLine), 0)
	short.AddAttrs(shortenAttrs(slices.Collect(line.Attrs))...)
	return g.Handler.Handle(ctx, short)
}

func (g guarded) WithAttrs(attrs []slog.Attr) slog.Handler {
	g.Handler = g.Handler.WithAttrs(shortenAttrs(attrs))
	return g
}

func (g guarded) WithGroup(name string) slog.Handler {
	g.Handler = g.Handler.WithGroup(name)
	return g
}

// shortenAttrs also renames what would pass for one of the line's own fields.
func shortenAttrs(attrs []slog.Attr) []slog.Attr {
	attrs = attrs[:min(len(attrs), mostFields)]
	for i, attr := range attrs {
		key := shorten(attr.Key, longestField)
		if slices.Contains([]string{slog.TimeKey, slog.LevelKey, slog.MessageKey, "extension"}, key) {
			key += "_"
		}
		attrs[i] = slog.String(key, shorten(attr.Value.Resolve().String(), longestField))
	}
	return attrs
}

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

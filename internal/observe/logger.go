// Package observe turns what the engine reports into a log, metrics, history,
// lists of drops, traces and the figures under $SYS.
package observe

import (
	"io"
	"log/slog"
)

// NewLogger returns a logger for a level (debug, info, warn or error) and a
// format (text or json).
func NewLogger(to io.Writer, level, format string) (*slog.Logger, error) {
	var threshold slog.Level
	if err := threshold.UnmarshalText([]byte(level)); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: threshold}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return slog.New(slog.NewTextHandler(to, options)), nil
}

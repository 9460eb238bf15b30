package wasm

import (
	"bytes"
	"context"
	"log/slog"
)

// consoleSize is how much of a stream is kept in one call.
const consoleSize = 16 << 10

// console is a guest's stdout or stderr. It is logged after each call, so that the
// many lines of a crash can become one.
type console struct {
	level   slog.Level
	written []byte
	dropped int
}

func (c *console) Write(data []byte) (int, error) {
	kept := min(len(data), consoleSize-len(c.written))
	c.written = append(c.written, data[:kept]...)
	c.dropped += len(data) - kept
	return len(data), nil
}

func (c *console) flush(log *slog.Logger) {
	if c.dropped > 0 {
		log.Warn("the module printed too much in one call, and the rest is dropped", "kept_bytes", consoleSize, "dropped_bytes", c.dropped)
	}
	for line := range bytes.Lines(c.written) {
		if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 {
			log.Log(context.Background(), c.level, text(line))
		}
	}
	c.written, c.dropped = nil, 0
}

// lastWords returns the start of what a crashed guest printed, as one line. The
// whole goes to the debug log.
func (c *console) lastWords(log *slog.Logger) string {
	const length = 300
	if len(c.written) > length {
		log.Debug("the module's output before it crashed", "stderr", text(c.written))
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(c.written), []byte("\n\n"))
	words := bytes.Join(bytes.Fields(first), []byte(" "))
	c.written, c.dropped = nil, 0
	return text(words[:min(len(words), length)])
}

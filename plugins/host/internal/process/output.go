package process

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
)

const (
	// longestLine is where a line of output is cut. It has room for a greeting
	// with a certificate.
	longestLine = 8 << 10
	// keptBytes is how much of the first output goes into the error of a failed start.
	keptBytes = 400
)

// output turns what a plugin prints into lines of the broker's log.
type output struct {
	log    *slog.Logger
	level  slog.Level
	stream string
	// claim, if set, may keep some or all of a line for itself.
	claim func(line string) (rest string)

	mu    sync.Mutex
	line  []byte
	first []byte
}

func newOutput(log *slog.Logger, level slog.Level, stream string) *output {
	return &output{log: log, level: level, stream: stream}
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.first = appendUpTo(o.first, data, keptBytes)
	for part := range bytes.Lines(data) {
		if o.line = appendUpTo(o.line, part, longestLine); part[len(part)-1] == '\n' {
			o.emit()
		}
	}
	return len(data), nil
}

func appendUpTo(to, data []byte, most int) []byte {
	return append(to, data[:min(len(data), most-len(to))]...)
}

func (o *output) emit() {
	line := strings.TrimSpace(strings.ToValidUTF8(string(o.line), "\ufffd"))
	o.line = o.line[:0]
	if line != "" && o.claim != nil {
		line = o.claim(line)
	}
	if line != "" {
		o.log.Log(context.Background(), o.level, line, "from", o.stream)
	}
}

// flush logs a last line that has no end.
func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.emit()
}

func (o *output) firstLines() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(bytes.TrimSpace(o.first))
}

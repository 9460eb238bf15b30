// Package plugintest plays a YAML file of requests and expected answers against an
// extension, without a broker. docs/testing-extensions.md describes the file.
package plugintest

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/weirmq/weir/sdk"
)

// Subject is an extension to test.
type Subject struct {
	// New makes an instance. Each test gets its own.
	New func() sdk.Extension
	// Bundled says that it gets the files that its config names.
	Bundled bool
}

// Options say which tests to play and what to show.
type Options struct {
	// Only picks the tests whose names contain it.
	Only string
	// Verbose shows the answers and the log of tests that pass, too.
	Verbose bool
}

// Play runs the file's tests and reports each to out.
func (f *File) Play(ctx context.Context, subject Subject, o Options, out io.Writer) (played, failed int) {
	for _, t := range f.tests {
		if !strings.Contains(t.name, o.Only) || ctx.Err() != nil {
			continue
		}
		p := newPlayer(f, t.setup)
		p.play(ctx, subject, t)
		played++
		verdict, details := "ok  ", p.failures
		if len(p.failures) > 0 {
			verdict = "FAIL"
			failed++
		}
		if len(p.failures) > 0 || o.Verbose {
			details = append(details, p.answers...)
			details = append(details, lastLines(p.host.Log())...)
		}
		fmt.Fprintf(out, "%s  %s\n", verdict, t.name)
		for _, detail := range details {
			fmt.Fprintf(out, "      %s\n", strings.ReplaceAll(detail, "\n", "\n        "))
		}
	}
	return played, failed
}

const shownLogLines = 40

func lastLines(log string) (lines []string) {
	for line := range strings.Lines(log) {
		lines = append(lines, "log: "+shorten(strings.TrimSpace(line)))
	}
	if left := len(lines) - shownLogLines; left > 0 {
		return append([]string{fmt.Sprintf("log: %d earlier lines are left out", left)}, lines[left:]...)
	}
	return lines
}

// Declared starts the extension as the file sets it up, and returns its answer to Init.
func (f *File) Declared(ctx context.Context, subject Subject) (*sdk.InitResponse, error) {
	p := newPlayer(f, f.setup)
	if err := p.start(ctx, subject, &sdk.InitRequest{}); err != nil {
		return nil, err
	}
	return p.declared, p.close()
}

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

const module = "github.com/weirmq/weir"

// goBenchmark measures what no client can reach. It is built from the source
// tree, whatever -weir names.
type goBenchmark struct {
	folder, name string
	flags        []string
}

func (o *options) coreBenchmark(name string) goBenchmark {
	return goBenchmark{"core", name, []string{"-test.benchtime=1x", fmt.Sprint("-population=", o.scaled(1e6)), fmt.Sprint("-duration=", o.duration)}}
}

func (s *session) benchmarkEntry(row string, m metric, b goBenchmark, cpus ...int) entry {
	return single(row, weirName, m, func(ctx context.Context) outcome { return b.try(ctx, s.rig.dir, cpus...) })
}

func (b goBenchmark) try(ctx context.Context, dir string, cpus ...int) outcome {
	figures, err := b.run(ctx, dir, cpus)
	if err != nil {
		return failed(err)
	}
	return outcome{Figures: figures}
}

func (b goBenchmark) run(ctx context.Context, dir string, cpus []int) (map[string]float64, error) {
	program := filepath.Join(dir, path.Base(b.folder)+".test")
	if _, err := os.Stat(program); err != nil {
		if output, err := exec.CommandContext(ctx, "go", "test", "-vet=off", "-c", "-o", program, path.Join(module, b.folder)).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("build the benchmarks of %s, which needs Go and Weir's source tree: %w: %q", b.folder, err, output)
		}
	}
	pattern := "^Benchmark" + strings.ReplaceAll(b.name, "/", "$/^") + "$"
	command := exec.CommandContext(ctx, program, append([]string{"-test.run=^$", "-test.bench=" + pattern}, b.flags...)...)
	var output bytes.Buffer
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), "TMPDIR="+dir, "GOTMPDIR="+dir), &output, &output
	err := startPinned(command, cpus...)
	if err == nil {
		err = command.Wait()
	}
	figures := parseBenchmark(output.String())
	if err != nil || len(figures) == 0 {
		return nil, fmt.Errorf("no result from Benchmark%s (%v): %.1000q", b.name, command.ProcessState, output.String())
	}
	return figures, nil
}

// parseBenchmark returns the values of a result line by their units.
func parseBenchmark(output string) map[string]float64 {
	figures := map[string]float64{}
	for line := range strings.Lines(output) {
		words := strings.Fields(line)
		for i := 2; i+1 < len(words) && strings.HasPrefix(line, "Benchmark"); i += 2 {
			if value, err := strconv.ParseFloat(words[i], 64); err == nil {
				figures[words[i+1]] = value
			}
		}
	}
	return figures
}

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/weirmq/weir/internal/bench"
)

// loadVariable makes this program the load of one run. The load needs a process
// of its own, because the Go runtime counts its CPUs when it starts.
const loadVariable = "COMPARE_LOAD"

// loadAnswer is what the load prints; it reads a bench.Config.
type loadAnswer struct {
	Result *bench.Result
	Error  string
}

func serveLoad(ctx context.Context, in io.Reader, out io.Writer) error {
	var config bench.Config
	if err := json.NewDecoder(in).Decode(&config); err != nil {
		return fmt.Errorf("%s is set, but standard input holds no run: %w", loadVariable, err)
	}
	result, err := bench.Run(ctx, config)
	answer := loadAnswer{Result: result}
	if err != nil {
		answer.Error = err.Error()
	}
	return json.NewEncoder(out).Encode(answer)
}

func runLoad(ctx context.Context, config bench.Config, cpu int) (*bench.Result, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	question, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, self)
	command.Env = append(os.Environ(), loadVariable+"=1")
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(question), &stdout, &stderr
	if err := startPinned(command, cpu); err != nil {
		return nil, err
	}
	if err := command.Wait(); err != nil {
		return nil, fmt.Errorf("the load failed: %w: %q", err, stderr.String())
	}
	var answer loadAnswer
	if err := json.Unmarshal(stdout.Bytes(), &answer); err != nil {
		return nil, fmt.Errorf("read the load's result: %w", err)
	}
	if answer.Result == nil {
		return nil, errors.New(answer.Error)
	}
	return answer.Result, nil
}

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
	"time"

	"github.com/weirmq/weir/internal/bench"
	"github.com/weirmq/weir/internal/bench/relay"
)

// jobVariable makes this program do one job. A load needs a process of its own,
// because the Go runtime counts its CPUs when it starts.
const jobVariable = "COMPARE_JOB"

// job is one of these things to do.
type job struct {
	Load      *bench.Config
	Mixed     []bench.Config
	Backlog   *backlogJob
	Disk      *diskJob
	RelayPort int
}

type backlogJob struct {
	Stored, Live bench.Config
	Rounds       int
}

type diskJob struct {
	Dir      string
	Duration time.Duration
}

type answer struct {
	Load    *bench.Result
	Mixed   []*bench.Result
	Backlog *bench.BacklogResult
	Disk    map[string]float64
	Error   string
}

// serveJob takes its job from the named file, or else from in.
func serveJob(ctx context.Context, args []string, in io.Reader, out io.Writer) error {
	if len(args) > 0 {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	var j job
	if err := json.NewDecoder(in).Decode(&j); err != nil {
		return fmt.Errorf("%s is set, but there is no job to read: %w", jobVariable, err)
	}
	var (
		a   answer
		err error
	)
	switch {
	case j.Load != nil:
		a.Load, err = bench.Run(ctx, *j.Load)
	case j.Mixed != nil:
		a.Mixed, err = bench.RunMixed(ctx, j.Mixed)
	case j.Backlog != nil:
		a.Backlog, err = bench.RunBacklog(ctx, j.Backlog.Stored, j.Backlog.Live, j.Backlog.Rounds)
	case j.Disk != nil:
		a.Disk, err = probeDisk(j.Disk.Dir, j.Disk.Duration)
	default:
		err = relay.Serve(ctx, j.RelayPort)
	}
	if err != nil {
		a.Error = err.Error()
	}
	return json.NewEncoder(out).Encode(a)
}

// do runs the job on one CPU. The end of a broker explains a failure best.
func (j job) do(ctx context.Context, cpu int, brokers ...*brokerProcess) (answer, error) {
	a, err := j.ask(ctx, cpu)
	for _, broker := range brokers {
		if ended := broker.ended(); ended != nil {
			return answer{}, ended
		}
	}
	return a, err
}

func (j job) ask(ctx context.Context, cpu int) (a answer, err error) {
	self, err := os.Executable()
	if err != nil {
		return a, err
	}
	question, err := json.Marshal(j)
	if err != nil {
		return a, err
	}
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, self)
	command.Env = append(os.Environ(), jobVariable+"=1")
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(question), &stdout, &stderr
	if err := startPinned(command, cpu); err != nil {
		return a, err
	}
	if err := command.Wait(); err != nil {
		return a, fmt.Errorf("the load failed: %w: %q", err, stderr.String())
	}
	if err := json.Unmarshal(stdout.Bytes(), &a); err != nil {
		return a, fmt.Errorf("read the load's result: %w", err)
	}
	if a.Error != "" {
		return a, errors.New(a.Error)
	}
	return a, nil
}

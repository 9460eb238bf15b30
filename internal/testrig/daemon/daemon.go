// Package daemon runs servers that no single test owns: those that a whole test
// run shares, those of `make services`, and those of the benchmarks.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// patience covers a JVM's start on a machine that is busy compiling.
const patience = 3 * time.Minute

// Server says how to run one server.
type Server struct {
	Name string
	// Dir holds its configuration, its data and its log.
	Dir string
	// Addresses are all that it listens on; messages name the first.
	Addresses []string
	// Prepare fills Dir, keeping any data, and returns the command to start.
	Prepare func(context.Context) (*exec.Cmd, error)
	// Answers returns nil once it serves.
	Answers func() error
}

// Log returns the file that takes the server's output.
func (s Server) Log() string { return filepath.Join(s.Dir, "output.log") }

// Process is a server that has answered.
type Process struct {
	command *exec.Cmd
	exited  chan struct{}
	// end, if set, ends the server in place of a signal.
	end func()
}

// Launch starts the server by calling start, and returns once it answers.
func (s Server) Launch(ctx context.Context, start func(*exec.Cmd) error) (*Process, error) {
	return s.launch(ctx, &Process{}, start)
}

func (s Server) launch(ctx context.Context, p *Process, start func(*exec.Cmd) error) (*Process, error) {
	if err := s.Vacant(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	command, err := s.Prepare(ctx)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(s.Log())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	if err := start(command); err != nil {
		return nil, fmt.Errorf("start %s: %w", s.Name, err)
	}
	p.command, p.exited = command, make(chan struct{})
	go func() {
		defer close(p.exited)
		_ = command.Wait() // its log says more than its exit code
	}()
	if err := await(ctx, s.Answers, p.exited); err != nil {
		err = fmt.Errorf("%s did not start: %w. Its output ends:\n%s", s.Name, err, s.Tail())
		p.Kill()
		return nil, err
	}
	return p, nil
}

func await(ctx context.Context, condition func() error, exited <-chan struct{}) error {
	timeout := time.After(patience)
	for {
		err := condition()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-exited:
			return errors.New("it exited")
		case <-timeout:
			return fmt.Errorf("after %v: %w", patience, err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// StartTied starts a command that, on Linux, cannot outlive this program.
func StartTied(command *exec.Cmd) error {
	tie(command)
	return command.Start()
}

// PID returns the ID of the process that was started.
func (p *Process) PID() int { return p.command.Process.Pid }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Signal sends the process a signal, unless it has ended.
func (p *Process) Signal(signal os.Signal) error {
	if err := p.command.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

// Stop sends the process a signal, and kills it if it has not ended in time.
func (p *Process) Stop(signal os.Signal, within time.Duration) {
	if p.Signal(signal) == nil {
		select {
		case <-p.exited:
		case <-time.After(within):
		}
	}
	p.Kill()
}

// Kill ends the process, if it still runs, and waits until it is gone.
func (p *Process) Kill() {
	if p.end != nil {
		p.end()
	} else {
		_ = p.command.Process.Kill() // fails only if it has ended
	}
	<-p.exited
}

// Tail returns the last lines of the server's output.
func (s Server) Tail() string {
	output, err := os.ReadFile(s.Log())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return strings.Join(lines[max(0, len(lines)-30):], "\n")
}

// Vacant returns an error if something already listens where the server would.
func (s Server) Vacant() error {
	for _, address := range s.Addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("%s needs %s, which is taken; stop the program that listens there (%w)", s.Name, address, err)
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return nil
}

// CacheDir returns the path of a folder, outside the checkout, that is kept
// between runs.
func CacheDir(name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "weir", name), nil
}

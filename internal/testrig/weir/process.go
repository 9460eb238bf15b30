package weir

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

// Patience is how long a test waits for something that should happen at once.
// It is only ever used up by a test that fails.
const Patience = time.Minute

// Process is a child process, weir or a peer, whose output a test can wait for.
type Process struct {
	Stdout, Stderr *Output

	t       testing.TB
	command *exec.Cmd
	exited  chan struct{}
}

// Spawn starts command. It is killed when the test ends, and its output is
// shown if the test failed. A data race or a panic in it fails the test.
func Spawn(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Stdout: newOutput(), Stderr: newOutput(), t: t, command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr = p.Stdout, p.Stderr
	if err := daemon.StartTied(command); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = command.Wait() // Process.Wait reports the exit code.
	}()
	t.Cleanup(func() {
		p.Kill()
		stderr := p.Stderr.String()
		if strings.Contains(stderr, "WARNING: DATA RACE") || strings.Contains(stderr, "\n\ngoroutine ") {
			t.Errorf("%s crashed", command.Path)
		}
		if t.Failed() {
			t.Logf("%s\n%s%s", command, p.Stdout, stderr)
		}
	})
	return p
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal sends a signal to the process, which must still be running.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.command.Process.Signal(signal); err != nil {
		p.t.Fatalf("sending %v: %v", signal, err)
	}
}

// Kill ends the process, if it still runs, and waits until it is gone.
func (p *Process) Kill() {
	select {
	case <-p.exited:
		return
	default:
	}
	if err := p.command.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.t.Errorf("killing %s: %v", p.command.Path, err)
	}
	<-p.exited
}

// Wait returns the process's exit code, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not exit", p.command.Path)
	}
	return p.command.ProcessState.ExitCode()
}

// Await returns once output, one of the process's two, contains text.
func (p *Process) Await(output *Output, text string) {
	p.t.Helper()
	timeout := time.After(Patience)
	for {
		seen, grown := output.snapshot()
		if strings.Contains(seen, text) {
			return
		}
		select {
		case <-grown:
		case <-p.exited:
			if !strings.Contains(output.String(), text) {
				p.t.Fatalf("%s ended (%v) without printing %q", p.command.Path, p.command.ProcessState, text)
			}
		case <-timeout:
			p.t.Fatalf("%s did not print %q", p.command.Path, text)
		}
	}
}

// Output is what a process has written so far to one stream.
type Output struct {
	mu    sync.Mutex
	text  strings.Builder
	grown chan struct{} // closed, and replaced, by each write
}

func newOutput() *Output { return &Output{grown: make(chan struct{})} }

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.grown)
	o.grown = make(chan struct{})
	return o.text.Write(data)
}

func (o *Output) String() string {
	text, _ := o.snapshot()
	return text
}

func (o *Output) snapshot() (text string, grown <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String(), o.grown
}

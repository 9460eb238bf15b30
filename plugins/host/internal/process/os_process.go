package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin/runner"

	"github.com/weirmq/weir/sdk/native"
)

// pipeTime is how long output is awaited after an exit, as a process that the
// plugin started may hold the pipes open.
const pipeTime = time.Second

// greetingLine is go-plugin's: its version, the protocol's, a network and an address.
var greetingLine = regexp.MustCompile(`^\d+\|\d+\|(unix|tcp)\|`)

// greetingTail is the greeting of a Go plugin, which go-plugin prints without first
// ending a line that the plugin has begun.
var greetingTail = regexp.MustCompile(`1\|\d+\|(unix|tcp)\|[^|]+\|grpc\|[A-Za-z0-9+/]*$`)

// osProcess is the runner for go-plugin, whose own would hand the plugin the
// broker's standard input, and take any first line for the greeting.
type osProcess struct {
	command        *exec.Cmd
	stdout, stderr *output
	input          io.Closer
	socketDir      string
	// greeting gets the greeting, or "" if the process ends without one.
	greeting chan string
	exited   chan struct{}

	mu sync.Mutex
	// greeted is the greeting, and killedFor why the broker ended the process.
	greeted   string
	killedFor error
	running   bool
}

func newOSProcess(command *exec.Cmd, log *slog.Logger) *osProcess {
	p := &osProcess{
		command: command, stdout: newOutput(log, slog.LevelInfo, "stdout"), stderr: newOutput(log, slog.LevelWarn, "stderr"),
		greeting: make(chan string, 2), exited: make(chan struct{}),
	}
	p.stdout.claim = p.greet
	command.Stdout, command.Stderr, command.WaitDelay = p.stdout, p.stderr, pipeTime
	return p
}

// greet takes the first greeting out of the output, and returns the rest of the line.
func (p *osProcess) greet(line string) (rest string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.greeted != "" {
		return line
	}
	greeting := greetingTail.FindString(line)
	if greeting == "" {
		if !greetingLine.MatchString(line) {
			return line
		}
		greeting = line
	}
	p.greeted = greeting
	p.greeting <- greeting
	return strings.TrimSpace(strings.TrimSuffix(line, greeting))
}

// prepare takes go-plugin's variables, and the folder that it made for the socket.
func (p *osProcess) prepare(_ hclog.Logger, template *exec.Cmd, socketDir string) (_ runner.Runner, err error) {
	p.socketDir = socketDir
	p.command.Env = append(p.command.Env, template.Env...)
	p.input, err = p.command.StdinPipe()
	return p, err
}

func (p *osProcess) Start(context.Context) error {
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.start()
		if started <- err; err == nil {
			p.reap()
		}
	}()
	return <-started
}

func (p *osProcess) start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.killedFor != nil {
		_ = p.input.Close()
		return p.killedFor
	}
	err := p.command.Start()
	p.running = err == nil
	return err
}

func (p *osProcess) reap() {
	_ = p.command.Wait() // ProcessState says how it ended
	p.mu.Lock()
	killGroup(p.command.Process)
	p.running = false
	p.mu.Unlock()
	p.stdout.flush()
	p.stderr.flush()
	p.greeting <- ""
	close(p.exited)
}

// kill ends the process and all that it started. The first reason is kept.
func (p *osProcess) kill(reason error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.killedFor == nil && (p.running || p.command.Process == nil) {
		p.killedFor = reason
	}
	if p.running {
		killGroup(p.command.Process)
	}
}

func (p *osProcess) closeInput() { _ = p.input.Close() }

func (p *osProcess) removeSocket() {
	if p.socketDir != "" {
		_ = os.RemoveAll(p.socketDir)
	}
}

// fate says how the process ended, once it has.
func (p *osProcess) fate() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.killedFor != nil {
		return "was killed, as " + p.killedFor.Error()
	}
	return "ended with " + p.command.ProcessState.String()
}

// explain turns go-plugin's failure to connect into one that says what to do.
func (p *osProcess) explain(err error) error {
	path := p.command.Path
	switch {
	case p.socketDir == "":
		return fmt.Errorf("a plugin needs a folder for its socket; set TMPDIR to one that Weir may write to, in at most %d bytes: %w", longestRoot, err)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%s is not a program for %s/%s; build it for this system, or load a WASM module with wasm instead of command", path, runtime.GOOS, runtime.GOARCH)
	case p.command.Process == nil && errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s cannot be started, as its interpreter or its working folder is missing: %w", path, err)
	case p.command.Process == nil:
		return fmt.Errorf("%s cannot be started: %w", path, err)
	}
	<-p.exited
	if parts := strings.Split(p.greeted, "|"); len(parts) > 1 {
		if speaks := strconv.Itoa(native.Version); parts[1] != speaks {
			return fmt.Errorf("%s speaks version %s of the plugin protocol, and this broker version %s; upgrade Weir, or build the plugin with this version's SDK", path, parts[1], speaks)
		}
		return fmt.Errorf("%s greeted the broker with %.200q, but cannot be reached: %w", path, p.greeted, err)
	}
	said := ""
	if words := p.stderr.firstLines(); words != "" {
		said = fmt.Sprintf(" after it wrote %q", words)
	}
	return fmt.Errorf("%s did not start as a Weir plugin: it %s%s; a plugin's main function must call serve.Main", path, p.fate(), said)
}

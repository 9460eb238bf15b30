package weir

import (
	"cmp"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// Listeners is the configuration that Start uses if it is given none. A test
// may append other sections to it.
const Listeners = `listeners:
  mqtt: {type: tcp, address: "127.0.0.1:0"}
  websocket: {type: ws, address: "127.0.0.1:0"}
`

// Options say how to start the program.
type Options struct {
	// Config is the text of the configuration file: Listeners by default. The
	// admin address is always a free loopback port.
	Config string
	// Args follow `weir serve`, and Env is added to the environment.
	Args, Env []string
	// Wrapper is a command that is given the program and its arguments, and
	// execs them: a shell that lowers a limit, for example.
	Wrapper []string
}

// Broker is one configuration and data folder, and the process now serving it.
// Addr and Admin may be called from any goroutine, also during a restart.
type Broker struct {
	// Dir holds weir.yaml, and DataDir unless the configuration names another.
	Dir, DataDir string
	// Options are read at each start, so a test may change them for the next.
	Options Options
	// Process is the latest process, running or not.
	Process *Process

	t         testing.TB
	addresses atomic.Pointer[addresses]
}

type addresses struct {
	listeners map[string]string
	admin     string
}

// Start runs `weir serve` and returns once it listens. The process is killed
// when the test ends, and its output is shown if the test failed.
func Start(t testing.TB, o Options) *Broker {
	t.Helper()
	return StartTogether(t, o)[0]
}

// StartTogether is Start for several brokers at the same moment.
func StartTogether(t testing.TB, options ...Options) (brokers []*Broker) {
	t.Helper()
	for _, o := range options {
		brokers = append(brokers, Prepare(t, o))
	}
	RestartTogether(brokers...)
	return brokers
}

// Prepare returns a Broker that has not been started.
func Prepare(t testing.TB, o Options) *Broker {
	t.Helper()
	Binary(t)
	dir := t.TempDir()
	return &Broker{Dir: dir, DataDir: filepath.Join(dir, "weir-data"), Options: o, t: t}
}

// Command returns the command that Restart runs, for a test of a failed start.
func (b *Broker) Command() *exec.Cmd {
	b.t.Helper()
	file := filepath.Join(b.Dir, "weir.yaml")
	if err := os.WriteFile(file, []byte(cmp.Or(b.Options.Config, Listeners)), 0o600); err != nil {
		b.t.Fatal(err)
	}
	serve := []string{Binary(b.t), "serve", "--config", file, "--admin-address", "127.0.0.1:0"}
	args := slices.Concat(b.Options.Wrapper, serve, b.Options.Args)
	command := exec.Command(args[0], args[1:]...)
	command.Env = append(Environ(), b.Options.Env...)
	return command
}

var bannerRow = regexp.MustCompile(`(?m)^  (\S+) +(\w+)://([^/\s]+)`)

// Restart kills the process if it still runs, and starts another on the same
// data folder. Listeners on port 0 get new addresses.
func (b *Broker) Restart() {
	b.t.Helper()
	RestartTogether(b)
}

// RestartTogether is Restart for several brokers at the same moment.
func RestartTogether(brokers ...*Broker) {
	for _, b := range brokers {
		if b.Process != nil {
			b.Kill()
		}
		b.Process = Spawn(b.t, b.Command())
	}
	for _, b := range brokers {
		b.awaitBanner()
	}
}

func (b *Broker) awaitBanner() {
	b.t.Helper()
	b.Process.Await(b.Process.Stdout, "\n\n")

	found := &addresses{listeners: map[string]string{}}
	rows, _, _ := strings.Cut(b.Process.Stdout.String(), "\n\n")
	for _, row := range bannerRow.FindAllStringSubmatch(rows, -1) {
		if name, scheme, address := row[1], row[2], row[3]; strings.HasPrefix(scheme, "http") {
			found.admin = address
		} else {
			found.listeners[name] = address
		}
	}
	b.addresses.Store(found)
}

// Addr returns the host:port of a listener.
func (b *Broker) Addr(listener string) string { return b.addresses.Load().listeners[listener] }

// Admin returns the host:port of the admin server.
func (b *Broker) Admin() string { return b.addresses.Load().admin }

// Get fetches a path such as /readyz from the admin server.
func (b *Broker) Get(path string) (status int, body string) {
	b.t.Helper()
	request, err := http.NewRequest(http.MethodGet, "http://"+b.Admin()+path, nil)
	if err != nil {
		b.t.Fatal(err)
	}
	return b.send(request)
}

// Kill ends the process as `kill -9` does, and waits until it is gone.
func (b *Broker) Kill() { b.Process.Kill() }

// Stop sends SIGTERM, and fails the test unless the process exits with 0.
func (b *Broker) Stop() {
	b.t.Helper()
	b.Process.Signal(syscall.SIGTERM)
	if code := b.Process.Wait(); code != 0 {
		b.t.Fatalf("weir exited with %d after SIGTERM", code)
	}
}

// AwaitLog waits until the running process has logged text.
func (b *Broker) AwaitLog(text string) {
	b.t.Helper()
	b.Process.Await(b.Process.Stderr, text)
}

// For returns the same running broker for a subtest, which must not restart it.
func (b *Broker) For(t testing.TB) *Broker {
	shared := &Broker{Dir: b.Dir, DataDir: b.DataDir, Options: b.Options, Process: new(*b.Process), t: t}
	shared.Process.t = t
	shared.addresses.Store(b.addresses.Load())
	return shared
}

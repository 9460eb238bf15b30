package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/bench"
	"github.com/weirmq/weir/internal/bench/selfsigned"
)

const startTimeout = 30 * time.Second

// rig runs one broker and its load at a time.
type rig struct {
	dir                string
	site               site // what all runs have in common
	brokerCPU, loadCPU int
}

func newRig(o *options) (*rig, error) {
	r := &rig{}
	var err error
	if r.brokerCPU, r.loadCPU, err = prepareHost(); err != nil {
		return nil, err
	}
	self, err := user.Current()
	if err != nil {
		return nil, err
	}
	r.site = site{user: self.Username, transport: o.transport}
	if r.dir, err = makeWorkDir(o.dir); err != nil {
		return nil, fmt.Errorf("make a folder for the brokers (see -dir): %w", err)
	}
	if o.transport == "tls" || o.transport == "wss" {
		if r.site.certFile, r.site.keyFile, err = selfsigned.Write(r.dir); err != nil {
			return nil, errors.Join(err, os.RemoveAll(r.dir))
		}
	}
	return r, nil
}

// makeWorkDir avoids the temporary folder, which is often in memory.
func makeWorkDir(parent string) (dir string, err error) {
	if parent == "" {
		if parent, err = os.UserCacheDir(); err != nil {
			return "", err
		}
	}
	if parent, err = filepath.Abs(parent); err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "weir-bench-")
}

// measure runs a workload on a fresh broker. Whatever goes wrong makes it void.
func (r *rig) measure(ctx context.Context, c contender, config bench.Config) outcome {
	broker, err := r.start(ctx, c)
	if err != nil {
		return judged(nil, err)
	}
	defer broker.discard()
	config.URL, config.BrokerPIDs = broker.url, []int{broker.pid()}
	return judged(r.load(ctx, config, broker))
}

// start returns a broker that is ready, in a folder of its own.
func (r *rig) start(ctx context.Context, c contender) (_ *brokerProcess, err error) {
	s := r.site
	if s.port, s.sparePort, err = freePorts(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(r.dir, "run-"); err != nil {
		return nil, err
	}
	broker, err := startBroker(c, s, r.brokerCPU)
	if err != nil {
		return nil, err
	}
	if err := broker.awaitReady(ctx, func() bool { return ready(ctx, c, s) }); err != nil {
		broker.discard()
		return nil, err
	}
	return broker, nil
}

// load runs a workload. The end of a broker explains a failure best.
func (r *rig) load(ctx context.Context, config bench.Config, brokers ...*brokerProcess) (*bench.Result, error) {
	config.TLS.CAFile = r.site.certFile
	result, err := runLoad(ctx, config, r.loadCPU)
	for _, broker := range brokers {
		if ended := broker.ended(); ended != nil {
			return nil, ended
		}
	}
	return result, err
}

func freePorts() (first, second int, err error) {
	var ports [2]int
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return 0, 0, fmt.Errorf("find a free port: %w", err)
		}
		defer listener.Close() // held, so that the two differ
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports[0], ports[1], nil
}

func ready(ctx context.Context, c contender, s site) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if c.broker != weirName {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", s.port))
		return err == nil && conn.Close() == nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/readyz", s.sparePort), nil)
	if err != nil {
		return false
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// brokerProcess is a running contender.
type brokerProcess struct {
	command      *exec.Cmd
	url, logFile string
	exited       chan struct{}
}

func startBroker(c contender, s site, cpu int) (*brokerProcess, error) {
	configFile := filepath.Join(s.dir, "broker.conf")
	if c.broker == weirName {
		configFile = filepath.Join(s.dir, "weir.yaml")
	}
	if err := os.WriteFile(configFile, []byte(c.configure(s)), 0o600); err != nil {
		return nil, err
	}
	// A file, as copying from a pipe would take time from one of the two cores.
	log, err := os.Create(filepath.Join(s.dir, "broker.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := exec.Command(c.program, append(slices.Clone(c.args), configFile)...)
	command.Dir, command.Stdout, command.Stderr = s.dir, log, log
	// These variables would change Weir's defaults.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "WEIR_") })
	if err := startPinned(command, cpu); err != nil {
		return nil, err
	}
	b := &brokerProcess{command: command, logFile: log.Name(), exited: make(chan struct{})}
	b.url = fmt.Sprintf("%s://127.0.0.1:%d", s.transport, s.port)
	go func() {
		_ = command.Wait() // ended reports how
		close(b.exited)
	}()
	return b, nil
}

func (b *brokerProcess) awaitReady(ctx context.Context, ready func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("the broker was not ready after %v", startTimeout))
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-b.exited:
			return b.ended()
		case <-time.After(20 * time.Millisecond):
			if ready() {
				return nil
			}
		}
	}
}

// ended returns nil while the broker runs, and afterwards its last words.
func (b *brokerProcess) ended() error {
	select {
	case <-b.exited:
	default:
		return nil
	}
	const shown = 1000
	log, err := os.ReadFile(b.logFile)
	last := strings.TrimSpace(string(log[max(len(log)-shown, 0):]))
	return errors.Join(fmt.Errorf("the broker ended (%v): %q", b.command.ProcessState, last), err)
}

func (b *brokerProcess) pid() int { return b.command.Process.Pid }

// discard does not wait for a graceful stop, since the data is thrown away.
func (b *brokerProcess) discard() {
	_ = b.command.Process.Kill() // it may have ended
	<-b.exited
	_ = os.RemoveAll(b.command.Dir) // the rig's whole folder goes at the end
}

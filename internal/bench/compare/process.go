package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/bench"
)

const (
	startTimeout = 30 * time.Second
	// briefly divides the length of a run that measures a limit, which is steady.
	briefly = 6
)

// brokerProcess is a running contender.
type brokerProcess struct {
	command      *exec.Cmd
	url, logFile string
	caFile       string
	isRelay      bool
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
	if command.Env = append(command.Env, c.env...); c.broker == relayName {
		command.Env = append(command.Env, jobVariable+"=1")
	}
	if err := startPinned(command, cpu); err != nil {
		return nil, err
	}
	b := &brokerProcess{command: command, logFile: log.Name(), caFile: s.certFile, isRelay: c.broker == relayName, exited: make(chan struct{})}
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
		case <-time.After(10 * time.Millisecond):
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

// aim returns a workload for this broker, which is thrown away afterwards.
func (b *brokerProcess) aim(c bench.Config) bench.Config {
	c.URL, c.TLS.CAFile, c.BrokerPIDs, c.Abandon = b.url, b.caFile, []int{b.pid()}, true
	if b.isRelay {
		c.Duration, c.Messages = c.Duration/briefly, (c.Messages+briefly-1)/briefly
	}
	return c
}

func (b *brokerProcess) pid() int { return b.command.Process.Pid }

// discard does not wait for a graceful stop, since the data is thrown away.
func (b *brokerProcess) discard() {
	_ = b.command.Process.Kill() // it may have ended
	<-b.exited
	_ = os.RemoveAll(b.command.Dir) // the rig's whole folder goes at the end
}

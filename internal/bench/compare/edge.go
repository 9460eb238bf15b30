package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/bench/proc"
)

const (
	edgeRow = "edge"
	// The broker gets some runs' time to settle, and is then watched for many:
	// two minutes by default.
	edgeSettling, edgeWatch = 2, 40

	edgePolicy   = "package weir.authz\n\nallow if input.levels[0] == input.client.username\n"
	edgeSettings = `auth: {chain: [users]}
extensions: {users: {use: basic, config: {file: %q}}}
acl: {policies: %q}
integrations: {uplink: {use: mqtt, topics: [bench/#], config: {url: %q}}}
`
)

var (
	edgeMemory    = volume("proportional memory")
	edgeProcesses = cost("processes")
	edgeWrites    = metric{"writes/minute", true, func(count float64) string { return fmt.Sprintf("%.3g", count) }}
)

// beginEdge leaves a broker idle, as a small gateway would have it configured.
func beginEdge(ctx context.Context, s *session) (collect func() [][]string) {
	watched := make(chan outcome, 1)
	if edge, remote, err := s.startEdge(ctx); err != nil {
		watched <- failed(err)
	} else {
		go func() {
			result := watchIdle(ctx, edge.pid(), edgeSettling*s.duration, edgeWatch*s.duration)
			edge.discard()
			remote.discard()
			watched <- result
		}()
	}
	return func() [][]string {
		fmt.Fprintf(s.progress, "%s: watching an idle broker for %v in all\n", edgeRow, edgeWatch*s.duration)
		s.record(series{edgeRow, weirName}, <-watched)
		of := func(m metric) string { return m.cell(s.figure(edgeRow, weirName, m)) }
		return [][]string{
			s.absoluteRow(fmt.Sprintf("Idle with `basic`, a policy and a bridge: memory of all %s processes (PSS; their RSS adds up to %s)",
				of(edgeProcesses), of(resident)), edgeRow, edgeMemory, 100e6),
			s.absoluteRow("Their writes to disk in a minute", edgeRow, edgeWrites, 1),
		}
	}
}

// startEdge returns once messages have passed through the login, the policy and the bridge.
func (s *session) startEdge(ctx context.Context) (edge, remote *brokerProcess, err error) {
	dir, secret := filepath.Join(s.rig.dir, edgeRow), rand.Text()
	policies, passwords, program := filepath.Join(dir, "policies"), filepath.Join(dir, "passwords"), filepath.Join(dir, "weir")
	hub := s.contenders[0]
	hub.transport = "tcp"
	// With a program of its own, it shares no page with the other brokers.
	code, err := os.ReadFile(hub.program)
	if err := errors.Join(err, os.MkdirAll(policies, 0o700), os.WriteFile(program, code, 0o700),
		os.WriteFile(filepath.Join(policies, "site.rego"), []byte(edgePolicy), 0o600)); err != nil {
		return nil, nil, err
	}
	add := exec.CommandContext(ctx, hub.program, "passwd", "add", passwords, "bench")
	add.Stdin = strings.NewReader(secret + "\n")
	if output, err := add.CombinedOutput(); err != nil {
		return nil, nil, fmt.Errorf("weir passwd: %w: %q", err, output)
	}

	if remote, err = s.start(ctx, hub); err != nil {
		return nil, nil, err
	}
	gateway := s.weirWith(fmt.Sprintf(edgeSettings, passwords, policies, strings.Replace(remote.url, "tcp", "mqtt", 1)))
	gateway.program, gateway.transport = program, "tcp"
	if edge, err = s.start(ctx, gateway); err != nil {
		remote.discard()
		return nil, nil, err
	}
	config := edge.aim(s.config("ping-q1"))
	config.SubscriberURL, config.Messages, config.Username, config.Password = remote.url, 10, "bench", secret
	if passed := judged(s.load(ctx, config, edge, remote)); passed.Void != "" {
		edge.discard()
		remote.discard()
		return nil, nil, errors.New(passed.Void)
	}
	return edge, remote, nil
}

// watchIdle counts the seconds in which a process or its children write.
func watchIdle(ctx context.Context, pid int, settling, span time.Duration) outcome {
	var (
		latest proc.Family
		writes float64
	)
	for second, pause := 0, settling; time.Duration(second-1)*time.Second < span; second, pause = second+1, time.Second {
		select {
		case <-ctx.Done():
			return failed(context.Cause(ctx))
		case <-time.After(pause):
		}
		now, err := proc.ReadFamily(pid)
		if err != nil {
			return failed(err)
		}
		if second > 0 && now.Written != latest.Written {
			writes++
		}
		latest = now
	}
	if latest.Written == 0 {
		return failed(errors.New("this system does not count a process's writes"))
	}
	return outcome{Figures: map[string]float64{
		edgeMemory.name: float64(latest.Proportional), resident.name: float64(latest.Resident),
		edgeProcesses.name: float64(latest.Processes), edgeWrites.name: writes / span.Minutes(),
	}}
}

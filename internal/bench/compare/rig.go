package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"github.com/weirmq/weir/internal/bench"
	"github.com/weirmq/weir/internal/bench/selfsigned"
)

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
	if r.site.certFile, r.site.keyFile, err = selfsigned.Write(r.dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.dir))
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
		return failed(err)
	}
	defer broker.discard()
	return judged(r.load(ctx, broker.aim(config), broker))
}

// start returns a broker that is ready, in a folder of its own.
func (r *rig) start(ctx context.Context, c contender) (_ *brokerProcess, err error) {
	s := r.site
	if s.transport = cmp.Or(c.transport, s.transport); !s.secure() {
		s.certFile, s.keyFile = "", ""
	}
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

// load runs a workload on brokers that are ready.
func (r *rig) load(ctx context.Context, config bench.Config, brokers ...*brokerProcess) (*bench.Result, error) {
	a, err := job{Load: &config}.do(ctx, r.loadCPU, brokers...)
	return a.Load, err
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

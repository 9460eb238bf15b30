// Package wasm runs an extension that is a WebAssembly module, on wazero. The ABI
// and the limits are in docs/wasm-abi.md.
package wasm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/sdk"
)

const (
	pageSize = 64 << 10

	defaultMemory    = 64 << 20
	mostMemory       = 4 << 30
	defaultCPUTime   = time.Second
	defaultInstances = 256
	// defaultTotalMemory is for all instances together, unless their number is set.
	defaultTotalMemory = 1 << 30
)

// Config is host.Wasm, which documents the fields.
type Config struct {
	File      string
	SHA256    string
	Memory    int64
	CPUTime   time.Duration
	Instances int
	CacheDir  string
}

// limits are a Config's, with the defaults filled in.
type limits struct {
	memory, totalMemory int64
	cpuTime             time.Duration
	instances           int
}

func (c Config) limits() (limits, error) {
	l := limits{memory: cmp.Or(c.Memory, defaultMemory), cpuTime: cmp.Or(c.CPUTime, defaultCPUTime), instances: cmp.Or(c.Instances, defaultInstances)}
	switch {
	case l.memory < pageSize || l.memory > mostMemory:
		return l, fmt.Errorf("memory is %d bytes; set it between 64KiB and 4GiB", l.memory)
	case l.cpuTime < 0:
		return l, fmt.Errorf("cpu_time is %v; set it above zero", l.cpuTime)
	case l.instances < 0:
		return l, fmt.Errorf("instances is %d; set it above zero", l.instances)
	}
	l.memory = min(l.memory-l.memory%pageSize, mostMemory-pageSize) // its size must fit 32 bits
	if l.totalMemory = l.memory * int64(min(c.Instances, 1<<30)); c.Instances == 0 {
		l.totalMemory = max(defaultTotalMemory, 2*l.memory)
	}
	return l, nil
}

type extension struct {
	config Config
	pool   *pool
}

// New returns a runtime that loads the module when it is started.
func New(config Config) remote.Runtime { return &extension{config: config} }

func (e *extension) Start(ctx context.Context, host sdk.Host, request *sdk.InitRequest) (*sdk.InitResponse, error) {
	m, err := load(ctx, e.config, host)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.config.File, err)
	}
	if m.initRequest, err = m.encoding.marshal(request, nil); err != nil {
		m.close()
		return nil, err
	}
	first, declared, err := m.start(ctx)
	if err != nil {
		m.close()
		return nil, fmt.Errorf("%s: %w", e.config.File, err)
	}
	e.pool = newPool(m, first)
	if slices.Contains(declared.Hooks, sdk.Hook_RUN) {
		err = fmt.Errorf("%s declares the RUN hook, which a WASM module cannot have; use TICK, or build it as a native plugin", e.config.File)
		return nil, errors.Join(err, e.Close(ctx))
	}
	return declared, nil
}

func (e *extension) Call(ctx context.Context, call sdk.Call, request, response remote.Message) error {
	if e.pool == nil {
		return errClosed
	}
	i, err := e.pool.take(ctx)
	if err != nil {
		return err
	}
	defer e.pool.put(i)
	if call == sdk.Call_CALL_TICK {
		e.pool.spreadTick(i)
	} else {
		defer func() { i.lastUsed = i.clock.since }()
	}
	return i.ask(ctx, call, request, response)
}

func (e *extension) Close(ctx context.Context) error {
	if e.pool == nil {
		return nil
	}
	return e.pool.close(ctx)
}

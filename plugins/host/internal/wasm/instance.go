package wasm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/plugins/host/internal/wasm/meter"
	"github.com/weirmq/weir/sdk"
)

// What a guest may send in an answer or to a host service, on top of an allowance
// for the size of the request that it is handling.
const (
	baseBytes  = 4 << 20
	baseValues = 1 << 16
)

// keptBuffer is the largest buffer that an instance keeps between calls.
const keptBuffer = 64 << 10

// instance is one copy of a guest, which handles one call at a time.
type instance struct {
	module *module
	// self is the context of all calls into wazero. It leads the imports back here.
	self   context.Context
	guest  api.Module
	handle api.Function
	room   api.MutableGlobal
	stack  [2]uint64

	memory         memory
	clock          clock
	stdout, stderr console
	input, output  []byte
	// request is a buffer for the next one.
	request     []byte
	requestSize int
	// broken says that a call did not return, so the guest's state is unknown.
	broken bool

	// These are the pool's.
	lastUsed time.Time
	ticks    int
}

func (i *instance) mostBytes() int  { return baseBytes + 2*i.requestSize }
func (i *instance) mostValues() int { return baseValues + i.requestSize }

// start makes an instance and calls its Init.
func (m *module) start(ctx context.Context) (*instance, *sdk.InitResponse, error) {
	i := &instance{module: m, memory: memory{module: m}, clock: clock{seat: seat{cores: m.cores}}, stderr: console{level: slog.LevelWarn}}
	i.self = context.WithValue(context.Background(), instanceKey{}, i)
	declared := &sdk.InitResponse{}
	err := i.run(ctx, m.startTime(), i.instantiate)
	if err == nil {
		err = i.call(ctx, sdk.Call_CALL_INIT, m.initRequest, declared)
	}
	if err != nil {
		i.release()
		return nil, nil, err
	}
	i.lastUsed = time.Now()
	return i, declared, nil
}

// startTime is the CPU time for starting an instance, and again for its Init.
func (l limits) startTime() time.Duration { return max(time.Second, l.cpuTime, 10*l.cpuTime) }

func (i *instance) instantiate() (err error) {
	defer func() {
		if cause := recover(); cause != nil { // how wazero takes it when there is no memory
			err = fmt.Errorf("it cannot be started: %v", cause)
		}
	}()
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().
		WithStdout(&i.stdout).WithStderr(&i.stderr).WithRandSource(randomness{&i.clock}).
		WithSysWalltime().WithSysNanotime().WithNanosleep(i.clock.sleep).WithOsyield(runtime.Gosched)
	i.guest, err = i.module.runtime.InstantiateModule(experimental.WithMemoryAllocator(i.self, &i.memory), i.module.compiled, config)
	if err != nil {
		return err
	}
	i.handle = i.guest.ExportedFunction(exportHandle)
	i.room = i.guest.ExportedGlobal(meter.Room).(api.MutableGlobal)
	if initialize := i.guest.ExportedFunction(exportInitialize); initialize != nil {
		i.room.Set(meter.Stack)
		_, err = initialize.Call(i.self)
	}
	return err
}

func (i *instance) call(ctx context.Context, call sdk.Call, request []byte, response remote.Message) error {
	if int64(len(request)) > i.module.memory {
		return fmt.Errorf("the request has %s, and the module's memory %s; raise memory", size(int64(len(request))), size(i.module.memory))
	}
	limit := i.module.cpuTime
	if call == sdk.Call_CALL_INIT {
		limit = i.module.startTime()
	}
	i.input, i.requestSize, i.memory.shortage = request, len(request), ""
	i.stack = [2]uint64{uint64(call), uint64(len(request))}
	i.room.Set(meter.Stack)
	err := i.run(ctx, limit, func() error { return i.handle.CallWithStack(i.self, i.stack[:]) })
	output := i.output
	if i.input, i.output = nil, output[:0]; cap(output) > keptBuffer {
		i.output = nil
	}
	switch status := api.DecodeI32(i.stack[0]); {
	case err != nil:
		return err
	case i.clock.graceEnds != 0:
		return fmt.Errorf("it was waiting for a host service: %w", ctx.Err())
	case status != 0 && len(output) == 0:
		return fmt.Errorf("the module failed with status %d, and wrote no reason", status)
	case status != 0:
		return errors.New(text(output))
	}
	if err := i.module.encoding.unmarshal(output, response, i.mostValues()); err != nil {
		return fmt.Errorf("the module's answer cannot be read: %w", err)
	}
	return nil
}

// run has the guest's code run under the clock.
func (i *instance) run(ctx context.Context, limit time.Duration, code func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	i.clock.start(ctx, limit)
	err := code()
	i.clock.stop()
	log := i.module.host.Logger()
	if err != nil {
		i.broken = true
		err = i.explain(err)
	}
	i.stdout.flush(log)
	i.stderr.flush(log)
	return err
}

// explain turns wazero's account of a call that did not return into one line.
func (i *instance) explain(err error) error {
	if h, ok := errors.AsType[halted](err); ok {
		return fmt.Errorf("the module was halted: %w", h.error)
	}
	what, trace, _ := strings.Cut(err.Error(), "\nwasm stack trace:\n")
	what = "the module trapped: " + strings.TrimPrefix(what, "wasm error: ")
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		what = fmt.Sprintf("the module exited with status %d", exit.ExitCode())
	} else if trace != "" {
		what += " in " + innermost(trace)
	}
	if words := i.stderr.lastWords(i.module.host.Logger()); words != "" {
		what += "; it printed: " + words
	}
	if i.memory.shortage != "" {
		what += "; " + i.memory.shortage
	}
	return errors.New(what)
}

// innermost names the top functions of a stack trace.
func innermost(trace string) string {
	var names []string
	for line := range strings.Lines(trace) {
		name := strings.TrimPrefix(strings.TrimSpace(line[:max(0, strings.LastIndexByte(line, '('))]), ".")
		if names = append(names, fmt.Sprintf("%.80s", name)); len(names) == 3 {
			break
		}
	}
	return strings.Join(names, " < ")
}

// close calls the guest's Close, if it can still be called, and releases it.
func (i *instance) close(ctx context.Context) error {
	defer i.release()
	if i.broken {
		return nil
	}
	return i.ask(ctx, sdk.Call_CALL_CLOSE, &sdk.CloseRequest{}, &sdk.CloseResponse{})
}

func (i *instance) ask(ctx context.Context, call sdk.Call, request, response remote.Message) error {
	input, err := i.module.encoding.marshal(request, i.request)
	if err != nil {
		return err
	}
	if cap(input) <= keptBuffer {
		i.request = input
	}
	return i.call(ctx, call, input, response)
}

func (i *instance) release() {
	if i.handle != nil {
		_ = i.guest.Close(i.self) // it has no files
	}
	i.memory.release()
}

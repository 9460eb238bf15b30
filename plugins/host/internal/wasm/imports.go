package wasm

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/assemblyscript"
	wasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/plugins/host/internal/wasm/meter"
	"github.com/weirmq/weir/sdk"
)

// longestText bounds a log line or an error that is taken from a guest.
const longestText = 2 << 10

type instanceKey struct{}

// offerImports gives the runtime all that a guest may import.
func offerImports(r wazero.Runtime) (functions, error) {
	ctx := context.Background()
	builders := map[string]wazero.HostModuleBuilder{}
	for _, name := range []string{"weir", meter.Module, wasi.ModuleName, "env"} {
		builders[name] = r.NewHostModuleBuilder(name)
	}
	wasi.NewFunctionExporter().ExportFunctions(builders[wasi.ModuleName])
	assemblyscript.NewFunctionExporter().WithTraceToStdout().ExportFunctions(builders["env"])
	i32s := []api.ValueType{api.ValueTypeI32, api.ValueTypeI32, api.ValueTypeI32}
	for _, f := range []struct {
		module, name        string
		parameters, results int
		run                 func(*instance, api.Memory, []uint64)
	}{
		{"weir", "read", 2, 0, (*instance).read},
		{"weir", "write", 2, 0, (*instance).write},
		{"weir", "log", 3, 0, (*instance).log},
		{"weir", "call", 3, 1, (*instance).serve},
		{meter.Module, meter.Refuel, 1, 1, (*instance).refuel},
	} {
		run := func(ctx context.Context, guest api.Module, stack []uint64) {
			f.run(ctx.Value(instanceKey{}).(*instance), guest.Memory(), stack)
		}
		builders[f.module].NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(run), i32s[:f.parameters], i32s[:f.results]).Export(f.name)
	}

	offered := functions{}
	for module, builder := range builders {
		plain, err := builder.Compile(ctx)
		if err != nil {
			return nil, err
		}
		offered[module] = plain.ExportedFunctions()
		if _, err := timed(r.NewHostModuleBuilder(module), offered[module]).Instantiate(ctx); err != nil {
			return nil, err
		}
	}
	return offered, nil
}

// timed has each function look at the clock first. Fuel does not measure them, and
// a guest can make many of them slow.
func timed(builder wazero.HostModuleBuilder, definitions map[string]api.FunctionDefinition) wazero.HostModuleBuilder {
	for name, definition := range definitions {
		plain := definition.GoFunction().(api.GoModuleFunction)
		run := func(ctx context.Context, guest api.Module, stack []uint64) {
			ctx.Value(instanceKey{}).(*instance).clock.check()
			plain.Call(ctx, guest, stack)
		}
		builder.NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(run), definition.ParamTypes(), definition.ResultTypes()).Export(name)
	}
	return builder
}

// view returns a part of the guest's memory, which is valid until the guest runs.
func view(memory api.Memory, function string, pointer, length uint64) []byte {
	data, ok := memory.Read(uint32(pointer), uint32(length))
	if !ok {
		halt("it passed %s %d bytes at %d, which is outside its memory", function, uint32(length), uint32(pointer))
	}
	return data
}

func text(data []byte) string {
	return strings.ToValidUTF8(string(data[:min(len(data), longestText)]), "\uFFFD")
}

func (i *instance) read(memory api.Memory, stack []uint64) {
	copy(view(memory, "read", stack[0], stack[1]), i.input)
}

func (i *instance) write(memory api.Memory, stack []uint64) {
	data := view(memory, "write", stack[0], stack[1])
	if len(i.output)+len(data) > i.mostBytes() {
		halt("it wrote an answer of more than %s", size(int64(i.mostBytes())))
	}
	i.output = append(i.output, data...)
}

func (i *instance) log(memory api.Memory, stack []uint64) {
	i.module.host.Logger().Log(i.clock.ctx, slog.Level(api.DecodeI32(stack[0])), text(view(memory, "log", stack[1], stack[2])))
}

func (i *instance) serve(memory api.Memory, stack []uint64) {
	call, request := sdk.Call(api.DecodeI32(stack[0])), view(memory, "call", stack[1], stack[2])
	response, err := remote.Serve(i.clock.ctx, i.module.host, call, func(m remote.Message) error {
		if len(request) > i.mostBytes() {
			return fmt.Errorf("it has more than %s", size(int64(i.mostBytes())))
		}
		defer i.clock.pause()
		return i.module.encoding.unmarshal(request, m, i.mostValues())
	})
	i.clock.resume()
	if err == nil {
		i.input, err = i.module.encoding.marshal(response, nil)
	}
	if err == nil && len(i.input) > math.MaxInt32 {
		err = fmt.Errorf("the response has %s, too much for a module", size(int64(len(i.input))))
	}
	if err != nil {
		i.input = []byte(err.Error())
		stack[0] = api.EncodeI32(int32(-len(i.input) - 1))
		return
	}
	stack[0] = uint64(len(i.input))
}

func (i *instance) refuel(_ api.Memory, stack []uint64) {
	if api.DecodeI32(stack[0]) < 0 {
		halt("its stack overflowed; look for recursion without an end")
	}
	stack[0] = meter.Fuel
}

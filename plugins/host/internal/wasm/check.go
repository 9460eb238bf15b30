package wasm

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/weirmq/weir/plugins/host/internal/wasm/meter"
)

const (
	markerPrefix     = "weir_abi_"
	exportHandle     = "handle"
	exportInitialize = "_initialize"
)

var encodings = map[string]encoding{markerPrefix + "1_protobuf": protobufEncoding{}, markerPrefix + "1_json": jsonEncoding{}}

// checkExports returns the encoding that the module's marker picks.
func checkExports(compiled wazero.CompiledModule) (encoding, error) {
	exports := compiled.ExportedFunctions()
	markers := slices.DeleteFunc(slices.Sorted(maps.Keys(exports)), func(name string) bool { return !strings.HasPrefix(name, markerPrefix) })
	known := slices.DeleteFunc(slices.Clone(markers), func(name string) bool { return encodings[name] == nil })
	handle, initialize := exports[exportHandle], exports[exportInitialize]
	switch {
	case len(markers) == 0:
		return nil, errors.New("the module is not a Weir extension: it exports neither weir_abi_1_protobuf nor weir_abi_1_json; build it with a Weir SDK, or export one of them")
	case len(known) == 0:
		return nil, fmt.Errorf("the module exports %.100q, and this broker speaks ABI 1 (weir_abi_1_protobuf or weir_abi_1_json); upgrade Weir, or build the module with an SDK for ABI 1", markers[0])
	case len(known) > 1:
		return nil, errors.New("the module exports both weir_abi_1_protobuf and weir_abi_1_json; remove one")
	case handle == nil:
		return nil, errors.New(`the module does not export the function "handle"; export handle(op: i32, len: i32) -> i32`)
	case signature(handle) != "(i32, i32) -> (i32)":
		return nil, fmt.Errorf(`the module's "handle" has the type %s; make it (i32, i32) -> (i32)`, signature(handle))
	case compiled.ExportedMemories()["memory"] == nil:
		return nil, errors.New(`the module does not export its memory; export it as "memory"`)
	case initialize == nil && exports["_start"] != nil:
		return nil, errors.New(`the module is a program, with "_start" and no "_initialize"; build it as a library (Go: -buildmode=c-shared, Rust: a cdylib, C: -mexec-model=reactor)`)
	case initialize != nil && signature(initialize) != "() -> ()":
		return nil, fmt.Errorf(`the module's "_initialize" has the type %s; make it () -> ()`, signature(initialize))
	}
	return encodings[known[0]], nil
}

// functions are definitions by their module and name.
type functions map[string]map[string]api.FunctionDefinition

func checkImports(compiled wazero.CompiledModule, offered functions) error {
	imports := compiled.ImportedFunctions()
	for _, wanted := range imports[:len(imports)-1] { // the last is the meter's
		module, name, _ := wanted.Import()
		switch offer := offered[module][name]; {
		case offer == nil || module == meter.Module:
			return fmt.Errorf("the module imports %.100q from %.100q, which this broker does not offer; "+
				`import only read, write, log and call from "weir", and WASI preview 1`, name, module)
		case signature(offer) != signature(wanted):
			return fmt.Errorf("the module imports %q from %q with the type %s; make it %s", name, module, signature(wanted), signature(offer))
		}
	}
	return nil
}

func signature(f api.FunctionDefinition) string {
	list := func(types []api.ValueType) string {
		names := make([]string, len(types))
		for i, t := range types {
			names[i] = api.ValueTypeName(t)
		}
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("(%.100s) -> (%.100s)", list(f.ParamTypes()), list(f.ResultTypes()))
}

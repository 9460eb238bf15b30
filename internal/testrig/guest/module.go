// Package guest assembles tiny WASM extensions for tests, good and bad. They need
// no toolchain, and compile in a moment.
package guest

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/sdk"
)

// Function has only i32 parameters and results, and one more i32 as a local.
type Function struct {
	// Name is "module.name" for an import. Any other function is exported by it.
	Name                string
	Parameters, Results int
	Body                Code
}

// Module has one mutable i32 global, and a table that holds Helper.
type Module struct {
	Imports, Functions []Function
	// Memory is the name of its memory, which starts with Pages.
	Memory string
	Pages  int
}

// The functions of a module from New.
const (
	Read = iota
	Write
	Log
	Service
	PollOneoff
	ProcExit
	FdWrite
	PathOpen
	EnvironSizesGet
	RandomGet
	ClockTimeGet
	Abort
	Handle
	Helper
)

const wasi = "wasi_snapshot_preview1."

// wide has the places of the i64 parameters that imports take.
var wide = map[string][]int{wasi + "path_open": {5, 6}, wasi + "clock_time_get": {1}}

// New returns a module whose handle runs code, and then returns 0.
func New(code ...Code) *Module {
	return &Module{
		Imports: []Function{
			{Name: "weir.read", Parameters: 2},
			{Name: "weir.write", Parameters: 2},
			{Name: "weir.log", Parameters: 3},
			{Name: "weir.call", Parameters: 3, Results: 1},
			{Name: wasi + "poll_oneoff", Parameters: 4, Results: 1},
			{Name: wasi + "proc_exit", Parameters: 1},
			{Name: wasi + "fd_write", Parameters: 4, Results: 1},
			{Name: wasi + "path_open", Parameters: 9, Results: 1},
			{Name: wasi + "environ_sizes_get", Parameters: 2, Results: 1},
			{Name: wasi + "random_get", Parameters: 2, Results: 1},
			{Name: wasi + "clock_time_get", Parameters: 3, Results: 1},
			{Name: "env.abort", Parameters: 4},
		},
		Functions: []Function{
			{"handle", 2, 1, Do(Do(code...), Const(0))},
			// Without a loop, it makes 2^n calls, n deep. For n < 0 it only goes deeper.
			{"helper", 1, 0, If(Local(0), slices.Repeat(Call(Helper, Local(0), Const(1), sub), 2))},
			{Name: "weir_abi_1_protobuf"},
		},
		Memory: "memory",
		Pages:  2,
	}
}

// Provocation is a password that makes an Authenticator run its code.
var Provocation = []byte(strings.Repeat("provoke ", 64))

// Authenticator allows everybody, but runs code first if it gets the Provocation.
func Authenticator(code ...Code) *Module {
	return New(
		On(sdk.Call_CALL_INIT, Answer(&sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE}})),
		On(sdk.Call_CALL_AUTHENTICATE, If(Do(Local(1), Const(len(Provocation)), greater), code...), Allow),
	)
}

func number(n int) []byte { return binary.AppendUvarint(nil, uint64(n)) }

func sized[T ~string | ~[]byte](contents T) []byte { return append(number(len(contents)), contents...) }

func list(items ...[]byte) []byte { return append(number(len(items)), slices.Concat(items...)...) }

func section(id byte, items ...[]byte) []byte { return append([]byte{id}, sized(list(items...))...) }

// Binary returns the module in the binary format.
func (m *Module) Binary() []byte {
	const i32, i64, funcref = 0x7f, 0x7e, 0x70
	var types, imports, functions, bodies, names [][]byte
	exports := [][]byte{append(sized(m.Memory), 2, 0)}
	for index, f := range slices.Concat(m.Imports, m.Functions) {
		parameters := slices.Repeat([]byte{i32}, f.Parameters)
		for _, place := range wide[f.Name] {
			parameters[place] = i64
		}
		types = append(types, slices.Concat([]byte{0x60}, sized(parameters), sized(slices.Repeat([]byte{i32}, f.Results))))
		if module, name, _ := strings.Cut(f.Name, "."); index < len(m.Imports) {
			imports = append(imports, slices.Concat(sized(module), sized(name), []byte{0}, number(index)))
			continue
		}
		functions = append(functions, number(index))
		exports = append(exports, slices.Concat(sized(f.Name), []byte{0}, number(index)))
		names = append(names, append(number(index), sized(f.Name)...))
		bodies = append(bodies, sized(Do(Code{1, 1, i32}, f.Body, end)))
	}
	return slices.Concat(
		[]byte("\x00asm\x01\x00\x00\x00"),
		section(1, types...), section(2, imports...), section(3, functions...),
		section(4, []byte{funcref, 0, 1}),
		section(5, append([]byte{0}, number(m.Pages)...)),
		section(6, Do(Code{i32, 1}, Const(0), end)),
		section(7, exports...),
		section(9, Do(Code{0}, Const(0), end, list(number(Helper)))),
		section(10, bodies...),
		[]byte{0}, sized(append(sized("name"), section(1, names...)...)),
	)
}

// Save writes a module's bytes to a new file.
func Save(t testing.TB, binary []byte) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "guest.wasm")
	if err := os.WriteFile(path, binary, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

package meter

import (
	"context"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/weirmq/weir/internal/testrig/fuzzing"
	"github.com/weirmq/weir/internal/testrig/guest"
)

// loopBytes is what a loop starts with. As an operand it must be left alone.
var loopBytes = guest.Code{opLoop, typeNone}

// sampler returns a module that uses an instruction of every shape, and whose
// result depends on their operands and on which functions it reaches.
func sampler() []byte {
	const double, square = 14, 15
	vector := guest.Do(guest.Code{opVector, 12}, slices.Repeat(loopBytes, 8))
	viaTable := func(argument guest.Code) guest.Code {
		return guest.Do(argument, guest.Const(0), guest.Code{opCallIndirect, double, 0})
	}
	parts := []guest.Code{
		viaTable(guest.Const(3)), // the table starts with function 13
		guest.Do(guest.Const(0), guest.Code{opRefFunc, square, opTableSet, 0}, viaTable(guest.Const(5))),
		guest.Call(double, guest.Local(0)),
		guest.Do(guest.Code{opF32Const}, loopBytes, loopBytes, guest.Code{opMisc, 0}),
		guest.Do(guest.Code{opF64Const}, slices.Repeat(loopBytes, 4), guest.Code{opMisc, 2}),
		guest.Do(guest.Code{opI64Const}, slices.Repeat(guest.Code{0x83}, 8), guest.Code{opLoop, 0xa7}),
		guest.Do(guest.Const(8), guest.Const(9), guest.Const(99), guest.Code{opMisc, 11, 0}, guest.Const(9), guest.Code{opFirstAccess, 0, opLoop}),
		guest.Do(vector, vector, guest.Code{opVector, 0xae, 1, opVector, 27, opLoop}),
		guest.Do(guest.Const(8), vector, guest.Code{opVector, 84, 0, opLoop, opLoop, opVector, 27, 0}),
		guest.Do(guest.Const(1), guest.Const(2), guest.Local(1), guest.Code{opSelectTyped, 1, typeI32}),
		guest.Do(guest.Code{opBlock, typeI32}, guest.Const(4), guest.Local(1), guest.Code{opBrTable, 1, 0, 0, opEnd}),
		// A loop that takes an operand, and uses up many fillings.
		guest.Do(guest.Const(Fuel/4), guest.Code{opLoop, double}, guest.Const(1), guest.Code{opI32Sub, opLocalTee, 2}, guest.Local(2), guest.Code{opBrIf, 0, opEnd}),
	}
	sum := guest.GetGlobal
	for _, part := range parts {
		sum = guest.Do(sum, guest.Const(31), guest.Code{0x6c}, part, guest.Add)
	}
	m := guest.New()
	m.Functions = slices.Concat(make([]guest.Function, len(m.Imports)), []guest.Function{
		{Name: "handle", Parameters: 2, Results: 1, Body: sum},
		{Name: "same", Parameters: 1, Results: 1, Body: guest.Local(0)},
		{Name: "double", Parameters: 1, Results: 1, Body: guest.Do(guest.Local(0), guest.Local(0), guest.Add)},
		{Name: "square", Parameters: 1, Results: 1, Body: guest.Do(guest.Local(0), guest.Local(0), guest.Code{0x6c})},
	})
	for n := range m.Imports {
		m.Functions[n].Name = m.Imports[n].Name + "-stand-in"
	}
	m.Imports = nil
	return m.Binary()
}

func run(t *testing.T, binary []byte) (result uint64, refuels int) {
	t.Helper()
	r := wazero.NewRuntime(t.Context())
	defer r.Close(t.Context())
	refuel := func(int32) int32 { refuels++; return Fuel }
	if _, err := r.NewHostModuleBuilder(Module).NewFunctionBuilder().WithFunc(refuel).Export(Refuel).Instantiate(t.Context()); err != nil {
		t.Fatal(err)
	}
	module, err := r.Instantiate(t.Context(), binary)
	if err != nil {
		t.Fatal(err)
	}
	results, err := module.ExportedFunction("handle").Call(t.Context(), 7, 1)
	if err != nil {
		t.Fatal(err)
	}
	return results[0], refuels
}

func TestAMeteredModuleComputesTheSame(t *testing.T) {
	metered, err := Add(sampler())
	if err != nil {
		t.Fatal(err)
	}
	want, _ := run(t, sampler())
	if got, refuels := run(t, metered.Binary); got != want || refuels < 2 || refuels > 10 {
		t.Errorf("got %d after %d refuels, want %d", got, refuels, want)
	}
}

func FuzzAdd(f *testing.F) {
	f.Add(sampler())
	for _, reject := range guest.Rejects() {
		f.Add(reject.Binary)
	}
	r := wazero.NewRuntimeWithConfig(context.Background(), wazero.NewRuntimeConfigInterpreter())
	f.Fuzz(func(t *testing.T, binary []byte) {
		var metered Metered
		var err error
		if fuzzing.Frugal(t, len(binary), func() { metered, err = Add(binary) }); err != nil {
			return
		}
		compiled, err := r.CompileModule(t.Context(), metered.Binary)
		if err != nil {
			if _, damaged := r.CompileModule(t.Context(), binary); damaged == nil {
				t.Errorf("a valid module became an invalid one: %v", err)
			}
			return
		}
		defer compiled.Close(t.Context())
		imports := compiled.ImportedFunctions()
		if module, name, _ := imports[len(imports)-1].Import(); module != Module || name != Refuel {
			t.Errorf("the last import is %s.%s", module, name)
		}
	})
}

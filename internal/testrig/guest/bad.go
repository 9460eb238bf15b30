package guest

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/weirmq/weir/sdk"
)

// Misdeed is code for an Authenticator that must end in a denial.
type Misdeed struct {
	Name string
	Code Code
	// Cause is part of the error, with 4MiB of memory and a deadline under an hour.
	Cause string
}

const tooLong = "it computed for more than"

// Endless reports whether it takes the CPU time limit to stop it.
func (m Misdeed) Endless() bool { return m.Cause == tooLong }

// Sleep sleeps by WASI.
func Sleep(length time.Duration) Code {
	subscription := make([]byte, 48)
	binary.LittleEndian.PutUint64(subscription[24:], uint64(length))
	return Do(Store(Scratch, string(subscription)), Call(PollOneoff, Const(Scratch), Const(0), Const(1), Const(64)), Drop)
}

// Misdeeds returns the ways to go wrong in a call. Those that reach for the file,
// the environment or the URL answer ALLOW if they get there.
func Misdeeds(file, url string) []Misdeed {
	page, wideZero := Do(Const(0), Const(64<<10)), Code{0x42, 0}
	var open Code
	for descriptor := range 5 {
		open = Do(open, If(Do(Call(PathOpen, Const(descriptor), Const(0), Bytes(file), Const(0), wideZero, wideZero, Const(0), Const(0)), isZero), Allow))
	}
	fill, growTable := Code{0xfc, 11, 0}, Code{0xfc, 15, 0}
	return []Misdeed{
		{"loop", Forever(), tooLong},
		{"branch-out", Call(Helper, Const(100)), tooLong},
		{"recurse", Call(Helper, Const(-1)), "its stack overflowed"},
		{"recurse-by-table", Do(Const(-1), Const(0), Code{0x11, Helper, 0}), "its stack overflowed"},
		{"fill-memory", Do(Grow(60), Drop, Forever(Const(0), Const(7), Const(60<<16), fill)), tooLong},
		{"drain-randomness", Forever(Call(RandomGet, page), Drop), tooLong},
		{"pester", Forever(Call(Service, Const(int(sdk.Call_CALL_GET)), Const(0), Const(0)), Drop), tooLong},
		{"sleep", Sleep(time.Hour), "it went to sleep for 1h0m0s"},
		{"exhaust-memory", Forever(If(Grow(1), Trap)), "it was refused more than 4MiB of memory"},
		{"exhaust-table", Do(If(Do(Code{0xd0, 0x70}, Const(1<<20), growTable, Const(-1), equal), Fail("no room in the table")), Allow), "no room in the table"},
		{"trap", Trap, "the module trapped: unreachable in handle"},
		{"stray", Do(Const(1<<30), load, Drop), "out of bounds memory access"},
		{"stray-pointer", Call(Write, Const(-1), Const(2)), "outside its memory"},
		{"exit", Do(Print(2, Bytes("fatal: bye\n\ntrace")), Call(ProcExit, Const(0))), "exited with status 0; it printed: fatal: bye"},
		{"abort", Do(Store(60, "\x04\x00\x00\x00n\x00o\x00"), Call(Abort, Const(64), Const(64), Const(1), Const(2))), "it printed: no at no:1:2"},
		{"flood-log", Forever(Say("flood")), tooLong},
		{"flood-stdout", Forever(Print(1, page)), tooLong},
		{"flood-answer", Forever(Call(Write, page)), "it wrote an answer of more than 4"},
		{"garbage", Do(Call(Write, Bytes("\xff\xff\xff")), Return(0)), "the module's answer cannot be read"},
		{"silent-failure", Return(-3), "failed with status -3"},
		{"file", Do(open, Fail("no file")), "no file"},
		{"environment", Do(Store(0, "?"), Call(EnvironSizesGet, Const(0), Const(4)), Drop, If(Do(Const(0), load), Allow), Fail("no environment")), "no environment"},
		{"unlisted-host", Ask(sdk.Call_CALL_HTTP, &sdk.HttpRequest{Url: url}), "http.allow"},
	}
}

// Reject is a file that must be refused at load.
type Reject struct {
	Name   string
	Binary []byte
	// Cause and Fix are parts of the error.
	Cause, Fix string
}

// Rejects returns the ways in which a file is no extension.
func Rejects() []Reject {
	changed := func(change func(*Module)) []byte {
		m := Authenticator()
		change(m)
		return m.Binary()
	}
	with := func(f Function) []byte {
		return changed(func(m *Module) { m.Functions = append(m.Functions, f) })
	}
	good := Authenticator().Binary()
	return []Reject{
		{"empty", nil, "not a WebAssembly module", "name the .wasm file"},
		{"script", []byte("#!/bin/sh\n"), "not a WebAssembly module", "with command"},
		{"component", []byte("\x00asm\x0d\x00\x01\x00"), "a WebAssembly component", "build it for wasip1"},
		{"half", slices.Clone(good[:len(good)/2]), "it is cut short", "copy it again"},
		{"invalid", Authenticator(Add).Binary(), "not valid", "build it again"},
		{"threads", Authenticator(Code{0xfe, 3, 0}).Binary(), "instruction 0xfe", "without threads"},
		{"own-fuel", Authenticator(Const(1), Code{0x24, 1}).Binary(), "does not define", "build"},
		{"own-room", Authenticator(Const(1), Code{0x21, spare + 1}).Binary(), "does not define", "build"},
		{"abi-2", changed(func(m *Module) { m.Functions[2].Name = "weir_abi_2_protobuf" }), "this broker speaks ABI 1", "upgrade Weir"},
		{"no-marker", changed(func(m *Module) { m.Functions[2].Name = "other" }), "not a Weir extension", "export one of them"},
		{"two-markers", with(Function{Name: "weir_abi_1_json"}), "exports both", "remove one"},
		{"no-handle", changed(func(m *Module) { m.Functions[0].Name = "other" }), "does not export the function", "export handle(op: i32"},
		{"odd-handle", changed(func(m *Module) { m.Functions[0].Parameters = 3 }), "(i32, i32, i32) -> (i32)", "make it (i32, i32) -> (i32)"},
		{"no-memory", changed(func(m *Module) { m.Memory = "heap" }), "does not export its memory", "export it as"},
		{"large-memory", changed(func(m *Module) { m.Pages = 2048 }), "starts with 128MiB", "raise memory"},
		{"program", with(Function{Name: "_start"}), "is a program", "-buildmode=c-shared"},
		{"unknown-import", changed(func(m *Module) { m.Imports[Abort].Name = "env.socket" }), "socket", "import only read"},
		{"odd-import", changed(func(m *Module) { m.Imports[Abort].Parameters = 1 }), "with the type (i32) -> ()", "make it (i32, i32, i32, i32)"},
		{"source", New(Answer(&sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_RUN}})).Binary(), "declares the RUN hook", "native plugin"},
		{"loop-at-start", with(Function{Name: "_initialize", Body: Forever()}), tooLong, "endless loop"},
	}
}

package guest

import (
	"slices"

	"github.com/weirmq/weir/sdk"
)

// Code is a run of instructions.
type Code []byte

// Single instructions.
var (
	Trap      = Code{0x00}
	Drop      = Code{0x1a}
	GetGlobal = Code{0x23, 0}
	SetGlobal = Code{0x24, 0}
	Add       = Code{0x6a}

	end, leave           = Code{0x0b}, Code{0x0f}
	load, storeByte      = Code{0x28, 0, 0}, Code{0x3a, 0, 0}
	isZero, equal        = Code{0x45}, Code{0x46}
	less, greater, sub   = Code{0x48}, Code{0x4a}, Code{0x6b}
	growMemory, setSpare = Code{0x40, 0}, Code{0x21, spare}
)

const (
	// spare is handle's own local.
	spare = 2
	// Scratch is where Bytes puts its data.
	Scratch = 1024
)

// Allow answers ALLOW.
var Allow = Answer(&sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW})

// Do joins instructions.
func Do(code ...Code) Code { return slices.Concat(code...) }

// Const pushes n.
func Const(n int) Code {
	code := Code{0x41}
	for ; n < -64 || n > 63; n >>= 7 {
		code = append(code, byte(n)|0x80)
	}
	return append(code, byte(n)&0x7f)
}

// Local pushes a parameter or the local.
func Local(index byte) Code { return Code{0x20, index} }

// Call calls a function.
func Call(function byte, arguments ...Code) Code { return append(Do(arguments...), 0x10, function) }

// If runs code unless the condition is zero.
func If(condition Code, code ...Code) Code { return Do(condition, Code{0x04, 0x40}, Do(code...), end) }

// Forever repeats code.
func Forever(code ...Code) Code { return Do(Code{0x03, 0x40}, Do(code...), Code{0x0c, 0}, end) }

// On runs code for one kind of call.
func On(call sdk.Call, code ...Code) Code { return If(Do(Local(0), Const(int(call)), equal), code...) }

// Grow asks for more memory, and pushes whether that was refused.
func Grow(pages int) Code { return Do(Const(pages), growMemory, Const(-1), equal) }

// Store puts data at an address.
func Store(address int, data string) (code Code) {
	for i := range len(data) {
		code = append(code, Do(Const(address+i), Const(int(data[i])), storeByte)...)
	}
	return code
}

// Bytes pushes the address and the length of data.
func Bytes(data string) Code { return Do(Store(Scratch, data), Const(Scratch), Const(len(data))) }

// Return returns a status from handle.
func Return(status int) Code { return Do(Const(status), leave) }

type message interface{ MarshalVT() ([]byte, error) }

func encode(m message) string {
	data, err := m.MarshalVT()
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Answer returns a message from handle.
func Answer(m message) Code { return Do(Call(Write, Bytes(encode(m))), Return(0)) }

// Fail returns an error from handle.
func Fail(text string) Code { return Do(Call(Write, Bytes(text)), Return(1)) }

// Say logs a line.
func Say(text string) Code { return Call(Log, Const(0), Bytes(text)) }

// Ask calls a host service, and returns its error, if any, from handle.
func Ask(service sdk.Call, request message) Code {
	return Do(Call(Service, Const(int(service)), Bytes(encode(request))), setSpare,
		If(Do(Local(spare), Const(0), less),
			Const(-1), Local(spare), sub, setSpare,
			Call(Read, Const(Scratch), Local(spare)), Call(Write, Const(Scratch), Local(spare)), Return(1)))
}

// Print writes what Bytes or the like pushes to a file descriptor.
func Print(descriptor int, data Code) Code {
	store := Code{0x36, 0, 0}
	return Do(Const(0), data, setSpare, Const(4), Local(spare), store, store,
		Call(FdWrite, Const(descriptor), Const(0), Const(1), Const(8)), Drop)
}

package meter

import "encoding/binary"

const (
	typeNone      = 0x40
	typeFunction  = 0x60
	typeExternref = 0x6f
	typeFuncref   = 0x70
	typeV128      = 0x7b
	typeI32       = 0x7f
)

const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstAccess  = 0x28
	opLastAccess   = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45
	opI32LtS       = 0x48
	opI32Sub       = 0x6b
	opI32Or        = 0x72
	opI32ShrU      = 0x76
	opLastNumeric  = 0xc4
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opMisc         = 0xfc
	opVector       = 0xfd
)

// copyInstruction copies one that names no function or local. It refuses what it
// does not know, and writes operation codes in their shortest form: a loop could
// hide in bytes that the compiler reads in another way.
func (m *rewriter) copyInstruction(code byte, r *reader, w *writer) {
	w.put(code)
	switch code {
	case opUnreachable, opNop, opElse, opEnd, opReturn, opDrop, opSelect, opRefIsNull:
	case opBlock, opLoop, opIf:
		copyBlockType(r, w)
	case opBr, opBrIf, opTableGet, opTableSet, opMemorySize, opMemoryGrow:
		w.copyNumber(r)
	case opBrTable:
		for range w.copyCount(r) + 1 {
			w.copyNumber(r)
		}
	case opCallIndirect:
		w.copyNumber(r)
		w.copyNumber(r)
	case opSelectTyped:
		if w.copyCount(r) != 1 {
			r.damaged("a select has not one type")
		}
		w.put(r.valueType())
	case opGlobalGet, opGlobalSet:
		w.number(r.index(m.globals))
	case opI32Const:
		w.put(r.digits(binary.MaxVarintLen32)...)
	case opI64Const:
		w.put(r.digits(binary.MaxVarintLen64)...)
	case opF32Const:
		w.put(r.bytes(4)...)
	case opF64Const:
		w.put(r.bytes(8)...)
	case opRefNull:
		w.put(r.valueType())
	case opVector:
		copyVector(r, w)
	default:
		switch {
		case code >= opFirstAccess && code <= opLastAccess:
			copyAddress(r, w)
		case code < opFirstNumeric || code > opLastNumeric:
			r.unsupported("instruction", uint32(code))
		}
	}
}

func copyBlockType(r *reader, w *writer) {
	start := r.at
	digits := r.digits(binary.MaxVarintLen32)
	if negative := digits[len(digits)-1]&0x40 != 0; negative && digits[0] != typeNone {
		r.at = start
		r.valueType()
	}
	w.put(digits...)
}

// copyAddress copies an alignment and an offset.
func copyAddress(r *reader, w *writer) {
	const namesMemory = 1 << 6
	if alignment := w.copyNumber(r); alignment >= namesMemory {
		r.unsupported("alignment", alignment)
	}
	w.copyNumber(r)
}

func copyVector(r *reader, w *writer) {
	switch code := w.copyNumber(r); {
	case code <= 11, code == 92, code == 93: // loads and stores
		copyAddress(r, w)
	case code <= 13: // a constant or a shuffle
		w.put(r.bytes(16)...)
	case code >= 21 && code <= 34: // of one lane
		w.put(r.byte())
	case code >= 84 && code <= 91: // loads and stores of one lane
		copyAddress(r, w)
		w.put(r.byte())
	case code > 0xff:
		r.unsupported("vector instruction", code)
	}
}

// misc describes the instructions after opMisc. A bulk one takes a length as its
// last operand, and time in proportion.
var misc = [...]struct {
	indexes int
	bulk    bool
}{
	8:  {2, true},  // memory.init
	9:  {1, false}, // data.drop
	10: {2, true},  // memory.copy
	11: {1, true},  // memory.fill
	12: {2, true},  // table.init
	13: {1, false}, // elem.drop
	14: {2, true},  // table.copy
	15: {1, false}, // table.grow
	16: {1, false}, // table.size
	17: {1, true},  // table.fill
}

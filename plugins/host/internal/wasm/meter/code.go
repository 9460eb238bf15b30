package meter

func (m *rewriter) code(r *reader, w *writer) {
	if w.copyCount(r) != uint32(len(m.functions)) {
		r.damaged("not every function has one body")
	}
	b := body{rewriter: m}
	for _, kind := range m.functions {
		b.r, b.w = r.part(), b.w[:0]
		b.rewrite(m.parameters[kind])
		w.part(b.w)
	}
}

// body rewrites one function.
//
// The stack is counted on the way down only. A function keeps in a local the room
// that is left below its frame, and hands it to each callee in a global.
type body struct {
	*rewriter
	r *reader
	w writer
	// locals is the count of its own. The added two follow.
	locals uint32
	// stretches has the function, and then each loop that is open.
	stretches []stretch
	depth     int
}

// stretch is code that pays on entry for one pass through itself, less its loops.
type stretch struct {
	depth, start, inLoops int
	// priceAt is where the price goes, once it is known.
	priceAt int
}

func (b *body) ownRoom() uint32 { return b.locals }
func (b *body) scratch() uint32 { return b.locals + 1 }

func (b *body) rewrite(parameters uint32) {
	b.declareLocals(parameters)
	// The compiler does not tell a frame's size. It grows with the values in use.
	frame := 64 + 8*b.locals + uint32(b.r.end-b.r.at)/4
	b.w.op(opGlobalGet, b.room())
	b.w.constant(min(frame, Stack/4))
	b.w.put(opI32Sub)
	b.w.op(opLocalTee, b.ownRoom())
	b.open()
	b.w.put(opI32Or)
	b.refuelIfNegative()
	for len(b.stretches) > 0 {
		b.instruction(b.r.byte())
	}
	b.r.finish()
}

func (b *body) declareLocals(parameters uint32) {
	groups := b.r.count()
	b.w.number(groups + 1)
	locals := uint64(parameters)
	for range groups {
		locals += uint64(b.w.copyNumber(b.r))
		b.w.put(b.r.valueType())
	}
	if locals > mostLocals {
		refuse("the module has a function with %d locals, and the limit is %d", locals, mostLocals)
	}
	b.w.put(2, typeI32)
	b.locals = uint32(locals)
}

func (b *body) instruction(code byte) {
	switch code {
	case opLocalGet, opLocalSet, opLocalTee:
		b.w.op(code, b.r.index(b.locals))
	case opRefFunc:
		b.w.op(opGlobalGet, b.reference(b.function(b.r)))
	case opCall:
		b.handOnRoom()
		b.w.op(code, b.function(b.r))
	case opCallIndirect:
		b.handOnRoom()
		b.copyInstruction(code, b.r, &b.w)
	case opBlock, opIf:
		b.copyInstruction(code, b.r, &b.w)
		b.depth++
	case opLoop:
		b.copyInstruction(code, b.r, &b.w)
		b.open()
		b.refuelIfNegative()
	case opEnd:
		b.w.put(code)
		b.close()
	case opMisc:
		b.misc()
	default:
		b.copyInstruction(code, b.r, &b.w)
	}
}

func (b *body) handOnRoom() {
	b.w.op(opLocalGet, b.ownRoom())
	b.w.op(opGlobalSet, b.room())
}

// open starts a stretch, and leaves the remaining fuel on the operand stack.
func (b *body) open() {
	b.depth++
	b.w.op(opGlobalGet, b.fuel())
	b.stretches = append(b.stretches, stretch{depth: b.depth, start: b.r.at, priceAt: len(b.w)})
	b.w.constant(0)
	b.burn()
}

// close ends a block, and the stretch if that is one.
func (b *body) close() {
	last := len(b.stretches) - 1
	if s := b.stretches[last]; s.depth == b.depth {
		// Most of a long stretch is branched over, so it gets a discount.
		size := b.r.at - s.start
		own := size - s.inLoops
		price := b.w[:s.priceAt]
		price.constant(uint32(8 + min(own, 256) + own/16))
		b.stretches = b.stretches[:last]
		if last > 0 {
			b.stretches[last-1].inLoops += size
		}
	}
	b.depth--
}

// burn takes the fuel and a price from the operand stack, and leaves what remains.
func (b *body) burn() {
	b.w.put(opI32Sub)
	b.w.op(opGlobalSet, b.fuel())
	b.w.op(opGlobalGet, b.fuel())
}

func (b *body) refuelIfNegative() {
	b.w.put(opI32Const, 0, opI32LtS, opIf, typeNone)
	b.w.op(opLocalGet, b.ownRoom())
	b.w.op(opCall, b.refuel())
	b.w.op(opGlobalSet, b.fuel())
	b.w.put(opEnd)
}

func (b *body) misc() {
	code := b.r.number()
	if code >= uint32(len(misc)) {
		b.r.unsupported("instruction", opMisc<<8|code)
	}
	if misc[code].bulk { // a unit for four bytes or entries
		b.w.op(opLocalTee, b.scratch())
		b.w.op(opGlobalGet, b.fuel())
		b.w.op(opLocalGet, b.scratch())
		b.w.put(opI32Const, 2, opI32ShrU)
		b.burn()
		b.refuelIfNegative()
	}
	b.w.op(opMisc, code)
	for range misc[code].indexes {
		b.w.copyNumber(b.r)
	}
}

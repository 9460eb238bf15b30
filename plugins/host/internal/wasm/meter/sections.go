package meter

const (
	kindFunction = 0
	kindGlobal   = 3
	mutable      = 1
)

func (m *rewriter) types(r *reader, w *writer) {
	count := r.count()
	start := r.at
	values := func() uint32 {
		count := r.count()
		for range count {
			r.valueType()
		}
		return count
	}
	for range count {
		if form := r.byte(); form != typeFunction {
			r.unsupported("type", uint32(form))
		}
		m.parameters = append(m.parameters, values())
		values()
	}
	w.number(count + 1)
	w.put(r.since(start)...)
	w.put(typeFunction, 1, typeI32, 1, typeI32)
}

func (m *rewriter) importList(r *reader, w *writer) {
	m.imports = r.count()
	start := r.at
	for range m.imports {
		if module, name := r.name(), r.name(); r.byte() != kindFunction {
			refuse("the module imports %.100q from %.100q, which is not a function; build it to define its own memory, tables and globals", name, module)
		}
		r.index(uint32(len(m.parameters)))
	}
	w.number(m.imports + 1)
	w.put(r.since(start)...)
	w.part([]byte(Module))
	w.part([]byte(Refuel))
	w.op(kindFunction, uint32(len(m.parameters)))
}

func (m *rewriter) functionList(r *reader, w *writer) {
	for range w.copyCount(r) {
		kind := r.index(uint32(len(m.parameters)))
		m.functions = append(m.functions, kind)
		w.number(kind)
	}
}

// tables gives each table a greatest size, as the memory limit does not cover them.
func (m *rewriter) tables(r *reader, w *writer) {
	count := w.copyCount(r)
	for range count {
		kind := r.valueType()
		least, most := r.limits()
		if least > mostTableEntries/count {
			refuse("the module has a table of %d entries, and the limit is %d", least, mostTableEntries/count)
		}
		w.put(kind, 1)
		w.number(least)
		w.number(min(most, mostTableEntries/count))
	}
}

func (m *rewriter) memories(r *reader, w *writer) {
	start := r.at
	for range r.count() {
		m.pages, _ = r.limits()
	}
	w.put(r.since(start)...)
}

func (m *rewriter) globalList(r *reader, _ *writer) {
	for range r.count() {
		m.ownGlobals.put(r.valueType(), r.byte())
		m.expression(r, &m.ownGlobals)
		m.globals++
	}
}

func (m *rewriter) addGlobals(w *writer) {
	w.number(m.room() + 1 + m.referenceCount)
	w.put(m.ownGlobals...)
	for _, value := range []uint32{Fuel, Stack} {
		w.put(typeI32, mutable)
		w.constant(value)
		w.put(opEnd)
	}
	w.put(m.references...)
}

// reference returns a new global that holds a function. wazero allocates, and
// keeps, something each time that code runs a ref.func.
func (m *rewriter) reference(function uint32) (global uint32) {
	m.references.put(typeFuncref, 0)
	m.references.op(opRefFunc, function)
	m.references.put(opEnd)
	m.referenceCount++
	return m.room() + m.referenceCount
}

func (m *rewriter) exports(r *reader, w *writer) {
	count := r.count()
	w.number(count + 1)
	for range count {
		w.part(r.name())
		switch kind := r.byte(); kind {
		case kindFunction:
			w.op(kind, m.function(r))
		case kindGlobal:
			w.op(kind, r.index(m.globals))
		default:
			w.op(kind, r.number())
		}
	}
	w.part([]byte(Room))
	w.op(kindGlobal, m.room())
}

// The flags of an element or data segment.
const (
	notActive     = 1
	namesTarget   = 2
	byExpressions = 4
)

// place copies where a segment goes, and returns its flags.
func (m *rewriter) place(r *reader, w *writer) uint32 {
	flags := r.index(2 * byExpressions)
	w.number(flags)
	if flags&notActive == 0 {
		if flags&namesTarget != 0 {
			w.copyNumber(r)
		}
		m.expression(r, w)
	}
	return flags
}

func (m *rewriter) elements(r *reader, w *writer) {
	for range w.copyCount(r) {
		flags := m.place(r, w)
		if flags&(notActive|namesTarget) != 0 {
			w.put(r.byte())
		}
		for range w.copyCount(r) {
			if flags&byExpressions != 0 {
				m.expression(r, w)
			} else {
				m.copyFunction(r, w)
			}
		}
	}
}

func (m *rewriter) data(r *reader, w *writer) {
	for range w.copyCount(r) {
		m.place(r, w)
		w.part(r.name())
	}
}

// expression copies a constant expression.
func (m *rewriter) expression(r *reader, w *writer) {
	for {
		code := r.byte()
		if code == opRefFunc {
			w.op(code, m.function(r))
		} else {
			m.copyInstruction(code, r, w)
		}
		if code == opEnd {
			return
		}
	}
}

// names keeps the names of functions, which say where a trap happened.
func (m *rewriter) names(r *reader, w *writer) {
	const ofFunctions = 1
	w.part([]byte("name"))
	for r.more() {
		if kind, list := r.byte(), r.part(); kind == ofFunctions {
			var names writer
			for range names.copyCount(list) {
				m.copyFunction(list, &names)
				names.part(list.name())
			}
			w.put(kind)
			w.part(names)
		}
	}
}

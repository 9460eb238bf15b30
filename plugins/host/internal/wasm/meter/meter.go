// Package meter rewrites a WebAssembly module so that it can be stopped.
//
// Go cannot preempt compiled guest code, so a guest that never returns would hold
// up the collector, and with it the whole broker. The rewritten module burns fuel
// in every function, loop and bulk copy, and calls the host when it has none left.
// It also counts the depth of its stack, and its tables have a greatest size.
// wazero's own checks of a context miss recursion without a loop, and let one
// stack take over 50 MB.
package meter

import (
	"bytes"
	"errors"
	"math"
)

// What a rewritten module has in addition.
const (
	// Module and Refuel name its last import, of the type (room i32) -> (fuel i32).
	// A room below zero says that the stack is full.
	Module = "weir:meter"
	Refuel = "refuel"
	// Room names an exported global, to be set to Stack before each call.
	Room = "weir:room"
)

const (
	// Fuel lasts for some tenths of a millisecond: a unit is about a byte of code.
	Fuel = 1 << 20
	// Stack bounds the estimated bytes of all frames together.
	Stack = 4 << 20

	mostTableEntries = 1 << 18
	mostLocals       = 50_000
)

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
)

var order = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal, sectionExport,
	sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData, sectionCustom,
}

const magic, version = "\x00asm", "\x01\x00\x00\x00"

// Metered is a rewritten module.
type Metered struct {
	Binary []byte
	// Pages is the size that its memory starts with.
	Pages uint32
}

// rewriter has what one section needs to know of those before it.
type rewriter struct {
	out [sectionDataCount + 1]writer
	// parameters has a count for each type, and functions a type for each body.
	parameters, functions []uint32
	imports, globals      uint32
	pages                 uint32
	// ownGlobals are the module's; references are those of the functions that its
	// code names with ref.func.
	ownGlobals, references writer
	referenceCount         uint32
}

// Add returns the module with meters. It checks only what it must understand, and
// leaves the rest to the compiler.
func Add(module []byte) (_ Metered, err error) {
	switch {
	case !bytes.HasPrefix(module, []byte(magic)):
		return Metered{}, errors.New("it is not a WebAssembly module; name the .wasm file that the build writes, or run a native program with command")
	case len(module) >= len(magic+version) && !bytes.HasPrefix(module, []byte(magic+version)):
		return Metered{}, errors.New("it is a WebAssembly component, not a core module; build it for wasip1 or wasm32-unknown-unknown")
	}
	defer func() {
		if cause := recover(); cause != nil {
			refused, ok := cause.(refusal)
			if !ok {
				panic(cause)
			}
			err = refused.error
		}
	}()
	var m rewriter
	m.rewrite(split(module))
	out := writer(magic + version)
	for _, id := range order {
		if m.out[id] != nil {
			out.put(id)
			out.part(m.out[id])
		}
	}
	return Metered{out, m.pages}, nil
}

// split finds the sections. Of the custom ones it keeps only the names: debugging
// information would point at the wrong bytes.
func split(module []byte) map[byte]*reader {
	r := &reader{module, 0, len(module)}
	r.bytes(len(magic + version))
	sections := map[byte]*reader{}
	for r.more() {
		id, section := r.byte(), r.part()
		switch {
		case id > sectionDataCount:
			r.unsupported("section", uint32(id))
		case id == sectionCustom && string(section.name()) != "name":
			continue
		case id != sectionCustom && sections[id] != nil:
			r.damaged("a section comes twice")
		}
		sections[id] = section
	}
	return sections
}

func (m *rewriter) rewrite(sections map[byte]*reader) {
	steps := [...]func(*reader, *writer){
		sectionCustom: m.names, sectionType: m.types, sectionImport: m.importList, sectionFunction: m.functionList,
		sectionTable: m.tables, sectionMemory: m.memories, sectionGlobal: m.globalList, sectionExport: m.exports,
		sectionStart: m.copyFunction, sectionElement: m.elements, sectionCode: m.code, sectionData: m.data,
		sectionDataCount: func(r *reader, w *writer) { w.copyNumber(r) },
	}
	for _, id := range order {
		r := sections[id]
		if r == nil {
			if id == sectionCustom || id == sectionStart || id == sectionDataCount {
				continue
			}
			r = &reader{[]byte{0}, 0, 1} // an empty list
		}
		steps[id](r, &m.out[id])
		r.finish()
	}
	m.addGlobals(&m.out[sectionGlobal])
}

// The indexes of what is added.
func (m *rewriter) refuel() uint32 { return m.imports }
func (m *rewriter) fuel() uint32   { return m.globals }
func (m *rewriter) room() uint32   { return m.globals + 1 }

// function makes room for the added import in the numbering of functions.
func (m *rewriter) function(r *reader) uint32 {
	index := r.index(math.MaxUint32)
	if index >= m.imports {
		index++
	}
	return index
}

func (m *rewriter) copyFunction(r *reader, w *writer) { w.number(m.function(r)) }

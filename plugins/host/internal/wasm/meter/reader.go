package meter

import (
	"encoding/binary"
	"fmt"
	"math"
)

// refusal is what a reader panics with, and Add returns.
type refusal struct{ error }

// reader takes a module's bytes apart.
type reader struct {
	module  []byte
	at, end int
}

func refuse(format string, arguments ...any) { panic(refusal{fmt.Errorf(format, arguments...)}) }

func (r *reader) damaged(why string) {
	refuse("the module is damaged at byte %d: %s; build or copy it again", r.at, why)
}

func (r *reader) unsupported(what string, code uint32) {
	refuse("the module has the %s %#x before byte %d, which is not in WebAssembly 2.0; "+
		"build it without threads, exceptions, tail calls, garbage collection and 64-bit memory", what, code, r.at)
}

func (r *reader) more() bool { return r.at < r.end }

func (r *reader) finish() {
	if r.more() {
		r.damaged("a part is longer than its contents")
	}
}

func (r *reader) bytes(count int) []byte {
	if count > r.end-r.at {
		r.damaged("it is cut short")
	}
	r.at += count
	return r.module[r.at-count : r.at]
}

func (r *reader) byte() byte { return r.bytes(1)[0] }

// since returns what has been read from start on.
func (r *reader) since(start int) []byte { return r.module[start:r.at] }

// digits returns an integer of either sign as it is written.
func (r *reader) digits(most int) []byte {
	start := r.at
	for r.byte() >= 0x80 {
		if r.at-start == most {
			r.damaged("a number is too long")
		}
	}
	return r.since(start)
}

func (r *reader) number() uint32 {
	number, _ := binary.Uvarint(r.digits(binary.MaxVarintLen32))
	if number > math.MaxUint32 {
		r.damaged("a number is too large")
	}
	return uint32(number)
}

// index reads a number that must be below count. That keeps the module's own code
// from the globals and locals that are added after its own.
func (r *reader) index(count uint32) uint32 {
	index := r.number()
	if index >= count {
		r.damaged("it uses something that it does not define")
	}
	return index
}

// count reads the length of a list, whose items take a byte or more each.
func (r *reader) count() uint32 {
	count := r.number()
	if int64(count) > int64(r.end-r.at) {
		r.damaged("it is cut short")
	}
	return count
}

func (r *reader) name() []byte { return r.bytes(int(r.count())) }

// part returns a reader of something that starts with its size.
func (r *reader) part() *reader {
	size := len(r.name())
	return &reader{r.module, r.at - size, r.at}
}

func (r *reader) valueType() byte {
	kind := r.byte()
	if (kind < typeV128 || kind > typeI32) && kind != typeFuncref && kind != typeExternref {
		r.unsupported("type", uint32(kind))
	}
	return kind
}

// limits reads the least and the greatest size of a table or a memory.
func (r *reader) limits() (least, most uint32) {
	flags := r.byte()
	if flags > 1 {
		r.unsupported("kind of memory or table", uint32(flags))
	}
	if least, most = r.number(), math.MaxUint32; flags == 1 {
		most = r.number()
	}
	return least, most
}

// writer puts a module's bytes together.
type writer []byte

func (w *writer) put(bytes ...byte) { *w = append(*w, bytes...) }

func (w *writer) number(number uint32) { *w = binary.AppendUvarint(*w, uint64(number)) }

// op writes an instruction that takes an index.
func (w *writer) op(code byte, index uint32) {
	w.put(code)
	w.number(index)
}

// constant writes an i32.const of a fixed length, so that it can be written over.
func (w *writer) constant(value uint32) {
	value = min(value, 1<<27-1)
	w.put(opI32Const, byte(value)|0x80, byte(value>>7)|0x80, byte(value>>14)|0x80, byte(value>>21))
}

func (w *writer) part(contents []byte) {
	w.number(uint32(len(contents)))
	w.put(contents...)
}

// copyNumber copies a number in its shortest form, and returns it.
func (w *writer) copyNumber(r *reader) uint32 {
	number := r.number()
	w.number(number)
	return number
}

func (w *writer) copyCount(r *reader) uint32 {
	count := r.count()
	w.number(count)
	return count
}

package wasm

import (
	"fmt"

	"github.com/tetratelabs/wazero/experimental"
)

// memory is one instance's. Where it can, it lies outside Go's heap: there it
// grows without a copy, only the pages in use count, and freeing is immediate.
type memory struct {
	module *module
	data   []byte
	// reserved is the address space for all that it may grow to, or nil.
	reserved []byte
	started  bool
	// shortage says why it could not grow in this call.
	shortage string
}

// Allocate implements experimental.MemoryAllocator, for a module's one memory.
func (m *memory) Allocate(_, most uint64) experimental.LinearMemory {
	m.reserved = reserve(min(most, uint64(m.module.memory)))
	return m
}

// Reallocate implements experimental.LinearMemory. The limits are enforced here and
// not by wazero, so that a crash can be put down to them.
func (m *memory) Reallocate(size uint64) []byte {
	more := int64(size) - int64(len(m.data))
	if shortage := m.claim(more); shortage != "" {
		m.shortage = shortage
		return nil
	}
	if m.started = true; m.reserved != nil {
		m.data = m.reserved[:size:size]
	} else {
		m.data = append(m.data, make([]byte, more)...)
	}
	return m.data
}

func (m *memory) claim(more int64) (shortage string) {
	held, limits := int64(len(m.data)), &m.module.limits
	switch {
	case held+more > limits.memory:
		return fmt.Sprintf("it was refused more than %s of memory, so look for a leak or raise memory", size(limits.memory))
	case m.module.memoryInUse.Add(more) > limits.totalMemory && m.started: // wazero takes no refusal of the first
		shortage = fmt.Sprintf("its instances together ran out of their %s of memory, so set instances", size(limits.totalMemory))
	case m.reserved != nil && !commit(m.reserved[held:held+more]):
		shortage = "the system refused it more memory"
	default:
		return ""
	}
	m.module.memoryInUse.Add(-more)
	return shortage
}

// Free implements experimental.LinearMemory. It leaves the work to release, as
// wazero calls it at an exit, in the midst of the guest's call.
func (*memory) Free() {}

func (m *memory) release() {
	m.module.memoryInUse.Add(-int64(len(m.data)))
	if m.reserved != nil {
		unreserve(m.reserved)
	}
	m.data, m.reserved = nil, nil
}

package wasm

import "github.com/tetratelabs/wazero/experimental"

// memory is one instance's. Where it can, it lies outside Go's heap: there it
// grows without a copy, only the pages in use count, and freeing is immediate.
type memory struct {
	module *module
	data   []byte
	// reserved is the address space for all that it may grow to, or nil.
	reserved []byte
	started  bool
	// refused says that it could not grow for the limit on all instances.
	refused bool
}

// Allocate implements experimental.MemoryAllocator, for a module's one memory.
func (m *memory) Allocate(_, most uint64) experimental.LinearMemory {
	m.reserved = reserve(most)
	return m
}

// Reallocate implements experimental.LinearMemory. wazero has checked the size
// against the instance's own limit, and takes no refusal of the first.
func (m *memory) Reallocate(size uint64) []byte {
	more := int64(size) - int64(len(m.data))
	over := m.module.memoryInUse.Add(more) > m.module.totalMemory && m.started
	if over || m.reserved != nil && !commit(m.reserved[len(m.data):size]) {
		m.module.memoryInUse.Add(-more)
		m.refused = true
		return nil
	}
	if m.started = true; m.reserved != nil {
		m.data = m.reserved[:size:size]
	} else {
		m.data = append(m.data, make([]byte, more)...)
	}
	return m.data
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

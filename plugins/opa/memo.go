package opa

import (
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// memo holds the rules' values during one evaluation. OPA's own cache builds a
// tree of maps, which is a third of the cost of a simple decision; so the first few
// values stay in an array, and OPA's takes the rest and all under a `with`.
type memo struct {
	entries [6]memoEntry
	used    int
	depth   int
	rest    topdown.VirtualCache
}

type memoEntry struct {
	ref ast.Ref
	// value is nil if the rule is undefined.
	value *ast.Term
}

func (m *memo) overflow() topdown.VirtualCache {
	if m.rest == nil {
		m.rest = topdown.NewVirtualCache()
	}
	return m.rest
}

func (m *memo) Push() {
	m.depth++
	m.overflow().Push()
}

func (m *memo) Pop() {
	m.depth--
	m.rest.Pop()
}

// visible leaves out what was worked out with another input or other data.
func (m *memo) visible() []memoEntry {
	if m.depth > 0 {
		return nil
	}
	return m.entries[:m.used]
}

func (m *memo) find(ref ast.Ref) *memoEntry {
	for i, entry := range m.visible() {
		if ast.RefEqual(entry.ref, ref) {
			return &m.entries[i]
		}
	}
	return nil
}

func (m *memo) Get(ref ast.Ref) (value *ast.Term, undefined bool) {
	if entry := m.find(ref); entry != nil {
		return entry.value, entry.value == nil
	}
	if m.rest == nil {
		return nil, false
	}
	return m.rest.Get(ref)
}

func (m *memo) Put(ref ast.Ref, value *ast.Term) {
	if entry := m.find(ref); entry != nil {
		entry.value = value
	} else if m.depth == 0 && m.used < len(m.entries) {
		m.entries[m.used] = memoEntry{append(ast.Ref(nil), ref...), value} // the evaluator reuses ref
		m.used++
	} else {
		m.overflow().Put(ref, value)
	}
}

func (m *memo) Keys() []ast.Ref {
	keys := m.overflow().Keys()
	for _, entry := range m.visible() {
		keys = append(keys, entry.ref)
	}
	return keys
}

// noBaseCache keeps nothing, since the store already holds data in its final form.
type noBaseCache struct{}

func (noBaseCache) Get(ast.Ref) ast.Value  { return nil }
func (noBaseCache) Put(ast.Ref, ast.Value) {}

package trie

import (
	"slices"
	"strings"
	"unsafe"
)

// node is the end of an edge, and holds the values of the filter that ends there.
// Its fields are ordered to take 48 bytes when V is a pointer.
//
// Most filters only ever get one value, so the first, the founder, lives in the
// node and needs no bookkeeping. A second value moves it into a crowd.
type node[V any] struct {
	parent   *node[V]
	literals string
	alone    [1]V      // the founder, while there is no crowd
	crowd    *crowd[V] // all the values, if not nil
	children uint32
	// wildcards holds the shapes of the edges to the children. It is cleared only
	// with the last child: a stale bit costs a look-up, where counts would cost memory.
	wildcards shapeSet
	shape     shape
	founder   founderState
}

// founderState only moves forward, so that an old Handle cannot name a newer value.
type founderState uint8

const (
	founderAwaited founderState = iota
	founderPresent
	founderGone
)

// crowd keeps the values of one filter contiguous. Removing one moves the last into
// its place, so a founder stays at position 0 and needs no member.
type crowd[V any] struct {
	values  []V
	members []*member[V] // parallel to values; nil for the founder
}

// member tracks where a value is in its crowd.
type member[V any] struct {
	node     *node[V] // nil once removed
	position int
}

// newNode returns a node with its own copy of literals. Short ones share the node's
// allocation, which in a large tree saves every match a trip to another page of memory.
func newNode[V any](literals string) *node[V] {
	switch size := len(literals); {
	case size == 0 || size > 64:
		return &node[V]{literals: strings.Clone(literals)}
	case size <= 16:
		return newNodeWithRoom[V, [16]byte](literals)
	case size <= 32:
		return newNodeWithRoom[V, [32]byte](literals)
	case size <= 48:
		return newNodeWithRoom[V, [48]byte](literals)
	default:
		return newNodeWithRoom[V, [64]byte](literals)
	}
}

// newNodeWithRoom needs a byte array type that literals fit in.
func newNodeWithRoom[V, Room any](literals string) *node[V] {
	block := new(struct {
		node node[V]
		room Room
	})
	room := unsafe.Slice((*byte)(unsafe.Pointer(&block.room)), unsafe.Sizeof(block.room))
	block.node.literals = unsafe.String(&room[0], copy(room[:len(literals)], literals))
	return &block.node
}

func (n *node[V]) values() []V {
	switch {
	case n.crowd != nil:
		return slices.Clip(n.crowd.values)
	case n.founder == founderPresent:
		return n.alone[:]
	}
	return nil
}

// appendValues appends the values of n, unless it is nil or has none.
func (n *node[V]) appendValues(into [][]V) [][]V {
	if n != nil {
		if values := n.values(); len(values) > 0 {
			return append(into, values)
		}
	}
	return into
}

func (n *node[V]) add(value V) Handle {
	if n.founder == founderAwaited {
		n.alone[0], n.founder = value, founderPresent
		return Handle{n}
	}
	if n.crowd == nil {
		n.crowd = new(crowd[V])
		if n.founder == founderPresent {
			n.crowd.push(n.alone[0], nil)
			clear(n.alone[:])
		}
	}
	m := &member[V]{node: n, position: len(n.crowd.values)}
	n.crowd.push(value, m)
	return Handle{m}
}

// removeFounder returns n, or nil if the founder was gone already.
func (n *node[V]) removeFounder() *node[V] {
	if n.founder != founderPresent {
		return nil
	}
	n.founder = founderGone
	clear(n.alone[:])
	if n.crowd != nil {
		n.leaveCrowd(0)
	}
	return n
}

// remove returns the node that held the value, or nil if it was gone already.
func (m *member[V]) remove() *node[V] {
	n := m.node
	if n != nil {
		n.leaveCrowd(m.position)
		m.node = nil
	}
	return n
}

func (c *crowd[V]) push(value V, m *member[V]) {
	c.values, c.members = append(c.values, value), append(c.members, m)
}

func (n *node[V]) leaveCrowd(position int) {
	c := n.crowd
	last := len(c.values) - 1
	if last == 0 {
		n.crowd = nil
		return
	}
	c.members[last].position = position
	c.values, c.members = swapOut(c.values, position), swapOut(c.members, position)
}

// swapOut replaces s[i] with the last element, and gives memory back once three quarters are unused.
func swapOut[T any](s []T, i int) []T {
	last := len(s) - 1
	s[i] = s[last]
	clear(s[last:])
	if last < cap(s)/4 {
		return slices.Clone(s[:last])
	}
	return s[:last]
}

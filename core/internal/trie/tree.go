// Package trie matches topics with filters: [Tree] finds the subscriptions of a
// topic, [First] and [Skip] find the topics of a filter in a sorted table, and
// [Covers] and [Overlaps] compare filters.
//
// Filters and topics must be valid, and filters come without "$share/group/".
// Neither is ever normalised (MQTT-4.7.3-4).
package trie

import (
	"bytes"
	"hash/maphash"
	"strings"
)

// Tree holds values under filters. The zero value is empty. It has no lock:
// it allows many readers or one writer.
//
// The tree branches only at wildcards. A filter is cut after each one, so
// "site/7/+/door/open" is the edges "site/7/+" and "door/open", and a filter
// without "+" is one node however deep it is. All edges share one hash table,
// which makes the cost of a match independent of how many filters there are.
type Tree[V any] struct {
	root  *node[V]
	edges table[V]
	seed  maphash.Seed // clients choose the filters, and must not be able to make them collide
	size  int
}

// Handle names one value in the tree that returned it. The zero Handle names none.
type Handle struct {
	ref any // a *node[V] for the node's founder, a *member[V] for a later value
}

// Len returns the number of values.
func (t *Tree[V]) Len() int { return t.size }

// Add puts value under filter, beside any that are there. It keeps no reference to filter.
func (t *Tree[V]) Add(filter string, value V) Handle {
	if t.root == nil {
		t.root, t.seed = new(node[V]), maphash.MakeSeed()
	}
	n := t.root
	for more := true; more; {
		var e edge
		e, filter, more = cutEdge(filter)
		n = t.ensureChild(n, e)
	}
	t.size++
	return n.add(value)
}

// Remove takes a value out, with the nodes that only it needed. It does nothing if the value is gone already.
func (t *Tree[V]) Remove(h Handle) {
	var n *node[V]
	switch ref := h.ref.(type) {
	case *node[V]:
		n = ref.removeFounder()
	case *member[V]:
		n = ref.remove()
	}
	if n == nil {
		return
	}
	t.size--
	for ; n != t.root && n.children == 0 && len(n.values()) == 0; n = n.parent {
		t.edges.remove(t.hashEdge(n.parent, edge{n.literals, n.shape}), n)
		if n.parent.children--; n.parent.children == 0 {
			n.parent.wildcards = 0
		}
	}
}

func (t *Tree[V]) ensureChild(parent *node[V], e edge) *node[V] {
	hash := t.hashEdge(parent, e)
	child := t.edges.find(hash, parent, e.shape, []byte(e.literals))
	if child == nil {
		child = newNode[V](e.literals)
		child.parent, child.shape = parent, e.shape
		t.edges.insert(hash, child)
		parent.children++
		parent.wildcards |= e.shape.bit()
	}
	return child
}

// Match appends the values of each filter that matches topic, as one non-empty
// slice a filter, in no particular order. The slices are read-only and valid
// until the next Add or Remove. Match allocates only to grow into.
func (t *Tree[V]) Match(topic []byte, into [][]V) [][]V {
	if t.size == 0 {
		return into
	}
	return t.match(t.root, topic, 0, into)
}

// match collects from n and below. The path to n has used up the topic's levels
// before the index from, which is len(topic)+1 if that was all of them.
func (t *Tree[V]) match(n *node[V], topic []byte, from int, into [][]V) [][]V {
	if from > len(topic) {
		into = n.appendValues(into)
	}
	if n.children == 0 {
		return into
	}
	sum := t.startSum(n)
	if from <= len(topic) {
		rest := topic[from:]
		into = t.child(n, exact, sum.add(maphash.Bytes(t.seed, rest)), rest).appendValues(into)
	}

	// Try a wildcard after no literal level, after one, and so on, wherever n has such an edge.
	var literals []byte
	for levels, start := 0, from; n.wildcards >= multiAfter(levels).bit(); levels++ {
		wildcards := n.wildcards
		if start == 0 && len(topic) > 0 && topic[0] == '$' {
			wildcards = 0 // MQTT-4.7.2-1
		}
		if s := multiAfter(levels); wildcards&s.bit() != 0 {
			into = t.child(n, s, sum, literals).appendValues(into)
		}
		if start > len(topic) {
			break
		}
		end := len(topic)
		if i := bytes.IndexByte(topic[start:], '/'); i >= 0 {
			end = start + i
		}
		if s := singleAfter(levels); wildcards&s.bit() != 0 {
			if child := t.child(n, s, sum, literals); child != nil {
				into = t.match(child, topic, end+1, into)
			}
		}
		sum = sum.add(maphash.Bytes(t.seed, topic[start:end]))
		literals, start = topic[from:end], end+1
	}
	return into
}

// child returns the node at the end of an edge whose literals add up to sum, or nil.
func (t *Tree[V]) child(parent *node[V], s shape, sum hashSum, literals []byte) *node[V] {
	return t.edges.find(sum.finish(s), parent, s, literals)
}

func (t *Tree[V]) startSum(parent *node[V]) hashSum {
	return hashSum(maphash.Comparable(t.seed, parent))
}

// hashEdge computes the hash at which match arrives. The literals before a wildcard
// are added level by level, so that match can try every prefix in one pass.
func (t *Tree[V]) hashEdge(parent *node[V], e edge) uint32 {
	sum := t.startSum(parent)
	switch e.shape {
	case exact:
		sum = sum.add(maphash.String(t.seed, e.literals))
	case multiAfter(0), singleAfter(0):
	default:
		for level := range strings.SplitSeq(e.literals, "/") {
			sum = sum.add(maphash.String(t.seed, level))
		}
	}
	return sum.finish(e.shape)
}

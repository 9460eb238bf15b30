package trie

import (
	"math/bits"
	"strings"
)

// edge is a piece of a filter: literal levels, then a wildcard or the filter's end.
type edge struct {
	literals string // without the wildcard and the slash before it
	shape    shape
}

// shape says how an edge ends and, for a wildcard, after how many literal levels.
// The count also tells the edge "+" from "/+", whose literals are both empty.
type shape uint8

const (
	// maxShapeLevels stands for that many literal levels or more.
	maxShapeLevels = 7

	// exact is the shape of an edge without a wildcard.
	exact shape = 2 * (maxShapeLevels + 1)
)

// multiAfter is the shape of an edge that ends in "#".
func multiAfter(levels int) shape { return shape(2 * min(levels, maxShapeLevels)) }

// singleAfter is the shape of an edge that ends in "+".
func singleAfter(levels int) shape { return multiAfter(levels) + 1 }

// shapeSet has a bit for each wildcard shape; more levels have higher bits.
type shapeSet uint16

// bit returns the set of s alone, which is empty for exact.
func (s shape) bit() shapeSet { return 1 << s }

// cutEdge splits off the first edge of filter. If more is set, the filter goes on with rest, even if that is empty.
func cutEdge(filter string) (e edge, rest string, more bool) {
	at := strings.IndexAny(filter, "+#")
	if at < 0 {
		return edge{filter, exact}, "", false
	}
	levels := strings.Count(filter[:at], "/")
	e = edge{strings.TrimSuffix(filter[:at], "/"), singleAfter(levels)}
	if filter[at] == '#' {
		e.shape = multiAfter(levels)
	}
	rest, more = strings.CutPrefix(filter[at+1:], "/")
	return e, rest, more
}

// hashSum combines seeded hashes, in order, into the hash of an edge.
type hashSum uint64

// spread is 2^64 divided by the golden ratio. Multiplying by it lets every bit reach the top ones.
const spread = 0x9E3779B97F4A7C15

func (h hashSum) add(hash uint64) hashSum {
	return hashSum(bits.RotateLeft64((uint64(h)^hash)*spread, 32))
}

// finish lets the shape change only the top bits, so that the searches for "a/+" and "a/#" start at the same slot.
func (h hashSum) finish(s shape) uint32 {
	return uint32(h) ^ uint32(s)<<27
}

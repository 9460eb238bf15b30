package trie

const minSlots = 8

// table finds a node by its parent and edge. It is open-addressed with linear
// probing, and between 1/8 and 3/4 full. Unlike a Go map it stores no second
// copy of the key, and it shrinks.
//
// A slot is spread over three slices, whose length is a power of two. Most
// searches find nothing and read only tags, which is small enough to stay cached.
type table[V any] struct {
	tags   []uint8 // 0 in a free slot
	nodes  []*node[V]
	hashes []uint32 // so that moving an entry need not read its node
	used   int
}

func tagOf(hash uint32) uint8 { return max(uint8(hash>>24), 1) }

func (t *table[V]) mask() uint32 { return uint32(len(t.tags) - 1) }

func (t *table[V]) find(hash uint32, parent *node[V], s shape, literals []byte) *node[V] {
	if t.used == 0 {
		return nil
	}
	mask, tag := t.mask(), tagOf(hash)
	for i := hash & mask; t.tags[i] != 0; i = (i + 1) & mask {
		if t.tags[i] != tag {
			continue
		}
		if n := t.nodes[i]; n.parent == parent && n.shape == s && n.literals == string(literals) {
			return n
		}
	}
	return nil
}

// insert adds a node that is not in the table.
func (t *table[V]) insert(hash uint32, n *node[V]) {
	if t.used++; t.used > len(t.tags)/4*3 {
		t.resize(max(2*len(t.tags), minSlots))
	}
	t.place(hash, n)
}

func (t *table[V]) place(hash uint32, n *node[V]) {
	mask := t.mask()
	i := hash & mask
	for t.tags[i] != 0 {
		i = (i + 1) & mask
	}
	t.set(i, hash, n)
}

func (t *table[V]) set(i, hash uint32, n *node[V]) {
	t.tags[i], t.nodes[i], t.hashes[i] = tagOf(hash), n, hash
}

// remove takes out a node that is in the table.
func (t *table[V]) remove(hash uint32, n *node[V]) {
	mask := t.mask()
	hole := hash & mask
	for t.nodes[hole] != n {
		hole = (hole + 1) & mask
	}
	// A free slot ends a search, so each later entry whose search passes the hole moves into it.
	for i := (hole + 1) & mask; t.tags[i] != 0; i = (i + 1) & mask {
		if fromHome := (i - t.hashes[i]) & mask; fromHome >= (i-hole)&mask {
			t.set(hole, t.hashes[i], t.nodes[i])
			hole = i
		}
	}
	t.tags[hole], t.nodes[hole] = 0, nil

	if t.used--; t.used < len(t.tags)/8 && len(t.tags) > minSlots {
		t.resize(len(t.tags) / 2)
	}
}

func (t *table[V]) resize(slots int) {
	nodes, hashes := t.nodes, t.hashes
	t.tags, t.nodes, t.hashes = make([]uint8, slots), make([]*node[V], slots), make([]uint32, slots)
	for i, n := range nodes {
		if n != nil {
			t.place(hashes[i], n)
		}
	}
}

package trie

const minSlots = 8

// table finds a node by its parent and edge. It is open-addressed with linear
// probing, and between 1/8 and 3/4 full. Unlike a Go map it stores no second
// copy of the key, and it shrinks.
type table[V any] struct {
	// The hashes lie apart from the nodes, so that a miss or a resize touches no node.
	hashes []uint32 // 0 in a free slot; the length is a power of two
	nodes  []*node[V]
	used   int
}

func (t *table[V]) mask() uint32 { return uint32(len(t.hashes) - 1) }

func (t *table[V]) find(hash uint32, parent *node[V], s shape, literals []byte) *node[V] {
	if t.used == 0 {
		return nil
	}
	mask := t.mask()
	for i := hash & mask; t.hashes[i] != 0; i = (i + 1) & mask {
		if t.hashes[i] != hash {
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
	if t.used++; t.used > len(t.hashes)/4*3 {
		t.resize(max(2*len(t.hashes), minSlots))
	}
	t.place(hash, n)
}

func (t *table[V]) place(hash uint32, n *node[V]) {
	mask := t.mask()
	i := hash & mask
	for t.hashes[i] != 0 {
		i = (i + 1) & mask
	}
	t.hashes[i], t.nodes[i] = hash, n
}

// remove takes out a node that is in the table.
func (t *table[V]) remove(hash uint32, n *node[V]) {
	mask := t.mask()
	hole := hash & mask
	for t.nodes[hole] != n {
		hole = (hole + 1) & mask
	}
	// A free slot ends a search, so each later entry whose search passes the hole moves into it.
	for i := (hole + 1) & mask; t.hashes[i] != 0; i = (i + 1) & mask {
		if fromHome := (i - t.hashes[i]) & mask; fromHome >= (i-hole)&mask {
			t.hashes[hole], t.nodes[hole] = t.hashes[i], t.nodes[i]
			hole = i
		}
	}
	t.hashes[hole], t.nodes[hole] = 0, nil

	if t.used--; t.used < len(t.hashes)/8 && len(t.hashes) > minSlots {
		t.resize(len(t.hashes) / 2)
	}
}

func (t *table[V]) resize(slots int) {
	hashes, nodes := t.hashes, t.nodes
	t.hashes, t.nodes = make([]uint32, slots), make([]*node[V], slots)
	for i, hash := range hashes {
		if hash != 0 {
			t.place(hash, nodes[i])
		}
	}
}
